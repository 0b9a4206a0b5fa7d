package service

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/procstat"
	"github.com/tempcache/tempcache/internal/testworld"
)

// wideWorld has objects of one size.
func wideWorld(t *testing.T, rows, size int) *testworld.World {
	var csv strings.Builder
	csv.WriteString("id,name\n")
	for id := 1; id <= rows; id++ {
		fmt.Fprintf(&csv, "%d,%s\n", id, strings.Repeat(string(rune('a'+id%26)), size))
	}
	return testworld.New(t).Maps(1).Write("objects.csv", csv.String()).Write("npcs.csv", "id\n1\n")
}

func residentBytes() int64 {
	runtime.GC() // The second collection empties the pools.
	debug.FreeOSMemory()
	return procstat.RSS()
}

func TestSlowReadersHoldLittleAndHoldUpNobody(t *testing.T) {
	if procstat.RSS() == 0 {
		t.Skip("this system does not tell a process's resident memory")
	}
	const readers, rows, rowBytes, request = 60, 500, 16 << 10, "/v1/objects?limit=1000"
	f := start(t, wideWorld(t, rows, rowBytes), tempcache.Config{})
	whole := xxhash.Sum64String(f.ok(request))
	server := httptest.NewServer(f)
	defer server.Close()

	before := residentBytes()
	type stalledResponse struct {
		tag  string
		body io.Reader
	}
	var stalled []stalledResponse
	for range readers {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", request)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // Closing it would read it.
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatal(response, err)
		}
		stalled = append(stalled, stalledResponse{response.Header.Get("ETag"), response.Body})
	}
	// The race detector multiplies what is held, so the bound is loose.
	grown, unbounded := residentBytes()-before, int64(readers*rows*rowBytes)
	if t.Logf("%d readers hold %d MiB", readers, grown>>20); grown > unbounded/3 {
		t.Errorf("that is over a third of their responses' %d MiB", unbounded>>20)
	}

	for _, other := range []string{"/v1/npcs/1", "/v1/objects?limit=100", "/v1/maps/1", "/v1/maps/1/image.png", "/v1/check"} {
		f.ok(other)
	}
	for _, response := range []stalledResponse{stalled[0], stalled[readers-1]} { // One was kept whole, and one was not.
		got := xxhash.New()
		if _, err := io.Copy(got, response.body); err != nil || got.Sum64() != whole || response.tag != fmt.Sprintf(`"%x"`, whole) {
			t.Errorf("a slow reader got another listing (%v)", err)
		}
	}
}

func TestWithoutRoomOnlyLargePiecesWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wideWorld(t, 3, 2*chunkBytes)
		f := start(t, w, tempcache.Config{})
		large := []string{"/v1/objects/1", "/v1/objects?ids=1,2", "/v1/objects", "/v1/world/" + w.Cached("o1.*")[0]}
		var want []string
		for _, request := range large {
			want = append(want, f.ok(request))
		}

		reads := f.recordHits.reads.Load()
		f.room.drafts.TryAcquire(draftBytes)
		for i, request := range large {
			wantEqual(t, request+" is the same when it is written twice", f.ok(request) == want[i], true)
		}
		wantEqual(t, "reads that were counted", f.recordHits.reads.Load()-reads, 3)

		wantEqual(t, "all room was given back", f.room.pieces.TryAcquire(pieceBytes), true)
		started := time.Now()
		for _, small := range []string{"/v1/npcs/1", "/v1/npcs", "/v1/maps/1", "/v1/stats", "HEAD /v1/objects/1"} {
			f.ok(small)
		}
		wantEqual(t, "the wait of small reads", time.Since(started), 0)
		for _, request := range large {
			wantRefusal(t, f.ask(request), http.StatusServiceUnavailable, "no room")
		}
		f.wantMetrics("busy_total 4")

		time.AfterFunc(patience/2, func() { f.room.pieces.Release(pieceBytes) })
		f.ok(large[3])
	})
}

func TestLargeWorkRunsAloneInItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{})
		go f.room.drawing.do(t.Context(), 10*laneBytes, func() error { time.Sleep(time.Second); return nil }) //nolint:errcheck // It has none.
		synctest.Wait()
		started := time.Now()
		f.ok("/v1/maps/1")
		wantEqual(t, "the wait for a map", time.Since(started), 0)
		f.ok("/v1/maps/1/tiles.png")
		wantEqual(t, "the wait for a picture", time.Since(started), time.Second)
	})
}
