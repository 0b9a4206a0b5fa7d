package service

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestPage(t *testing.T) {
	browser := startBrowser(t)

	t.Run("a walk through the world uses nothing", func(t *testing.T) {
		f := start(t, sampleWorld(t), tempcache.Config{Preload: []int{}})
		b := openTab(browser, f, "")
		b.see("#loaded", "No map is in memory")
		b.click(`nav a[href="#/maps"]`)
		b.count("canvas.drawn", 6)
		b.click(`.card[href="#/maps/1"]`)
		b.see(".door", "Whisperwood")
		b.click(`.plan svg a[href^="#/maps/2?"] rect`)
		b.see("h1", "The Gilded Eel")
		b.count(".plan .here", 1)
		b.click(".door")
		b.see("h1", "Emberfall")
		b.click(`.stack a[href="#/npcs/1"]`)
		b.see("h1", "Maud the Grocer")
		b.click(`a[href="#/objects/2"]`)
		b.see("h1", "Smoked Eel")
		b.visit("#/objects")
		b.count("#results tbody tr", 36)
		b.search("tonic")
		b.count("#results tbody tr", 2)
		b.visit("#/check")
		b.see("#findings", "No mistakes")

		s := f.stats()
		wantEqual(t, "hits and loads", []uint64{s.MapHits, s.RecordHits, s.Maps.Loads, s.Records.Loads}, []uint64{0, 0, 0, 0})
	})

	t.Run("the overview follows the cache", func(t *testing.T) {
		f := start(t, sampleWorld(t), tempcache.Config{})
		b := openTab(browser, f, "")
		f.sampler.add(f.stats())
		f.ok("/v1/maps/3")
		f.ok("/v1/objects?ids=1,1,1,1")
		f.sampler.add(f.stats())
		b.see("#loaded tr:first-child", "Whisperwood")
		b.see("#loaded tr:first-child", "Evicted in ")
		b.see("#loaded tr:last-child", "Preloaded")
		b.see(".figure", "3 of 6 reads")
		b.see(".chart", "Budget 256 MiB")
		b.count(".chart .line", 4)

		b.serve(stopped)
		b.see("#alert", "not answering")
	})

	t.Run("the reload button shows edits, mistakes and failures", func(t *testing.T) {
		w := smallWorld(t)
		b := openTab(browser, start(t, w, tempcache.Config{}), "")
		b.visit("#/maps/2")
		b.see("h1", "Map 2")
		w.RemoveMap(3)
		b.click("#reload")
		b.see(".mistakes", "map 3, which does not exist")
		b.see("#status", "maps: 1 removed")
		w.Write("objects.csv", "id,name,price\n1,a,1O0\n")
		b.click("#reload:not([aria-disabled])")
		b.see("#alert", "objects.csv:2")
	})

	t.Run("names stay text and numbers stay exact", func(t *testing.T) {
		const markup = `<img/src=x><b>bold</b>`
		m := testworld.Map(1, 1)
		m.Name, m.Exits[0].Map = markup, 1
		w := testworld.New(t).SetMap(1, m).Write("npcs.csv", "id,name,"+markup+":uint64\n1,"+markup+",18446744073709551615\n")
		b := openTab(browser, start(t, w, tempcache.Config{Preload: []int{1}}), "")
		for _, view := range [][2]string{{"#/", "#loaded"}, {"#/maps", ".card"}, {"#/maps/1", ".door"}, {"#/npcs", "#results td"}, {"#/npcs/1", "dt"}} {
			b.visit(view[0])
			b.see(view[1], markup)
			b.count("main :is(img, b)", 0)
		}
		b.see("dd", "18446744073709551615")
	})

	t.Run("a large world is shown a screenful at a time, on a phone", func(t *testing.T) {
		f := start(t, testworld.New(t).Maps(70).Items(3000, 1), tempcache.Config{})
		b := openTab(browser, f, "")
		b.do(chromedp.EmulateViewport(360, 700))
		const fits = "document.documentElement.scrollWidth <= innerWidth"
		b.await(fits)
		b.visit("#/maps")
		b.count(".card", 30)
		b.click("[data-turn=next]")
		b.see(".card:first-child", "Map 31")
		b.search("70")
		b.count(".card", 1)
		b.visit("#/objects")
		b.count("#results tbody tr", 50)
		b.await(fits)
		b.click("[data-turn=next]")
		b.see("#results tr:first-child", "item 51 ")
		b.search("2999")
		b.see("#results tr:only-child", "item 2999 ")
		b.visit("#/maps/71")
		b.see("main", "There is no map 71")
	})

	t.Run("it works behind a token", func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{})
		f.guard = newGuard(Config{Token: "word"}, true)
		b := openTab(browser, f, "me:word@")
		b.visit("#/maps")
		b.count("canvas.drawn", 3)
		b.click("#reload")
		b.see("#status", "nothing changed")
	})

	t.Run("references are links both ways, for any key", func(t *testing.T) {
		b := openTab(browser, startModern(t), "")
		b.click(`nav a[href="#/tables"]`)
		b.see("#tables tr", "mob + slot")
		b.click(`#tables a[href="#/loot"]`)
		b.click(`#results a[href="#/loot/boss%2Fice/1"]`)
		b.see(`.fields a[href="#/mobs/boss%2Fice"]`, "Ice Boss")
		b.click(`a[href="#/loot?where=item%3D6"]`)
		b.count("#results tbody tr", 2)
		b.do(chromedp.SetValue(chromedp.CSS(".groups select"), "mob"))
		b.enter(".groups input", "wolf\r")
		b.count("#results tbody tr", 1)
		b.click(`#results a[href="#/mobs/wolf"]`)
		b.see(`a[href="#/objects/2"]`, "Crème")
		b.see(".broken", "#77 does not exist")
		b.see(".mistakes", "is 77")
		b.see(".referrers", "loot.mob")
		b.click(`.referrers a[href="#/maps/wilds%2Fblob"]`)
		b.see(".legend", "lair (1)")
		b.see(`#objects a[href="#/mobs/wolf"]`, "Grey Wolf")
		b.search("den")
		b.count("#objects tbody tr", 1)
		b.click("#objects .link")
		b.see("#chosen", "3,6 · 4×3")
		b.click(`.referrers a[href="#/maps/towns%2Fharbour"]`)
		b.see(".door.dead", "atlantis")
		b.count(".plan rect.dead", 1)
		b.visit("#/mobs/..")
		b.see("h1", "Dots")
		b.visit("#/notes/2")
		b.see("dd", "second")
	})

	t.Run("search takes an id, and is not fussy", func(t *testing.T) {
		b := openTab(browser, startModern(t), "")
		for _, c := range []struct {
			place, typed, selector string
			found                  int
			text                   string
		}{
			{"#/objects", "#6", "#results tbody tr", 1, "Pelt"},
			{"#/objects?again", "6", "#results tbody tr", 2, "Route 6"},
			{"#/objects", "king's creme", "#results tbody tr", 1, "Brûlée"},
			{"#/objects?again", "#99", "#results tbody tr", 0, "There is no record #99"},
			{"#/objects", "99999999999999999999999", "#results tbody tr", 0, "There is no record #999"},
			{"#/loot", "wolf/2", "#results tbody tr", 1, "Fang"},
			{"#/notes", "#2", "#results tbody tr", 1, "second"},
			{"#/maps", "HÂRBOUR", ".card", 1, "towns/harbour"},
			{"#/maps?again", "#7", ".card", 0, "There is no map #7"},
		} {
			b.visit(c.place)
			b.search(c.typed)
			b.settle()
			b.see("main", c.text)
			b.count(c.selector, c.found)
		}
	})

	t.Run("each screen has a title and fits a phone, and a bad address has a message", func(t *testing.T) {
		b := openTab(browser, startModern(t), "")
		b.do(chromedp.EmulateViewport(360, 700))
		for place, title := range map[string]string{
			"#/": "Overview", "#/maps": "Maps", "#/maps/wilds/blob": "wilds/blob · Maps", "#/tables": "Tables", "#/loot": "loot",
			"#/mobs/wolf": "Grey Wolf · mobs", "#/check": "Check", "#/-/history": "History", "#/-/diff": "What a reload would change",
			"#/nothing": "No such page", "#nothing": "No such page", "#/%zz": "No such page", "#/check/1": "No such page", "#/maps/atlantis": "No such map",
			"#/mobs/bear": "No such record", "#/objects/one": "No such record", "#/loot/wolf": "No such record",
		} {
			b.visit(place)
			b.settle()
			b.await(fmt.Sprintf("document.title === %q && document.documentElement.scrollWidth <= innerWidth", title+" · tempcache"))
		}
		b.visit("#/loot?where=colour%3Dred")
		b.see("#results", `no column "colour"`)
	})

	t.Run("hundreds of tables", func(t *testing.T) {
		w := testworld.New(t).Write("Server.ini", "[TEMPCACHE]\nTable=*")
		for i := range 210 {
			w.Write(fmt.Sprintf("table_%03d.csv", i), "id\n1\n")
		}
		b := openTab(browser, start(t, w, tempcache.Config{}), "")
		b.count("nav a", 5)
		b.visit("#/tables")
		b.click("[data-turn=next]")
		b.see("#tables tr:first-child", "table_100")
		b.search("Table 20")
		b.count("#tables tbody tr", 10)
	})

	t.Run("a removal is reviewed, accepted and rolled back", func(t *testing.T) {
		w := smallWorld(t)
		f := start(t, w, tempcache.Config{})
		b := openTab(browser, f, "")
		w.Items(1, 11)
		b.click("#reload")
		b.see("#alert", "would remove 4 of 5 rows")
		b.click("#alert a")
		b.count("#differences .removed", 4)
		b.see("#differences ins", "11")
		b.see("#apply", "Accept the removal")
		b.click("#apply")
		b.see("#status.live", "4 removed")
		wantRefusal(t, f.ask("/v1/objects/5"), 404, "not found")

		b.visit("#/-/history")
		b.see("#generations tr:first-child", "Served")
		b.click(`a[href="#/-/diff?from=2&to=1"]`)
		b.count("#differences .added", 4)
		b.click("#rollback")
		b.see("#status.live", "Generation 1")
		b.count("#rollback", 0)
		f.ok("/v1/objects/5")
	})
}

