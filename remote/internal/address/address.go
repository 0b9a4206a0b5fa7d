// Package address reads the URL of a store without ever showing its credentials.
package address

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
)

// ErrMalformed does not repeat the address, which may hold a password.
var ErrMalformed = errors.New("a store is a folder, s3://BUCKET/PREFIX or http(s)://HOST/PATH; in a URL's password write / as %2F, and elsewhere @ as %40")

// Parse returns a URL that has a host and one of the schemes.
func Parse(address string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(address)
	// A slash, ? or # in a password moves the rest of it into parts that messages show.
	if err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, ErrMalformed
	}
	return u, nil
}

// Show returns u without its user, password and query.
func Show(u *url.URL) string {
	return u.Scheme + "://" + u.Host + strings.TrimSuffix(u.EscapedPath(), "/")
}

// Hide takes the URL out of an HTTP client's error. It also takes out the
// client's own port, which would make each repeat of a failure look new.
func Hide(err error) error {
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return &net.OpError{Op: e.Op, Net: e.Net, Addr: e.Addr, Err: e.Err}
	} else if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
