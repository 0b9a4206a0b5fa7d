package service

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
)

// A sink is a ResponseWriter that keeps only the status.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) WriteHeader(status int)      { s.status = status }
func (s *sink) Write(b []byte) (int, error) { return len(b), nil }

// BenchmarkHandlers is the service's own share of a request. bench/http adds the network.
func BenchmarkHandlers(b *testing.B) {
	dir := b.TempDir()
	if err := (bench.World{Maps: 1, NPCs: 1, Objects: 1000}).Write(b.Context(), dir, "", nil); err != nil {
		b.Fatal(err)
	}
	s, err := open(b.Context(), tempcache.Config{Dir: dir}, newGuard(Config{Listen: DefaultListen}, true))
	if err != nil {
		b.Fatal(err)
	}
	defer s.cache.Close()

	for _, c := range [][2]string{
		{"record", "/v1/objects/6"}, {"batch", batchOf(100)}, {"listing", "/v1/objects"},
		{"map", "/v1/maps/1"}, {"blob", "/v1/maps/1/blob"}, {"image", "/v1/maps/1/image.png"},
	} {
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			r, w := httptest.NewRequest(http.MethodGet, "http://"+DefaultListen+c[1], nil), &sink{header: http.Header{}}
			for b.Loop() {
				if s.ServeHTTP(w, r); w.status != http.StatusOK {
					b.Fatal("status", w.status)
				}
			}
		})
	}
}
