package anycase

import (
	"os"
	"path/filepath"
	"testing"
)

func TestJoinFindsEachNameInAnyCase(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "Data", "MOBS"), 0o777); err != nil {
		t.Fatal(err)
	}
	got := Join(dir, "data/../DATA/mobs/Missing.csv")
	if _, err := os.Stat(filepath.Dir(got)); err != nil || filepath.Base(got) != "Missing.csv" {
		t.Errorf("got %s, %v", got, err)
	}
}
