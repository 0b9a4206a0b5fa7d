package dial_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/dial"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// No test may pick up the account or the endpoint of whoever runs it.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Exit(testenv.Run(m))
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func destination(t *testing.T, where string) remote.Destination {
	t.Helper()
	return must(dial.Open(where, ""))(t).(remote.Destination)
}

func eachDestination(t *testing.T, test func(t *testing.T, where string)) {
	t.Run("folder", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "new", "störe")) })
	t.Run("s3", func(t *testing.T) { test(t, testenv.SharedS3(t).URL(filepath.Base(filepath.Dir(t.TempDir())))) })
}

func read(t *testing.T, store remote.Store, name string) (string, error) {
	body, err := store.Open(t.Context(), name)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func built(t *testing.T, price int) tempcache.Config {
	cfg := tempcache.Config{Dir: testworld.New(t).Maps(2).Items(20, price).Dir, RecordsPerFile: 4}
	must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
	return cfg
}

// priceIn pulls a whole store afresh.
func priceIn(t *testing.T, store remote.Store) int {
	t.Helper()
	cache := must(tempcache.Open(t.Context(), tempcache.Config{Dir: t.TempDir(), Follow: store}))(t)
	defer cache.Close()
	return must(must(tempcache.Bind[testworld.Item](cache, "objects"))(t).Get(20))(t).Price
}

func TestAddressesAreShownWithoutTheirSecrets(t *testing.T) {
	const malformed = "a store is a folder"
	for where, want := range map[string]string{
		"world":                          "world",
		`C:\games\world`:                 `C:\games\world`,
		"/srv/me@home/12:00":             "/srv/me@home/12:00",
		"HTTPS://u:hunter2@host/a/":      "https://host/a",
		"http://host:81?sig=hunter2":     "http://host:81",
		"s3://key:hunter2@bucket/a/b":    "s3://bucket/a/b",
		"S3://bucket?endpoint=http://h":  "s3://bucket at h",
		"":                               malformed,
		"host:7420":                      malformed,
		"u:hunter2@host/a":               malformed,
		":hunter2@host":                  malformed,
		"https:/u:hunter2@host":          malformed,
		"ftp://u:hunter2@host":           malformed,
		"https://u:12/hunter2@host":      malformed,
		"https://u:12#hunter2@host":      malformed,
		"https://u:12?hunter2@host":      malformed,
		"https://u:hunter2%@host":        malformed,
		"s3://key:ab/hunter2@bucket":     malformed,
		"s3://host:9000/bucket":          "must be followed by a bucket's name",
		"s3://bucket?endpiont=hunter2":   "only the options endpoint and region",
		"s3://bucket?endpoint=host:9000": "must be http://HOST",
	} {
		store, err := dial.Open(where, "hunter2") // It does not connect.
		if got := fmt.Sprint(store); err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %s, %v; want %s", where, got, err, want)
		}
	}
}

func TestDestinationsKeepTheirContract(t *testing.T) {
	eachDestination(t, func(t *testing.T, where string) {
		store, ctx := destination(t, where), t.Context()
		if _, err := read(t, store, remote.Pointer); !errors.Is(err, fs.ErrNotExist) || len(must(store.List(ctx, ""))(t)) > 0 {
			t.Errorf("a new store: %v", err)
		}
		for _, content := range []string{"one", "one", "two"} {
			must(0, store.Write(ctx, remote.Pointer, []byte(content)))(t)
			if got := must(read(t, store, remote.Pointer))(t); got != content {
				t.Errorf("got %q, want %q", got, content)
			}
		}
		must(0, store.Write(ctx, "other", []byte("other")))(t)
		if files := must(store.List(ctx, "cur"))(t); len(files) != 1 || files[0].Name != remote.Pointer || files[0].Size != 3 || files[0].Written.IsZero() {
			t.Errorf("listed %+v", files)
		}
		must(0, errors.Join(store.Remove(ctx, remote.Pointer), store.Remove(ctx, remote.Pointer)))(t)
		if _, err := read(t, store, remote.Pointer); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after Remove: %v", err)
		}
	})
}

func TestPushesAtOnceTakeTurns(t *testing.T) {
	eachDestination(t, func(t *testing.T, where string) {
		var pushes sync.WaitGroup
		var results [3]tempcache.Transfer
		worlds := []tempcache.Config{built(t, 1), built(t, 2), built(t, 3)}
		for i, cfg := range worlds {
			store := destination(t, where)
			pushes.Go(func() {
				var err error
				if results[i], err = tempcache.Push(t.Context(), cfg, store, tempcache.PushOptions{}); err != nil {
					t.Error(err)
				}
			})
		}
		pushes.Wait()
		// They share their maps, which only the first has had to write.
		if first := slices.DeleteFunc(results[:], func(r tempcache.Transfer) bool { return r.Kept > 0 }); len(first) != 1 {
			t.Errorf("%d pushes found the store empty", len(first))
		}
		priceIn(t, destination(t, where))
	})
}

func TestBucketIsAlsoAStaticSiteAndIsAskedConditionally(t *testing.T) {
	server := testenv.SharedS3(t)
	must(tempcache.Push(t.Context(), built(t, 7), destination(t, server.URL("a site/world")), tempcache.PushOptions{}))(t)
	if price := priceIn(t, must(dial.Open("http://"+server.Addr+"/"+testenv.S3Bucket+"/a site/world/", ""))(t)); price != 7 {
		t.Errorf("got the price %d", price)
	}

	statuses := make(chan int, 100)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Addr})
	proxy.ModifyResponse = func(r *http.Response) error { statuses <- r.StatusCode; return nil }
	front := httptest.NewServer(proxy)
	defer front.Close()
	store := destination(t, "s3://"+testenv.S3Bucket+"/a site/world?region=us-east-1&endpoint="+front.URL)
	if first, again := must(read(t, store, remote.Pointer))(t), must(read(t, store, remote.Pointer))(t); first != again ||
		len(statuses) != 2 || <-statuses != http.StatusOK || <-statuses != http.StatusNotModified {
		t.Error("the second look was not one conditional request")
	}
}

func TestBucketTakesCredentialsFromTheEnvironmentOrAFileAndNeverShowsThem(t *testing.T) {
	server, cfg := testenv.SharedS3(t), built(t, 1)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+server.Addr)
	push := func(where string) error {
		_, err := tempcache.Push(t.Context(), cfg, destination(t, where), tempcache.PushOptions{})
		if err != nil && (strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), testenv.S3Key)) {
			t.Errorf("a secret shows: %v", err)
		}
		return err
	}
	const where = "s3://" + testenv.S3Bucket + "/credentials"
	testworld.WantError(t, push(where), "403", "check AWS_ACCESS_KEY_ID")
	testworld.WantError(t, push("s3://"+testenv.S3Key+":hunter3@"+testenv.S3Bucket), "403")

	file := testworld.New(t).Write("credentials", "[default]\naws_access_key_id="+testenv.S3Key+"\naws_secret_access_key="+testenv.S3Secret+"\n")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file.Path("credentials"))
	must(0, push(where))(t)

	file.Remove("credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", testenv.S3Key)
	t.Setenv("AWS_SECRET_ACCESS_KEY", testenv.S3Secret)
	must(0, push(where))(t)

	_, err := tempcache.Pull(t.Context(), tempcache.Config{Dir: t.TempDir()}, destination(t, "s3://mistyped/world"))
	testworld.WantError(t, err, "s3://mistyped/world at "+server.Addr, "the bucket does not exist")
}