func TestPageNeverLooksHealthyWhenItIsNot(t *testing.T) {
	browser := startBrowser(t)

	t.Run("after a restart while the tab was hidden", func(t *testing.T) {
		b := openTab(browser, start(t, smallWorld(t), tempcache.Config{}), "")
		b.visit("#/objects/1")
		b.see("h1", testworld.ItemAt(1, 10).Name)
		b.hide(true)
		restarted := start(t, smallWorld(t).Items(5, 11), tempcache.Config{})
		restarted.started = restarted.started.Add(-time.Hour) // Neither its uptime nor its counts give it away.
		b.serve(restarted)

		end := b.never(fmt.Sprintf(`document.querySelector("#status.live") && document.querySelector("h1").textContent === %q`, testworld.ItemAt(1, 10).Name))
		b.hide(false)
		b.see("h1", testworld.ItemAt(1, 11).Name)
		b.count("#status.live", 1)
		end()
	})

	t.Run("while the service is suspended", func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{})
		b := openTab(browser, f, "")
		b.serve(suspended)
		b.see("#status.down", "Not answering")
		b.serve(f)
		b.count("#status.live", 1)
	})

	t.Run("and recovers screens that were opened while it was down", func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{})
		b := openTab(browser, f, "")
		for place, loaded := range map[string]string{"#/objects": "#results td", "#/maps": "canvas.drawn", "#/maps/1": ".door"} {
			b.serve(stopped)
			b.visit(place)
			b.see("main .broken", "")
			b.serve(f)
			b.see(loaded, "")
			b.count("main .broken", 0)
		}
	})

	t.Run("with a warning, wherever the page is scrolled", func(t *testing.T) {
		w := smallWorld(t).Items(60, 1)
		f := start(t, w, tempcache.Config{})
		b := openTab(browser, f, "")
		b.visit("#/objects")
		b.count("#results tbody tr", 50)
		w.Write("objects.csv", badObjects).Write("npcs.csv", badNPCs)
		f.ask("POST /v1/reload")
		b.see("#alert", "objects.csv:2")
		b.see("#alert", "npcs.csv:2")
		b.count("#status.troubled", 1)
		for _, width := range []int64{1280, 360} {
			b.do(chromedp.EmulateViewport(width, 700))
			b.run("scrollTo(0, 1000)")
			b.await(`scrollY > 500 && document.elementFromPoint(100, 70).closest("#alert") !== null`)
		}
	})

	t.Run("while reads are failing", func(t *testing.T) {
		w := smallWorld(t)
		f := start(t, w, tempcache.Config{})
		b := openTab(browser, f, "")
		w.Damage("o1.*", testworld.FlipLastBit)
		w.Remove("objects.csv")
		f.ask("/v1/objects")
		b.see("#alert", "Reads of objects are failing")
	})

	t.Run("and follows which maps are loaded", func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{Preload: []int{}})
		b := openTab(browser, f, "")
		b.visit("#/maps")
		b.click("input[type=checkbox]")
		b.count(".card", 0)
		f.ok("/v1/maps/2")
		b.see(".card:only-child", "Map 2")
		f.cache.Trim()
		b.count(".card", 0)
	})

	t.Run("and shows a map's mistakes past the first thousand", func(t *testing.T) {
		b := openTab(browser, start(t, crowdedWorld(t, maxFindings+50), tempcache.Config{}), "")
		b.visit("#/maps/2")
		b.see(".mistakes", "map 3, which does not exist")
		b.see(".door.dead", "Map 3")
		b.visit("#/maps/1")
		b.click(`.mistakes a[href="#/check?map=1"]`)
		b.click("[data-turn=next]")
		b.see(".pager", "101 to 200 of 1,050")
	})
}

