package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/tempcache/tempcache/loader"
)

const lockTimeoutCode = 1205

// The server's numbers for the other errors that we act on.
var (
	// A table or column that the catalog has just listed is gone, or the table is
	// newer than the snapshot.
	alteredCodes = []uint16{1054, 1146, 1412}

	// A view refers to something that is gone, or its definer is.
	brokenViewCodes = []uint16{1356, 1449, 1446, 1045}

	// These warnings are about old syntax in a view, and say nothing about its rows.
	deprecationCodes = []int64{1287, 1681, 3719, 3720, 3778}
)

func isBrokenView(err error) bool { return slices.Contains(brokenViewCodes, serverCode(err)) }

// isAboutData reports whether a view failed on the values that it met: SQLSTATE 21xxx or 22xxx.
func isAboutData(err error) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]string{"21", "22"}, string(e.SQLState[:2]))
}

func (t *table) changed() error { return fmt.Errorf("%s: %w", t.Place, loader.ErrChanged) }

// failure sorts an error from reading the table.
func (t *table) failure(ctx context.Context, err error) error {
	switch {
	case slices.Contains(alteredCodes, serverCode(err)):
		return fmt.Errorf("%w (%w)", t.changed(), err)
	case isBrokenView(err):
		return loader.Problems{fmt.Errorf("%s: the view is broken: %w", t.Place, err)}
	case isAboutData(err):
		return loader.Problems{fmt.Errorf("%s: %w", t.Place, err)}
	}
	return failure(ctx, t.Place, err)
}

// checkWarnings refuses the result that conn has just read if the server cut a value
// short or made one up, which it admits only when asked.
func (t *table) checkWarnings(ctx context.Context, conn *connection) error {
	var count int64
	err := conn.query(ctx, "SHOW COUNT(*) WARNINGS", func(row []driver.Value) { count = integer(row[0]) })
	if err != nil || count == 0 {
		return t.failure(ctx, err)
	}
	first := ""
	err = conn.query(ctx, "SHOW WARNINGS", func(row []driver.Value) {
		if code := integer(row[1]); str(row[0]) == "Note" || slices.Contains(deprecationCodes, code) {
			count--
		} else if first == "" {
			first = fmt.Sprintf("warning %d: %q", code, str(row[2]))
		}
	})
	if err != nil || count <= 0 {
		return t.failure(ctx, err)
	}
	return loader.Problems{fmt.Errorf("%s: the server did not send its true values: %s", t.Place,
		cmp.Or(first, "it gave a warning, which max_error_count hides"))}
}
