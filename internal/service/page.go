package service

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

//go:embed page
var pageFiles embed.FS

// pageTypes does not depend on the system's table of types, as package mime does.
var pageTypes = map[string]headerValue{
	".html": {"text/html; charset=utf-8"},
	".css":  {"text/css; charset=utf-8"},
	".js":   {"text/javascript; charset=utf-8"},
	".svg":  {"image/svg+xml"},
}

// pagePolicy has the browser refuse outside requests, and any attempt to turn a string into markup.
const pagePolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func getPage(w http.ResponseWriter, r *http.Request, _ query) error {
	name := cmp.Or(r.PathValue("file"), "index.html")
	file, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		return noSuchPath(r)
	}
	w.Header().Set("Content-Security-Policy", pagePolicy)
	sendTagged(w, r, pageTypes[path.Ext(name)], file)
	return nil
}
