package service

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
)

func TestGuard(t *testing.T) {
	const token, bearer = "s3cret-word", "Authorization: Bearer s3cret-word"
	local := newGuard(Config{Listen: DefaultListen, Hosts: []string{"Cache.Example:80"}}, true)
	public := newGuard(Config{Listen: ":7420", Token: token}, false)
	basic := func(credentials string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
	}
	f := start(t, smallWorld(t), tempcache.Config{})
	for _, c := range []struct {
		name    string
		guard   *guard
		request string
		headers []string
		status  int
	}{
		{"localhost", local, "/v1/maps", []string{"Host: LOCALHOST.:9000"}, 200},
		{"IPv6 loopback", local, "/v1/maps", []string{"Host: [::1]:7420"}, 200},
		{"an allowed name", local, "/v1/maps", []string{"Host: cache.example"}, 200},
		{"a foreign name", local, "/v1/maps", []string{"Host: other.example:7420"}, 403},
		{"a name that starts like ours", local, "/", []string{"Host: localhost.other.example"}, 403},
		{"a name that starts like an address", local, "/healthz", []string{"Host: 127.0.0.1.other.example"}, 403},
		{"a foreign address", local, "/v1/maps", []string{"Host: 192.0.2.1"}, 403},
		{"any address of a public service", public, "/v1/maps", []string{"Host: 192.0.2.1", bearer}, 200},
		{"a foreign name with the token", public, "/v1/maps", []string{"Host: other.example", bearer}, 403},

		{"a program's POST", local, "POST /v1/reload", nil, 200},
		{"the page's POST", local, "POST /v1/reload", []string{"Sec-Fetch-Site: same-origin"}, 200},
		{"a cross-site POST", local, "POST /v1/reload", []string{"Sec-Fetch-Site: cross-site"}, 403},
		{"a POST from another port", local, "POST /v1/reload", []string{"Origin: http://127.0.0.1:8080"}, 403},
		{"a cross-site POST with a browser's saved token", public, "POST /v1/reload", []string{"Origin: null", basic(":" + token)}, 403},

		{"health needs no token", public, "/healthz", nil, 200},
		{"the page needs it", public, "/", nil, 401},
		{"metrics need it", public, "/metrics", nil, 401},
		{"a reload needs it", public, "POST /v1/reload", nil, 401},
		{"a path through health needs it", public, "/healthz/../v1/maps", nil, 401},
		{"it is not taken from the query", public, "/v1/maps?token=" + token, nil, 401},
		{"a wrong token", public, "/v1/maps", []string{bearer + "x"}, 401},
		{"an empty token", public, "/v1/maps", []string{"Authorization: Bearer "}, 401},
		{"the token as a user", public, "/v1/maps", []string{basic(token + ":")}, 401},
		{"the token as a password", public, "/", []string{basic("anyone:" + token)}, 200},
		{"the scheme in any case", public, "/v1/maps", []string{"Authorization: bearer " + token}, 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			f.guard = c.guard
			reloads := f.stats().Reloads
			w := f.ask(c.request, c.headers...)
			if c.status == http.StatusOK {
				wantEqual(t, "status", w.Code, c.status)
				return
			}
			wantRefusal(t, w, c.status, "")
			wantEqual(t, "reloads", f.stats().Reloads, reloads)
			wantEqual(t, "the token is in the answer", strings.Contains(w.Body.String(), token), false)
			wantEqual(t, "a browser would ask", len(w.Header().Values("WWW-Authenticate")) > 0, c.status == http.StatusUnauthorized)
		})
	}
}

func TestALargeBodyIsRefused(t *testing.T) {
	f := start(t, smallWorld(t), tempcache.Config{})
	w := httptest.NewRecorder()
	f.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "http://localhost/v1/reload", strings.NewReader(strings.Repeat("x", maxBodyBytes+1))))
	wantRefusal(t, w, http.StatusRequestEntityTooLarge, "limit of 4096 bytes")
}
