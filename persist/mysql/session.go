package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
)

// pinSettings overrides the settings of a server, an account or a DSN that would
// change what a statement reads or writes. In order, they would otherwise:
//
//   - cut a result short, without an error
//   - refuse a large read, or a write
//   - sort long keys by their beginnings
//   - store a key twice
//   - begin a transaction after each COMMIT, whose old snapshot later reads would see
//   - truncate values, read an empty string as NULL, or make the table without InnoDB
//   - show a read part of a commit, or one that is then rolled back
const pinSettings = `SET SESSION
	sql_select_limit = 18446744073709551615,
	sql_big_selects = 1, sql_safe_updates = 0,
	max_sort_length = 2048,
	unique_checks = 1,
	completion_type = 'NO_CHAIN',
	sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';
SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ`

// A pinningConnector runs pinSettings on each new connection.
type pinningConnector struct{ driver.Connector }

func (c pinningConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, pinSettings, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
