package service

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/tempcache/tempcache/remote"
)

// slowestFollower is the bytes a second that a blob is given, beyond writeTimeout.
const slowestFollower = 16 << 10

// Blobs are named by their content. They are private because a token may guard them.
var unchanging = headerValue{"private, max-age=31536000, immutable"}

// getWorldFile makes the service a store, from which `pull` and `serve --follow` take what it serves.
func (s *service) getWorldFile(w http.ResponseWriter, r *http.Request, _ query) error {
	name := r.PathValue("file")
	file, err := s.cache.Store().Open(r.Context(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return noSuchPath(r)
	} else if err != nil {
		return err
	}
	defer file.Close()
	if name == remote.Pointer {
		pointer, err := io.ReadAll(file)
		if err == nil {
			sendTagged(w, r, typeBinary, pointer)
		}
		return err
	}

	h := w.Header()
	h["Content-Type"], h["X-Content-Type-Options"], h["Cache-Control"] = typeBinary, noSniff, unchanging
	if sized, ok := file.(interface{ Len() int }); ok {
		h["Content-Length"] = headerValue{strconv.Itoa(sized.Len())}
		deadline := time.Now().Add(writeTimeout + time.Duration(sized.Len()/slowestFollower)*time.Second)
		_ = http.NewResponseController(w).SetWriteDeadline(deadline) // It fails only on a closed connection.
	}
	_, _ = io.Copy(w, file) // If the client has gone, there is nobody to tell.
	return nil
}
