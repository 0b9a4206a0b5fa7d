// Package dial opens a store by the address that the command line takes. It links every kind.
package dial

import (
	"regexp"
	"strings"

	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/internal/address"
	"github.com/tempcache/tempcache/remote/s3"
	"github.com/tempcache/tempcache/remote/web"
)

// likeURL matches what starts with a scheme, a host and port, or a user and password,
// but not with a drive's letter. As a folder, a mistyped URL would be shown with its password.
var likeURL = regexp.MustCompile(`^([^/\\:]{2,}:|[^/\\:]?:[^/\\].*@|.://)`)

// Open returns the store at a folder's path, an s3:// URL or an http(s):// URL.
// It does not connect yet. token is for a `tempcache serve`; see [web.New].
// A folder and a bucket are also a [remote.Destination].
func Open(where, token string) (remote.Store, error) {
	switch {
	case where == "":
		return nil, address.ErrMalformed
	case !likeURL.MatchString(where):
		return remote.Folder(where), nil
	case strings.HasPrefix(strings.ToLower(where), "s3:"):
		return s3.New(where)
	}
	return web.New(where, token)
}
