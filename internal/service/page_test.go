package service

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tempcache/tempcache"
	serverdata "github.com/tempcache/tempcache/ServerData"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func startBrowser(t *testing.T) context.Context {
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A tab shows a fixture's page. An exception, or a request that the page's policy forbids, fails its test.
type tab struct {
	ctx    context.Context
	t      *testing.T
	server *httptest.Server
}

func openTab(browser context.Context, f fixture, credentials string) tab {
	server := httptest.NewServer(f)
	f.t.Cleanup(server.Close)
	ctx, closeTab := chromedp.NewContext(browser)
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security") {
				f.t.Error("the browser says:", m)
			}
		}
	}()
	f.t.Cleanup(func() {
		closeTab()
		<-ended
	})

	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	f.t.Cleanup(cancel)
	b := tab{ctx, f.t, server}
	b.do(chromedp.Navigate(strings.Replace(server.URL, "//", "//"+credentials, 1)))
	b.see("#status", "Generation")
	return b
}

func (b tab) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, action); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) visit(place string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location.hash = %q", place)))
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) search(text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS("input[type=search]"), text))
}

func (b tab) await(condition string) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, chromedp.Poll[chromedp.Void](condition, chromedp.WithPollingInterval(20*time.Millisecond))); err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("waiting for %s: %v\nthe page says:\n%.1500s", condition, err, text)
	}
}

func (b tab) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text))
}

func (b tab) count(selector string, n int) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

func sampleWorld(t *testing.T) *testworld.World {
	w := testworld.New(t)
	if err := serverdata.Write(w.Dir); err != nil {
		t.Fatal(err)
	}
	return w
}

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

		b.server.Close()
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
		b.click("#reload:enabled")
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
		b.click(".pager button:last-child")
		b.see(".card:first-child", "Map 31")
		b.search("70")
		b.count(".card", 1)
		b.visit("#/objects")
		b.count("#results tbody tr", 50)
		b.await(fits)
		b.click(".pager button:last-child")
		b.see("#results tr:first-child", "item 51 ")
		b.search("2999")
		b.see("#results tr:only-child", "item 2999 ")
		b.visit("#/maps/71")
		b.see("main", "map 71: not found")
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
}
