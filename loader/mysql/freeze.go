package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// While we wait for one lock we hold others, and the game's writes queue behind them.
const lockPatience = 3 * time.Second

// Freeze reads InnoDB from a snapshot. Other engines have none, so a second
// connection locks their tables before the snapshot starts, and later reads them:
// on any other connection, a read would queue behind a writer that waits for us.
// If they cannot be locked, they are read now and again later, and if both reads
// agree, they held those rows when the snapshot started.
func (d *database) Freeze(ctx context.Context, names []string) error {
	if err := d.list(ctx); err != nil {
		return err
	}
	d.unlock()
	d.changed = nil
	var tables []*table
	for _, name := range names {
		if found, ok := sqlread.Find(d.tables, name); ok && !slices.Contains(tables, d.tables[found]) {
			tables = append(tables, d.tables[found])
		}
	}
	if err := d.describe(ctx, tables); err != nil {
		return err
	}
	loose, err := d.withoutSnapshot(ctx, tables)
	if err != nil {
		return d.failure(ctx, err)
	}
	switch {
	case len(loose) == 0 || d.lock(ctx, loose):
		return d.startSnapshot(ctx)
	case d.isAllInnoDB():
		// These are views, and most likely in the snapshot after all. Read inside it,
		// they do not count as changed when the game writes to InnoDB.
		if err := d.startSnapshot(ctx); err != nil {
			return err
		}
		return d.takeFingerprints(ctx, loose)
	}
	if err := d.takeFingerprints(ctx, loose); err != nil {
		return err
	}
	return d.startSnapshot(ctx)
}

func (d *database) startSnapshot(ctx context.Context) error {
	return d.failure(ctx, d.conn.exec(ctx,
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"))
}

func (d *database) isAllInnoDB() bool {
	for _, t := range d.tables {
		if !t.view && !t.isInnoDB() {
			return false
		}
	}
	return true
}

func (d *database) Thaw(ctx context.Context) error {
	d.unlock()
	changed := d.changed
	d.tables, d.changed = nil, nil
	if err := d.conn.exec(ctx, "COMMIT"); err != nil {
		return d.failure(ctx, err)
	}
	if changed != nil {
		return fmt.Errorf("%w; it has no snapshot, so use InnoDB or grant this account LOCK TABLES", changed.changed())
	}
	return nil
}

// withoutSnapshot returns the readable tables that may not be InnoDB all through.
func (d *database) withoutSnapshot(ctx context.Context, tables []*table) (loose []*table, err error) {
	var views map[string]string
	if slices.ContainsFunc(tables, func(t *table) bool { return t.view }) {
		views = map[string]string{}
		err = d.conn.query(ctx, "SELECT TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = DATABASE()",
			func(row []driver.Value) { views[str(row[0])] = str(row[1]) })
	}
	for _, t := range tables {
		if t.Columns != nil && !d.hasSnapshot(t, views) {
			loose = append(loose, t)
		}
	}
	return loose, err
}

// The server rewrites a view's query so that each table in it is `database`.`table`
// after FROM or JOIN, and each call to a stored function is `function`(.
var tableInView = regexp.MustCompile("(?i)(?:from|join) \\(*`((?:[^`]|``)+)`\\.`((?:[^`]|``)+)`")

// hasSnapshot says no when in doubt, as for a view whose query the account may not see.
func (d *database) hasSnapshot(t *table, views map[string]string) bool {
	if !t.view {
		return t.isInnoDB()
	}
	query := views[t.name]
	if query == "" || strings.Contains(query, "`(") {
		return false
	}
	views[t.name] = "" // Renaming can make views refer to each other.
	for _, match := range tableInView.FindAllStringSubmatch(query, -1) {
		if inner := d.tables[match[2]]; match[1] != d.config.DBName || inner == nil || !d.hasSnapshot(inner, views) {
			return false
		}
	}
	views[t.name] = query
	return true
}

// lock reports whether the account could lock the tables in time.
func (d *database) lock(ctx context.Context, tables []*table) bool {
	locker, err := connect(ctx, d.config)
	if err != nil {
		return false
	}
	var locks []string
	for _, t := range tables {
		locks = append(locks, quote(t.name)+" READ")
	}
	// With autocommit, InnoDB would let go of the tables that are inside a view.
	err = locker.exec(ctx, "SET SESSION autocommit = 0, "+lockWait(min(lockPatience+time.Second, locker.stall)), "LOCK TABLES "+strings.Join(locks, ", "))
	if err != nil {
		locker.close()
		return false
	}
	d.locker = locker
	for _, t := range tables {
		t.locked = true
	}
	return true
}

func (d *database) unlock() {
	if d.locker != nil {
		d.locker.close()
		d.locker = nil
	}
	for _, t := range d.tables {
		t.locked, t.fingerprint = false, nil
	}
}

func (d *database) takeFingerprints(ctx context.Context, tables []*table) error {
	for _, t := range tables {
		var f fingerprint
		// Any other refusal will come again when the table is read, and there it belongs.
		err := d.conn.scan(ctx, t.selectAll(), &f)
		if code := serverCode(err); err != nil && (code == 0 || code == lockTimeoutCode) {
			return failure(ctx, t.Place, err)
		}
		t.fingerprint = &f.sum
	}
	return nil
}
