package web_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/web"
)

// A site is a web server that keeps its requests.
type site struct {
	*httptest.Server
	mu       sync.Mutex // guards requests, and is held while one is answered
	requests []*http.Request
}

func serve(t *testing.T, answer http.HandlerFunc) *site {
	s := new(site)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r)
		answer(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// sent returns a header of each request so far.
func (s *site) sent(header string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		values = append(values, r.Header.Get(header))
	}
	return values
}

func open(t *testing.T, url, token string) remote.Store {
	t.Helper()
	store, err := web.New(url, token)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func pointer(t *testing.T, store remote.Store) (string, error) {
	body, err := store.Open(t.Context(), remote.Pointer)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func wantPointer(t *testing.T, store remote.Store, want string) {
	t.Helper()
	if got, err := pointer(t, store); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestPointerIsAskedForConditionallyOnceItsSecondIsOver(t *testing.T) {
	written := time.Now().Truncate(time.Second)
	now, content := written, "one"
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
		http.ServeContent(w, r, "", written, strings.NewReader(content))
	})
	store := open(t, s.URL, "")
	wantPointer(t, store, "one")
	s.mu.Lock()
	now, content = written.Add(5*time.Second), "two" // It was pushed again within the same second.
	s.mu.Unlock()
	wantPointer(t, store, "two")
	wantPointer(t, store, "two")
	if got, want := s.sent("If-Modified-Since"), []string{"", "", written.UTC().Format(http.TimeFormat)}; !slices.Equal(got, want) {
		t.Errorf("asked with %q, want %q", got, want)
	}
}

func TestTokenGoesOnlyToAServeThatAsksForIt(t *testing.T) {
	for realm, want := range map[string][]string{
		"tempcache": {"", "Bearer hunter2", "Bearer hunter2"},
		"a CDN":     {"", ""},
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "" {
				w.Header().Set("Www-Authenticate", `Bearer realm="`+realm+`"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		store := open(t, s.URL, "hunter2")
		_, _ = pointer(t, store)
		if _, err := pointer(t, store); !slices.Equal(s.sent("Authorization"), want) || errors.Is(err, fs.ErrPermission) == (realm == "tempcache") {
			t.Errorf("%s got %q: %v", realm, s.sent("Authorization"), err)
		}
	}
}

func TestCredentialsInTheURLAreSentAndNeverShown(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" && r.URL.String() == "/a/current?sig=hunter2" {
			http.Error(w, r.URL.String(), http.StatusBadGateway)
		}
	})
	store := open(t, strings.Replace(s.URL, "//", "//me:hunter2@", 1)+"/a?sig=hunter2", "")
	for _, want := range []string{"502 Bad Gateway", strings.TrimPrefix(s.URL, "http://")} {
		_, err := pointer(t, store)
		if testworld.WantError(t, err, want); err != nil && strings.Contains(store.String()+err.Error(), "hunter2") {
			t.Errorf("%v: %v", store, err)
		}
		s.Close()
	}
}
