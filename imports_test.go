package tempcache_test

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestPackagesLinkOnlyWhatTheyShould(t *testing.T) {
	const heavy, ours = `modernc|mongo|prometheus|urfave|progressbar|x/image|net/http$|^testing$`, `|tempcache/tempcache`
	for pkg, unwanted := range map[string]string{
		".":               heavy + ours + `/persist`,
		"./persist":       heavy + ours + `(/layout|/blob|/loader|/evict|$)|go-sql-driver`,
		"./persist/files": heavy + `|go-sql-driver`,
		"./layout":        ours[1:] + `/(blob|loader|evict)`,
		"./blob":          ours[1:] + `/(layout|loader|evict)`,
		"./evict":         ours[1:] + `/(layout|blob|loader)`,
		"./loader":        ours[1:] + `/(blob|evict)`,
	} {
		deps := must(exec.Command("go", "list", "-deps", pkg).Output())(t)
		if found := regexp.MustCompile(`(?m)^.*(`+unwanted+`).*$`).FindAll(deps, 3); found != nil {
			t.Errorf("%s links %s", pkg, found)
		}
	}
}
