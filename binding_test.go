package tempcache_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func spellBook(t *testing.T, csv string) (*testworld.World, *tempcache.Cache) {
	w := testworld.New(t).Write("spells.csv", csv)
	return w, open(t, tempcache.Config{Dir: w.Dir, Tables: []tempcache.TableSpec{{Name: "spells", IDColumn: "slug"}}})
}

func TestParsedValuesBindAndABadOneRefusesTheReload(t *testing.T) {
	type effect struct {
		Element element
		Lasts   time.Duration
		Power   int8
	}
	type spell struct {
		Element  element
		Cooldown time.Duration
		Cast     time.Duration `temp:"cast,unit=ms"`
		Added    time.Time
		Effects  []effect
	}
	const book = "slug,element,cooldown,cast,added,effects:json\n" +
		"drip,water,1s,0,2024-03-01T10:00:00Z,[]\n" +
		`blaze,fire,90s,1500,2024-02-29 12:00:00,"[{""element"":""air"",""lasts"":""2m"",""power"":7}]"` + "\n"
	want := spell{1, 90 * time.Second, 1500 * time.Millisecond, time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC), []effect{{3, 2 * time.Minute, 7}}}

	w, cache := spellBook(t, book)
	spells := must(tempcache.BindKey[string, spell](cache, "spells"))(t)
	for _, typo := range []struct{ right, wrong, field string }{
		{"fire", "fyre", "field Element"},
		{"90s", "90", "field Cooldown"},
		{"1500", "soon", "field Cast"},
		{"2024-02-29", "2023-02-29", "field Added"},
		{"air", "err", "field Effects[0].Element"},
		{":7", ":700", "field Effects[0].Power"},
	} {
		w.Write("spells.csv", strings.Replace(book, typo.right, typo.wrong, 1))
		testworld.WantError(t, errorOf(cache.Reload(t.Context())), "spells", "blaze", typo.field, strings.TrimPrefix(typo.wrong, ":"))
		cache.Trim()
		if diff := cmp.Diff(want, must(spells.Get("blaze"))(t)); diff != "" {
			t.Error(typo.wrong, diff)
		}
	}
}

// holding is a row with one column, v.
type holding[V any] struct{ V V }

func bindError[V any](cache *tempcache.Cache) error {
	return errorOf(tempcache.BindKey[string, holding[V]](cache, "spells"))
}

func TestAFailedBindSuggestsTheRightType(t *testing.T) {
	for _, test := range []struct {
		heading, value string
		bind           func(*tempcache.Cache) error
		want           string
	}{
		{"v", "300", bindError[int8], "use int"},
		{"v", "-1", bindError[uint], "use int"},
		{"v", "1.5", bindError[int], "use float64"},
		{"v", "ash", bindError[int], "use string"},
		{"v", "true", bindError[int], "use bool"},
		{"v", "7", bindError[bool], "use int"},
		{"v", `"1,200"`, bindError[int], "Type=spells.v=int"},
		{"v", `"1,5"`, bindError[float64], "Type=spells.v=float"},
		{"v:int", "5", bindError[string], "use int"},
		{"v:int", "5", bindError[time.Duration], "unit=ms"},
		{"v:json", "[1]", bindError[int], "use a slice"},
	} {
		_, cache := spellBook(t, "slug,"+test.heading+"\nblaze,"+test.value+"\n")
		testworld.WantError(t, test.bind(cache), test.want)
	}

	_, cache := spellBook(t, "slug,v\nblaze,1\n")
	testworld.WantError(t, errorOf(tempcache.Bind[holding[int]](cache, "spells")), "use BindKey")
	testworld.WantError(t, errorOf(tempcache.BindGroup[int, holding[int]](cache, "spells", "v")), "add Index=spells.v")
}

func TestAPointThatMayGroupThousandsDoesNotBindAsAFraction(t *testing.T) {
	for _, test := range []struct {
		csv     string
		decimal loader.Decimal
		refused bool
	}{
		{"id;v\n1;1.234\n", 0, true},
		{"id;v\n1;1.234\n", loader.DecimalComma, true},
		{"id;v\n1;1.234\n", loader.DecimalPoint, false},
		{"id,v\n1,1.234\n", 0, false},
		{"id,v\n1,1.234\n", loader.DecimalComma, true},
	} {
		cache := open(t, tempcache.Config{Dir: testworld.New(t).Write("objects.csv", test.csv).Dir, Decimal: test.decimal})
		table, err := tempcache.Bind[holding[float64]](cache, "objects")
		if test.refused {
			testworld.WantError(t, err, "1.234", "Type=objects.v=float")
		} else if got := must(must(table, err)(t).Get(1))(t); got.V != 1.234 {
			t.Errorf("%+v: got %v", test, got.V)
		}
	}
}
