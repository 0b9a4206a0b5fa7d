package tempcache_test

import (
	"regexp"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
)

func TestPackagesLinkOnlyWhatTheyShould(t *testing.T) {
	const heavy, ours = `modernc|mongo|minio|prometheus|urfave|progressbar|x/image|net/http$|^testing$`, `|tempcache/tempcache`
	const formats = `|jackc|yaml|go-json-experiment|klauspost|archive/zip|encoding/xml|loader/(document|postgres|sqlite|tiled|xlsx)`
	for pkg, unwanted := range map[string]string{
		".":                  heavy + formats + ours + `/persist`,
		"./persist":          heavy + ours + `(/layout|/blob|/loader|/evict|$)|go-sql-driver`,
		"./persist/files":    heavy + `|go-sql-driver`,
		"./layout":           ours[1:] + `/(blob|loader|evict)`,
		"./blob":             ours[1:] + `/(layout|loader|evict)`,
		"./evict":            ours[1:] + `/(layout|blob|loader)`,
		"./internal/catalog": ours[1:] + `/loader`,
		"./loader/document":  heavy + `|jackc|klauspost|go-sql-driver`,
		"./loader/tiled":     heavy + `|jackc|yaml|go-sql-driver`,
		"./loader":           ours[1:] + `/(blob|evict)`,
	} {
		deps := must(testenv.Go(t, "list", "-deps", pkg).Output())(t)
		if found := regexp.MustCompile(`(?m)^.*(`+unwanted+`).*$`).FindAll(deps, 3); found != nil {
			t.Errorf("%s links %s", pkg, found)
		}
	}
}
