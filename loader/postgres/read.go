package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

func (d *database) Read(ctx context.Context, r loader.Request, sink loader.Sink) error {
	if !d.frozen {
		if err := d.Freeze(ctx, []string{r.From}); err != nil {
			return err
		}
		return cmp.Or(d.Read(ctx, r, sink), d.Thaw(ctx))
	}
	t, err := d.find(ctx, r.From)
	if err == nil && !t.described {
		err = d.describe(ctx, []*table{t})
	}
	if err != nil {
		return err
	}

	query, formats := t.selectAll()
	query += t.OrderBy(r, false, quote)
	return sqlread.Read(ctx, t.Table, r, sink, func(rows *sqlread.Rows) (sinkErr error) {
		err := d.conn.scan(ctx, query, formats, func(row [][]byte) bool {
			setValues(rows, t.forms, row)
			sinkErr = rows.Add()
			return sinkErr == nil
		})
		return cmp.Or(sinkErr, d.failure(ctx, t.Place, err))
	})
}

var utcOffset = []byte("+00")

func setValues(rows *sqlread.Rows, forms []form, row [][]byte) {
	be := binary.BigEndian
	for i, b := range row {
		value := &rows.Values[i]
		if b == nil {
			*value = loader.Value{}
			continue
		}
		switch forms[i] {
		case asBool:
			*value = loader.Bool(b[0] != 0)
		case asInt16:
			*value = loader.Int(int64(int16(be.Uint16(b))))
		case asInt32:
			*value = loader.Int(int64(int32(be.Uint32(b))))
		case asInt64:
			*value = loader.Int(int64(be.Uint64(b)))
		case asUint32:
			*value = loader.Int(int64(be.Uint32(b)))
		case asFloat32:
			*value = loader.Float(float64(math.Float32frombits(be.Uint32(b))))
		case asFloat64:
			*value = loader.Float(math.Float64frombits(be.Uint64(b)))
		case asInstant:
			*value = loader.Bytes(bytes.TrimSuffix(b, utcOffset))
		case asNumeric, asMoney:
			if last := b[len(b)-1]; last < '0' || last > '9' { // NaN or Infinity
				rows.Reject(i, fmt.Errorf("%s is not a number that can be stored", b))
			} else {
				rows.SetDecimal(i, b)
			}
		case asJSON, asNested, asNumbers:
			if *value = loader.JSON(b); forms[i] == asNumbers && bytes.IndexByte(b, '"') >= 0 {
				rows.Reject(i, errors.New("it holds NaN or Infinity, which cannot be stored"))
			}
		default:
			*value = loader.Bytes(b)
		}
	}
}
