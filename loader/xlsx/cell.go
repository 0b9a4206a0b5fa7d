package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// A storedCell is a cell as the XML has it.
type storedCell struct {
	kind, style, value   string
	hasValue, hasFormula bool
}

func broken(format string, args ...any) sheet.Cell {
	return sheet.Cell{Text: fmt.Sprintf(format, args...), Form: sheet.Broken}
}

// cell returns a cell's stored value, not its display.
func (b *book) cell(c storedCell) sheet.Cell {
	isText := c.kind == "str" || c.kind == "inlineStr"
	switch {
	case c.hasFormula && (!c.hasValue || c.value == "" && !isText):
		return broken("its formula has no saved value; open the workbook in a spreadsheet and save it again")
	case c.value == "" || c.kind == "inlineStr":
		return sheet.Cell{Text: c.value}
	}
	switch c.kind {
	case "str":
		return sheet.Cell{Text: unescape(c.value)}
	case "s":
		i, err := strconv.Atoi(strings.TrimSpace(c.value))
		if s, ok := b.sharedString(i); ok && err == nil {
			return sheet.Cell{Text: s}
		}
		return broken("it is damaged: its text is not in the workbook")
	case "b":
		if c.value == "0" || c.value == "false" {
			return sheet.Cell{Text: "FALSE"}
		}
		return sheet.Cell{Text: "TRUE"}
	case "e":
		return broken("%s is a formula's error, not a value", text.Name(c.value))
	case "d":
		return sheet.Cell{Text: strings.Replace(strings.TrimSuffix(c.value, "Z"), "T", " ", 1)}
	}
	var f format
	if c.style != "" {
		if i, _ := strconv.Atoi(c.style); 0 <= i && i < len(b.formats) {
			f = b.formats[i]
		}
	}
	return b.number(strings.TrimSpace(c.value), f)
}

func (b *book) number(stored string, f format) sheet.Cell {
	v, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil || math.IsNaN(v) || math.IsInf(v, 0):
		return broken("it is damaged: %s is not a number", text.Quote(stored))
	case f.date || f.time:
		return b.moment(v, f)
	}
	cell := sheet.Cell{Text: stored, Form: sheet.Number}
	if f.grouped && math.Abs(v) >= 1000 {
		cell.Form = sheet.Grouped
	}
	if digits := strings.TrimPrefix(stored, "-"); stored == "0" || digits[0] != '0' && strings.Trim(digits, "0123456789") == "" {
		return cell // A program may have stored more digits than Excel would.
	}
	// Excel keeps 15 digits. What it stores beyond them is noise from binary fractions.
	const digits, firstRounded = 15, 1e15
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64)
	if cell.Text = strconv.FormatFloat(v, 'f', -1, 64); math.Abs(v) >= firstRounded {
		cell.Text = strconv.FormatFloat(v, 'e', -1, 64)
	}
	return cell
}

// moment spells a number of days as SQL spells a date, a time or both.
func (b *book) moment(days float64, f format) sheet.Cell {
	const lastDay, day = 2_958_465, 24 * time.Hour // 9999-12-31
	if math.Abs(days) > lastDay || !f.date && math.Abs(days) > math.MaxInt16 && f.elapsed {
		return broken("%v is formatted as a date or time, but is too large for one", days)
	}
	unit := time.Second
	if f.fraction {
		unit = time.Millisecond
	}
	if !f.date && (f.elapsed || math.Abs(days) < 1) {
		return sheet.Cell{Text: clock(time.Duration(days * float64(day)).Round(unit))}
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	const firstMarch1900 = 61
	if b.date1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if 1 <= days && days < firstMarch1900-1 {
		days++ // Excel counts a 29 February that 1900 did not have.
	}
	whole := math.Floor(days)
	t := epoch.AddDate(0, 0, int(whole)).Add(time.Duration((days - whole) * float64(day)).Round(unit))
	if !f.time && t.Equal(t.Truncate(day)) {
		return sheet.Cell{Text: t.Format(time.DateOnly)}
	}
	return sheet.Cell{Text: t.Format(time.DateTime + ".999")}
}

// clock spells a duration, whose hours may pass 24.
func clock(d time.Duration) string {
	if d < 0 {
		return "-" + clock(-d)
	}
	return fmt.Sprintf("%02d:%s", int(d.Hours()), time.Time{}.Add(d).Format("04:05.999"))
}

// A format is what a number format says about the meaning of its number.
type format struct {
	date, time bool
	elapsed    bool // its hours go past 24
	fraction   bool // of a second
	grouped    bool
}

var (
	elapsedUnit = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	decoration  = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p`)
)

func parseFormat(code string) (f format) {
	code = strings.ToLower(code)
	f.elapsed = elapsedUnit.MatchString(code)
	code = decoration.ReplaceAllString(code, "")
	f.time = f.elapsed || strings.ContainsAny(code, "hs")
	f.date = strings.ContainsAny(code, "yd") || !f.time && strings.Contains(code, "m")
	f.fraction, f.grouped = strings.Contains(code, "s.0"), strings.Contains(code, "#,#")
	return f
}

// builtInFormat knows the formats that have only a number, from ECMA-376 part 1, 18.8.30.
func builtInFormat(id string) format {
	switch n, _ := strconv.Atoi(id); {
	case 3 <= n && n <= 8, 37 <= n && n <= 44:
		return format{grouped: true}
	case n == 22:
		return format{date: true, time: true}
	case 18 <= n && n <= 21, n == 32, n == 33, n == 45:
		return format{time: true}
	case n == 46:
		return format{time: true, elapsed: true}
	case n == 47:
		return format{time: true, fraction: true}
	case 14 <= n && n <= 17, 27 <= n && n <= 36, 50 <= n && n <= 58:
		return format{date: true}
	}
	return format{}
}
