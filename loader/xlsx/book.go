package xlsx

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

const (
	// maxUnzipped allows for Excel's million rows, with about fifty cells in each.
	maxUnzipped = 2 << 30

	// maxRatio bounds how well a large workbook may be compressed. Sheets of nothing but zeros reach about 30.
	maxRatio  = 200
	smallBook = 16 << 20

	// maxShared bounds the text that cells refer to, which is held in memory.
	maxShared = 256 << 20

	// maxIndex bounds the parts that list sheets and styles.
	maxIndex = 32 << 20

	maxSheets = 1024
)

// A book is an open workbook. It lasts for one call, whose context it has.
type book struct {
	ctx   context.Context
	path  string
	file  *os.File
	parts map[string]*zip.File // by name, in lower case

	sheets   []*worksheet
	date1904 bool
	formats  []format // by style
	shared   string   // all shared strings, end to end
	ends     []uint32 // of each in shared
}

func openBook(ctx context.Context, path string) (*book, error) {
	f, err := sheet.Open(path)
	if err != nil {
		return nil, err
	}
	b := &book{ctx: ctx, path: path, file: f, parts: map[string]*zip.File{}}
	if err = b.unzip(); err == nil {
		err = b.readIndex()
	}
	if err != nil {
		b.close()
		return nil, b.problem(path, err)
	}
	return b, nil
}

func (b *book) close() { b.file.Close() }

// problem words an error that stops the reading.
func (b *book) problem(place string, err error) error {
	if b.ctx.Err() != nil {
		return b.ctx.Err()
	}
	return loader.Problems{fmt.Errorf("%s: %w", place, err)}
}

// unzip trusts the sizes in the directory, because archive/zip reads no more than they say.
func (b *book) unzip() error {
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(b.file, info.Size())
	if err != nil {
		return errors.New("it is not an .xlsx workbook, or is cut short; if it is an .xls or has a password, save it again as plain .xlsx")
	}
	var total uint64
	for _, f := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
		total += min(f.UncompressedSize64, maxUnzipped+1)
	}
	if limit := min(max(smallBook, maxRatio*uint64(info.Size())), maxUnzipped); total > limit {
		return fmt.Errorf("it unzips to more than %s, which is the limit for a workbook of its size", humanize.IBytes(limit))
	}
	return nil
}

// part hands out each part once, so that a small workbook cannot list a large sheet many times.
func (b *book) part(name string, limit uint64) (*zip.File, error) {
	f := b.parts[strings.ToLower(name)]
	if f == nil {
		return nil, fmt.Errorf("it is not a whole .xlsx workbook: its part %s is missing, or is used twice", text.Quote(name))
	}
	delete(b.parts, strings.ToLower(name))
	if f.UncompressedSize64 > limit {
		return nil, fmt.Errorf("its part %s is over the limit of %s", text.Quote(name), humanize.IBytes(limit))
	}
	return f, nil
}

// scanPart calls visit for each element of a part, as it starts.
func (b *book) scanPart(name string, limit uint64, visit func(*scanner) error) error {
	f, err := b.part(name, limit)
	if err != nil {
		return err
	}
	s, err := newScanner(b.ctx, f)
	if err != nil {
		return err
	}
	defer s.close()
	for err == nil {
		if err = s.next(); err == nil {
			err = visit(s)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A link leads from one part to another.
type link struct{ kind, target string }

// links returns a part's links by id. Those of "" are the archive's own.
func (b *book) links(from string) (map[string]link, error) {
	dir, name := path.Split(from)
	links := map[string]link{}
	return links, b.scanPart(dir+"_rels/"+name+".rels", maxIndex, func(s *scanner) error {
		if s.name == "Relationship" {
			target, absolute := strings.CutPrefix(s.attribute("Target"), "/")
			if !absolute {
				target = path.Join(dir, target)
			}
			links[s.attribute("Id")] = link{path.Base(s.attribute("Type")), target}
		}
		return nil
	})
}

// targetOf returns the part of a kind that there is at most one of, or "".
func targetOf(links map[string]link, kind string) string {
	for _, l := range links {
		if l.kind == kind {
			return l.target
		}
	}
	return ""
}

// readIndex reads all but the sheets.
func (b *book) readIndex() error {
	links, err := b.links("")
	if err != nil {
		return err
	}
	workbook := targetOf(links, "officeDocument")
	if links, err = b.links(workbook); err != nil {
		return err
	}
	err = b.scanPart(workbook, maxIndex, func(s *scanner) error {
		switch l := links[s.attribute("id")]; {
		case s.name == "workbookPr" && s.attribute("date1904") != "":
			b.date1904 = s.attribute("date1904") == "1" || s.attribute("date1904") == "true"
		case s.name == "sheet" && (l.kind == "worksheet" || l.kind == ""): // Not a chart.
			return b.addSheet(s.attribute("name"), l.target)
		}
		return nil
	})
	if styles := targetOf(links, "styles"); err == nil && styles != "" {
		err = b.readStyles(styles)
	}
	if shared := targetOf(links, "sharedStrings"); err == nil && shared != "" {
		err = b.readShared(shared)
	}
	return err
}

func (b *book) addSheet(name, target string) error {
	if len(b.sheets) == maxSheets {
		return fmt.Errorf("it has more than %d sheets, which is the limit", maxSheets)
	}
	part, err := b.part(target, maxUnzipped)
	b.sheets = append(b.sheets, &worksheet{book: b, name: name, part: part})
	return err
}

func (b *book) readStyles(name string) error {
	codes, inCells := map[string]format{}, false
	return b.scanPart(name, maxIndex, func(s *scanner) error {
		switch id := s.attribute("numFmtId"); {
		case s.name == "numFmt" && !inCells:
			codes[id] = parseFormat(s.attribute("formatCode"))
		case s.name == "cellXfs":
			inCells = true
		case s.name == "xf" && inCells:
			f, isCustom := codes[id]
			if !isCustom {
				f = builtInFormat(id)
			}
			b.formats = append(b.formats, f)
		}
		return nil
	})
}

func (b *book) readShared(name string) error {
	var all strings.Builder
	err := b.scanPart(name, maxShared, func(s *scanner) error {
		if s.name != "si" {
			return nil
		}
		item, err := s.richText()
		all.WriteString(item)
		b.ends = append(b.ends, uint32(all.Len()))
		return err
	})
	b.shared = all.String()
	return err
}

func (b *book) sharedString(i int) (s string, ok bool) {
	switch {
	case i < 0 || i >= len(b.ends):
		return "", false
	case i == 0:
		return b.shared[:b.ends[0]], true
	}
	return b.shared[b.ends[i-1]:b.ends[i]], true
}
