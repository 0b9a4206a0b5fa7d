// Package web pulls from any web server or CDN that serves what was pushed, and from `tempcache serve`.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/internal/address"
	"github.com/tempcache/tempcache/remote/internal/latest"
)

const (
	servedPath     = "v1/world"                 // where `tempcache serve` has its store
	servedRealm    = `Bearer realm="tempcache"` // and how it asks for its token
	idleConnection = 90 * time.Second
	silence        = 10 * time.Second
	connections    = 16 // more than a pull uses at once
)

type store struct {
	base   *url.URL
	token  string
	client http.Client

	folder     atomic.Pointer[url.URL] // where the pointer was found; nil until it has been
	wantsToken atomic.Bool
	pointer    atomic.Pointer[latest.Copy]
}

// New returns the store at an http:// or https:// URL, which is a folder's or
// that of a `tempcache serve`. It does not connect yet.
//
// The URL's user, password and query go with every request. token, which may be
// empty, is sent only once the server has asked for it as `tempcache serve` does.
func New(rawURL, token string) (remote.Store, error) {
	base, err := address.Parse(rawURL, "http", "https")
	if err != nil {
		return nil, err
	}
	return &store{base: base, token: token, client: http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: connections, IdleConnTimeout: idleConnection,
		TLSHandshakeTimeout: silence,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: silence}, // Or a dead connection would take every later request with it.
	}}}, nil
}

func (s *store) String() string { return address.Show(s.base) }

func (s *store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if folder := s.folder.Load(); folder != nil {
		return s.open(ctx, folder, name)
	}
	folder := s.base
	body, err := s.open(ctx, folder, name)
	if errors.Is(err, fs.ErrNotExist) {
		folder = s.base.JoinPath(servedPath)
		body, err = s.open(ctx, folder, name)
	}
	if err == nil {
		s.folder.Store(folder)
	}
	return body, err
}

func (s *store) open(ctx context.Context, folder *url.URL, name string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, folder.JoinPath(name).String(), nil)
	if err != nil {
		return nil, address.Hide(err)
	}
	var known *latest.Copy
	if name == remote.Pointer {
		known = s.pointer.Load()
		askIfChanged(request.Header, known)
	}
	response, err := s.do(request)
	switch {
	case err != nil:
		return nil, address.Hide(err)
	case response.StatusCode == http.StatusOK && name == remote.Pointer:
		return s.remember(response)
	case response.StatusCode == http.StatusOK:
		return response.Body, nil
	}
	discard(response)
	if response.StatusCode == http.StatusNotModified && known != nil {
		return known.Open(), nil
	}
	return nil, statusError(response.StatusCode)
}

// do sends a request, and again with the token if that is asked for.
func (s *store) do(request *http.Request) (*http.Response, error) {
	if !s.wantsToken.Load() {
		response, err := s.client.Do(request)
		if err != nil || s.token == "" || response.StatusCode != http.StatusUnauthorized || !slices.Contains(response.Header.Values("Www-Authenticate"), servedRealm) {
			return response, err
		}
		discard(response)
		s.wantsToken.Store(true)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+s.token)
	return s.client.Do(request)
}

// discard reads a short body, so that its connection is used again.
func discard(response *http.Response) {
	const short = 8 << 10
	_, _ = io.CopyN(io.Discard, response.Body, short)
	_ = response.Body.Close()
}

func askIfChanged(h http.Header, known *latest.Copy) {
	h.Set("Cache-Control", "no-cache")
	if known != nil && known.ETag != "" {
		h.Set("If-None-Match", known.ETag)
	} else if known != nil && known.Modified != "" {
		h.Set("If-Modified-Since", known.Modified)
	}
}

func (s *store) remember(response *http.Response) (io.ReadCloser, error) {
	pointer, err := latest.Read(response.Body)
	if err != nil {
		return nil, err
	}
	// Static servers make both validators from a file's size and its time in seconds.
	// Those of a pointer that has just been written would fit the next one too.
	h := response.Header
	modified, unknown := http.ParseTime(h.Get("Last-Modified"))
	if now, _ := http.ParseTime(h.Get("Date")); unknown != nil || now.Sub(modified) > time.Second {
		pointer.ETag, pointer.Modified = h.Get("Etag"), h.Get("Last-Modified")
	}
	s.pointer.Store(pointer)
	return pointer.Open(), nil
}

// statusError uses none of the server's own words, which may repeat the request.
func statusError(status int) error {
	answer := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	switch status {
	case http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("%w: %s", fs.ErrNotExist, answer)
	case http.StatusUnauthorized:
		return fmt.Errorf("%w: %s; give its token in TEMPCACHE_TOKEN, or as the URL's password", fs.ErrPermission, answer)
	case http.StatusForbidden:
		return fmt.Errorf("%w: %s; if it is `tempcache serve`, it needs this name in --allow-host", fs.ErrPermission, answer)
	}
	return errors.New(answer)
}
