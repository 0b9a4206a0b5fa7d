package service

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

const (
	// Probes have no token, so these say nothing about the world.
	healthPath     = "/healthz"
	readHealthPath = "/healthz/reads"

	// No route reads a body, but some clients cannot POST without one.
	maxBodyBytes = 4 << 10
)

// A guard decides who may make a request.
type guard struct {
	listen      string
	loopback    bool            // whether only this machine can connect
	hosts       map[string]bool // by hostName
	token       []byte          // hashed, so that comparing it does not reveal its length; nil for none
	crossOrigin http.CrossOriginProtection
}

func newGuard(cfg Config, loopback bool) *guard {
	g := &guard{listen: cfg.Listen, loopback: loopback, hosts: map[string]bool{}}
	names := append([]string{"localhost", cfg.Listen}, cfg.Hosts...)
	if machine, err := os.Hostname(); err == nil && !loopback {
		names = append(names, machine)
	}
	for _, name := range names {
		g.hosts[hostName(name)] = true
	}
	if cfg.Token != "" {
		sum := sha256.Sum256([]byte(cfg.Token))
		g.token = sum[:]
	}
	return g
}

func (g *guard) admit(w http.ResponseWriter, r *http.Request) error {
	switch {
	case !g.isOurs(r.Host):
		return refuse(http.StatusForbidden, "the Host %.80q is not a name of this service; if it should be, add it with --allow-host", r.Host)
	case g.crossOrigin.Check(r) != nil:
		return refuse(http.StatusForbidden, "a page of another site may only read")
	case g.token != nil && r.URL.EscapedPath() != healthPath && r.URL.EscapedPath() != readHealthPath && !g.hasToken(r):
		// Basic makes a browser ask for the token, and send it with all that the page loads.
		w.Header()["Www-Authenticate"] = []string{`Bearer realm="tempcache"`, `Basic realm="tempcache"`}
		return refuse(http.StatusUnauthorized, "the token is needed, as `Authorization: Bearer TOKEN` or as the password of any user")
	case r.ContentLength > maxBodyBytes:
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes, and none is needed", maxBodyBytes)
	}
	return nil
}

// isOurs stops DNS rebinding, in which a site points its own name at the service
// so that a visitor's browser will read it. An address cannot be repointed.
func (g *guard) isOurs(host string) bool {
	if host == g.listen { // Nearly always, so it is not worth parsing.
		return true
	}
	name := hostName(host)
	if g.hosts[name] || name == "" { // Only HTTP/1.0 clients send none.
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && (address.IsLoopback() || !g.loopback)
}

// hostName drops the port, which tunnels and containers change.
func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

func (g *guard) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		_, token, _ = r.BasicAuth()
	}
	sum := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(sum[:], g.token) == 1
}