func TestPageKeepsTheUsersPlace(t *testing.T) {
	browser := startBrowser(t)

	t.Run("a link keeps the focus through polls", func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{Preload: []int{1}})
		b := openTab(browser, f, "")
		b.see("#loaded", "Map 1")
		b.run(`document.querySelector("#reload").focus()`)
		b.do(chromedp.KeyEvent("\t"))
		f.ok("/v1/maps/2")
		b.see("#loaded tr:first-child", "Map 2")
		b.do(chromedp.KeyEvent("\r"))
		b.see("h1", "Map 1")
	})

	t.Run("a reload leaves the focus and the scrolling", func(t *testing.T) {
		w := smallWorld(t).Items(60, 1)
		f := start(t, w, tempcache.Config{})
		b := openTab(browser, f, "")
		b.visit("#/objects")
		b.search("ite")
		b.settle()
		b.run("scrollTo(0, 600)")
		w.Items(60, 7)
		f.ok("POST /v1/reload")
		b.see("#results", testworld.ItemAt(1, 7).Name)
		b.await(`scrollY === 600 && document.activeElement.value === "ite" && document.activeElement.selectionStart === 3`)
	})

	t.Run("Back finds the page, the position and the link, and Previous the page before", func(t *testing.T) {
		b := openTab(browser, start(t, smallWorld(t).Items(200, 1), tempcache.Config{}), "")
		b.visit("#/objects")
		for _, first := range []string{"item 51 ", "item 101 "} {
			b.click("[data-turn=next]")
			b.see("#results tr:first-child", first)
		}
		b.settle()
		b.run(`scrollTo(0, 700); document.querySelector('a[href="#/objects/130"]').focus({preventScroll: true})`)
		b.do(chromedp.KeyEvent("\r"))
		b.see("h1", "item 130 ")
		b.run("history.back()")
		b.await(`scrollY === 700 && document.activeElement.textContent.includes("item 130 ")`)
		for _, first := range []string{"item 51 ", "item 1 "} {
			b.click("[data-turn=previous]")
			b.see("#results tr:first-child", first)
		}
	})
}
