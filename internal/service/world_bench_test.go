package service

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/web"
)

// BenchmarkPull takes a million objects into an empty folder in four ways, in
// turn, and reports each one's median. All end with the files durable. The copies
// use as many goroutines as a pull does, and check nothing.
func BenchmarkPull(b *testing.B) {
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	ctx, folder := b.Context(), remote.Folder(b.TempDir())
	cfg := tempcache.Config{Dir: b.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	check(bench.World{Objects: 1_000_000}.Write(ctx, cfg.Dir, "", nil))
	s, err := open(ctx, cfg, newGuard(Config{Listen: DefaultListen}, true))
	check(err)
	defer s.cache.Close()
	all, err := tempcache.Push(ctx, cfg, folder, tempcache.PushOptions{})
	check(err)
	names, err := blob.OS.ReadDir(string(folder))
	check(err)
	static, served := httptest.NewServer(http.FileServer(http.Dir(folder))), httptest.NewServer(s)
	defer static.Close()
	defer served.Close()
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: copiers}}

	pull := func(url, into string) tempcache.Transfer {
		store, err := web.New(url, "")
		check(err)
		moved, err := tempcache.Pull(ctx, tempcache.Config{TempDir: into}, store)
		check(err)
		return moved
	}
	ways := map[string]func(into string){
		"pull-static": func(into string) { pull(static.URL, into) },
		"pull-serve":  func(into string) { pull(served.URL, into) },
		"copy-local":  func(into string) { check(copyAll(ctx, names, into, folder.Open)) },
		"copy-http": func(into string) {
			check(copyAll(ctx, names, into, func(_ context.Context, name string) (io.ReadCloser, error) {
				response, err := client.Get(static.URL + "/" + name)
				if err != nil {
					return nil, err
				}
				return response.Body, nil
			}))
		},
	}
	took := map[string][]time.Duration{}
	for b.Loop() {
		for name, way := range ways {
			into := b.TempDir()
			check(blob.OS.Sync(into, names)) // So that no way pays for the one before.
			start := time.Now()
			way(into)
			took[name] = append(took[name], time.Since(start))
			check(os.RemoveAll(into))
		}
	}
	median := func(name string) float64 {
		return slices.Sorted(slices.Values(took[name]))[len(took[name])/2].Seconds()
	}
	for name := range ways {
		b.ReportMetric(1000*median(name), name+"-ms")
	}
	b.ReportMetric(median("pull-static")/median("copy-http"), "x-copy-http")
	b.ReportMetric(median("pull-static")/median("copy-local"), "x-copy-local")

	follower, objects := b.TempDir(), filepath.Join(cfg.Dir, "objects.csv")
	pull(served.URL, follower)
	text, err := os.ReadFile(objects)
	check(err)
	check(os.WriteFile(objects, []byte(strings.Replace(string(text), "\n500000,", "\n500000,New ", 1)), 0o666))
	_, err = s.cache.Reload(ctx)
	check(err)
	edit := pull(served.URL, follower)
	if edit.Files == 0 {
		b.Fatal("the edit changed nothing")
	}
	b.ReportMetric(float64(all.Files), "files")
	b.ReportMetric(float64(all.Bytes)/1e6, "MB")
	b.ReportMetric(100*float64(edit.Files)/float64(all.Files), "edit-%files")
	b.ReportMetric(100*float64(edit.Bytes)/float64(all.Bytes), "edit-%bytes")
}

const copiers = 8

func copyAll(ctx context.Context, names []string, into string, open func(context.Context, string) (io.ReadCloser, error)) error {
	var group errgroup.Group
	group.SetLimit(copiers)
	for _, name := range names {
		group.Go(func() error {
			from, err := open(ctx, name)
			if err != nil {
				return err
			}
			defer from.Close()
			to, err := os.Create(filepath.Join(into, name))
			if err != nil {
				return err
			}
			defer to.Close()
			_, err = io.Copy(to, from)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return blob.OS.Sync(into, names)
}
