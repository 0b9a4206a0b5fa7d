package formattest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type set struct {
	letter  byte
	entries []entry

	Name    string   `json:"name"`
	Records int      `json:"records"`
	Columns []column `json:"columns"`
	Start   []int    `json:"start"`
}

type entry struct {
	id   int
	hash uint64
	note []byte
}

// currentManifest returns the path of the one with the highest number.
func currentManifest(dir string) (string, error) {
	files, err := os.ReadDir(dir)
	highest := 0
	for _, f := range files {
		if digits, ok := strings.CutPrefix(f.Name(), "manifest."); ok {
			number, _ := strconv.Atoi(digits) // 0 for an unfinished one
			highest = max(highest, number)
		}
	}
	return filepath.Join(dir, fmt.Sprint("manifest.", highest)), err
}

func readManifest(path string) (sets []set, err error) {
	f, err := readFile(path, 0)
	if err != nil {
		return nil, err
	}
	for s := f.head; len(s.rest) > 0; {
		next := set{letter: byte(s.u32())}
		count := s.u32()
		if err := json.Unmarshal(s.note(), &next); err != nil {
			return nil, err
		}
		for range count {
			next.entries = append(next.entries, entry{s.u32(), s.unsigned(8), s.note()})
		}
		sets = append(sets, next)
	}
	return sets, errors.Join(f.head.end(), f.body.end())
}

func (s set) open(dir string, e entry) (*file, error) {
	f, err := readFile(filepath.Join(dir, fmt.Sprintf("%c%d.%016x.temp", s.letter, e.id, e.hash)), s.letter)
	if err == nil && f.hash != e.hash {
		return nil, errors.New("not the blob that the manifest names")
	}
	return f, err
}

func readFile(path string, letter byte) (*file, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return openEnvelope(data, letter)
}

// mapInfo reads the note of an entry in the set of maps.
func (e entry) mapInfo() object {
	s := &stream{rest: e.note}
	s.unsigned(8) // the stamp
	info := object{"id": e.id, "version": s.i32(), "width": s.unsigned(2), "height": s.unsigned(2)}
	info["name"] = string(s.rest)
	return info
}
