package service

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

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
	behind *atomic.Pointer[http.Handler]
}

// serve changes what answers at the tab's address.
func (b tab) serve(h http.Handler) { b.behind.Store(&h) }

var (
	stopped   = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	suspended = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
)

func openTab(browser context.Context, f fixture, credentials string) tab {
	behind := new(atomic.Pointer[http.Handler])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*behind.Load()).ServeHTTP(w, r) }))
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

	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	f.t.Cleanup(cancel)
	b := tab{ctx, f.t, behind}
	b.serve(f)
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

func (b tab) run(script string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](script))
}

// settle waits until the screen has loaded, so that nothing moves from under a click.
func (b tab) settle() {
	b.t.Helper()
	b.await(`!document.querySelector("[aria-busy], #status.unknown") && document.querySelector("h1") !== null`)
}

// visit returns once the page has drawn the new address.
func (b tab) visit(place string) {
	b.t.Helper()
	b.run(fmt.Sprintf("window.arrived = false; addEventListener('hashchange', () => (window.arrived = true), {once: true}); location.hash = %q", place))
	b.await("window.arrived")
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q) !== null", selector))
	b.settle()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) enter(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q) !== null", selector))
	b.run(fmt.Sprintf("{ const box = document.querySelector(%q); box.focus(); box.select() }", selector))
	b.do(chromedp.KeyEvent(text))
}

func (b tab) search(text string) {
	b.t.Helper()
	b.enter("input[type=search]", text)
}

// hide makes the page take its tab for hidden, or for shown again.
func (b tab) hide(hidden bool) {
	b.t.Helper()
	b.run(fmt.Sprintf(`Object.defineProperty(document, "hidden", {value: %v, configurable: true}); document.dispatchEvent(new Event("visibilitychange"))`, hidden))
}

// never watches every change to the document from now on. The test fails if the condition has held at any.
func (b tab) never(condition string) (end func()) {
	b.t.Helper()
	b.run(fmt.Sprintf(`window.held = false; new MutationObserver(() => (window.held ||= Boolean(%s)))
		.observe(document.body, {subtree: true, childList: true, attributes: true, characterData: true})`, condition))
	return func() {
		b.t.Helper()
		if held, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("window.held")); held || err != nil {
			b.t.Errorf("this has held (%v): %s", err, condition)
		}
	}
}

func (b tab) await(condition string) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, chromedp.Poll[chromedp.Void](condition, chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(time.Minute))); err != nil {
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
