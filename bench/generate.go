package bench

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/tempcache/tempcache/internal/dsn"
	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/internal/worldfile"
	"github.com/tempcache/tempcache/layout"
)

// Write writes the world into dir: its maps, and its tables as CSV or, given a
// DSN, into that database. It refuses a folder that holds a world and a database
// that holds a table. progress, if not nil, is told how much of each part is done.
func (w World) Write(ctx context.Context, dir, mysqlDSN string, progress func(part string, done, total int)) error {
	if min(w.Maps, w.NPCs, w.Objects) < 0 || max(w.Maps, w.NPCs, w.Objects) > layout.MaxID {
		return fmt.Errorf("the limit is 0 to %d maps, NPCs or objects", layout.MaxID)
	}
	if err := worldfile.CheckVacant(dir); err != nil {
		return err
	}
	writeTable := func(t rowSource) error { return t.writeCSV(filepath.Join(dir, t.name+".csv")) }
	if mysqlDSN != "" {
		db, err := openEmptyDatabase(ctx, mysqlDSN)
		if err != nil {
			return err
		}
		defer db.Close()
		writeTable = func(t rowSource) error { return t.writeSQL(ctx, db) }
	}
	step := func(part string, done, total int) error {
		if progress != nil {
			progress(part, done, total)
		}
		return ctx.Err()
	}

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for id := 1; id <= w.Maps; id++ {
		if err := errors.Join(worldfile.WriteMap(dir, id, w.Map(id), scenery(id)), step("maps", id, w.Maps)); err != nil {
			return err
		}
	}
	for _, t := range []rowSource{{"npcs", w.NPCs, w.npcRow, step}, {"objects", w.Objects, w.objectRow, step}} {
		if err := writeTable(t); err != nil {
			return err
		}
	}
	return nil
}

// A rowSource is a stock table's rows, as text.
type rowSource struct {
	name  string
	count int
	row   func(i int) []string
	step  func(part string, done, total int) error
}

func (t rowSource) eachBatch(write func(rows [][]string) error) error {
	const batchSize = 2000
	rows := make([][]string, 0, batchSize)
	for i := range t.count {
		if rows = append(rows, t.row(i)); len(rows) == batchSize || i == t.count-1 {
			if err := errors.Join(write(rows), t.step(t.name, i+1, t.count)); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return nil
}

func (t rowSource) writeCSV(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	var header []string
	for _, c := range stock.Columns(t.name) {
		header = append(header, c.Name)
	}
	out := csv.NewWriter(bufio.NewWriterSize(f, 256<<10))
	if err = out.WriteAll([][]string{header}); err == nil {
		err = t.eachBatch(out.WriteAll)
	}
	return errors.Join(err, f.Close())
}

func (t rowSource) writeSQL(ctx context.Context, db *sql.DB) error {
	columns := stock.Columns(t.name)
	if _, err := db.ExecContext(ctx, worldfile.CreateTable(t.name, columns)); err != nil {
		return err
	}
	return t.eachBatch(func(rows [][]string) error {
		_, err := db.ExecContext(ctx, worldfile.Insert(t.name, columns, rows))
		return err
	})
}

func openEmptyDatabase(ctx context.Context, address string) (*sql.DB, error) {
	cfg, err := dsn.Parse(address)
	if err != nil {
		return nil, err
	}
	cfg.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var table string
	switch err = db.QueryRowContext(ctx, "SHOW TABLES").Scan(&table); {
	case errors.Is(err, sql.ErrNoRows):
		return db, nil
	case err == nil:
		err = fmt.Errorf("it has a table %q already, so nothing was written; give an empty database", table)
	}
	return nil, errors.Join(fmt.Errorf("MySQL %s/%s: %w", cfg.Addr, cfg.DBName, err), db.Close())
}

type integer interface {
	~int | ~int16 | ~int32 | ~uint8 | ~uint32
}

func cells[N integer](row []string, values ...N) []string {
	for _, v := range values {
		row = append(row, strconv.FormatInt(int64(v), 10))
	}
	return row
}

func (w World) objectRow(i int) []string {
	o := w.Object(i)
	row := cells(append(cells(make([]string, 0, 37), o.ID), o.Name), o.Price)
	row = cells(row, o.ObjType, o.WeaponType, o.WeaponRange, o.ClassReq)
	row = cells(cells(row, o.GrhIndex, o.UseGrh), o.UseSfx, o.ProjectileRotateSpeed)
	row = cells(row, o.Stacking, o.SpriteBody, o.SpriteWeapon, o.SpriteHair, o.SpriteHead, o.SpriteWings)
	row = cells(row, o.ReplenishHP, o.ReplenishMP, o.ReplenishSP, o.ReplenishHPPercent, o.ReplenishMPPercent, o.ReplenishSPPercent)
	row = cells(row, o.StatStr, o.StatAgi, o.StatMag, o.StatDef, o.StatSpeed, o.StatHitMin, o.StatHitMax, o.StatHP, o.StatMP, o.StatSP)
	return cells(row, o.ReqStr, o.ReqAgi, o.ReqMag, o.ReqLvl)
}

func (w World) npcRow(i int) []string {
	n := w.NPC(i)
	var drops, shop []byte
	for _, d := range n.Drops {
		drops = fmt.Appendf(drops, "%d %d %g\n", d.Object, d.Amount, d.Chance)
	}
	for _, item := range n.Shop {
		shop = fmt.Appendf(shop, "%d %d\n", item.Object, item.Amount)
	}
	row := cells(append(cells(make([]string, 0, 33), n.ID), n.Name, n.Descr), n.AI, n.Chat)
	row = cells(cells(cells(row, n.RespawnWait), n.Attackable), n.AttackGrh)
	row = cells(cells(row, n.AttackRange, n.AttackSfx, n.ProjectileRotateSpeed, n.Hostile), n.Quest)
	row = append(cells(append(row, string(drops)), n.GiveExp, n.GiveGold), string(shop))
	row = cells(cells(row, n.CharHair, n.CharHead, n.CharBody, n.CharWeapon, n.CharWings), n.CharHeading, n.CharHeadHeading)
	return cells(row, n.StatHitRate, n.StatMag, n.StatDef, n.StatSpeed, n.StatHitMin, n.StatHitMax, n.StatHP, n.StatMP, n.StatSP)
}
