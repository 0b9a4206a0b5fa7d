package service

import (
	"context"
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
	file, release, err := s.openWorldFile(r.Context(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return noSuchPath(r)
	} else if err != nil {
		return err
	}
	defer release()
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

// openWorldFile finds room for a file, which is held whole. If it must wait, it lets the file go meanwhile.
func (s *service) openWorldFile(ctx context.Context, name string) (file io.ReadCloser, release func(), err error) {
	if file, err = s.cache.Store().Open(ctx, name); err != nil {
		return nil, nil, err
	}
	var size int
	if sized, ok := file.(interface{ Len() int }); ok {
		size = sized.Len()
	}
	if release = s.room.tryReserve(size); release != nil {
		return file, release, nil
	}
	file.Close()
	if release, err = s.room.reserve(ctx, size); err != nil {
		return nil, nil, err
	}
	if file, err = s.cache.Store().Open(ctx, name); err != nil {
		release()
	}
	return file, release, err
}
