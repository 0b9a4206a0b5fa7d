package service

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for _, c := range []struct{ listen, token, refusal string }{
		{"127.0.0.1:7420", "", ""},
		{"[::1]:0", "", ""},
		{"localhost:7420", "", ""},
		{":7420", "word", ""},
		{":7420", "", "needs a token"},
		{"0.0.0.0:7420", "", "needs a token"},
		{"[::]:7420", "", "needs a token"},
		{"192.0.2.1:7420", "", "needs a token"},
		{":7420", "word\n", "printable ASCII"},
		{"7420", "", "HOST:PORT"},
		{"127.0.0.1:", "", "HOST:PORT"},
		{"127.0.0.1:70000", "", "invalid port"},
	} {
		t.Run(fmt.Sprintf("%s with %q", c.listen, c.token), func(t *testing.T) {
			if _, err := (Config{Listen: c.listen, Token: c.token}).address(); err != nil || c.refusal != "" {
				testworld.WantError(t, err, c.refusal)
				wantEqual(t, fmt.Sprint("refused with ", err), true, c.refusal != "")
			}
		})
	}
}

// A pipes is a listener without a network, on which synctest can run the clock.
type pipes struct {
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) Close() error {
	p.close()
	return nil
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed.Done():
		return nil, net.ErrClosed
	}
}

// connect serves f until stop, which waits for the drain, and sends text on a connection.
func (f fixture) connect(text string) (client net.Conn, stop func() error) {
	p := pipes{conns: make(chan net.Conn)}
	p.closed, p.close = context.WithCancel(context.Background())
	ctx, cancel := context.WithCancel(f.t.Context())
	result := make(chan error, 1)
	go func() { result <- f.serve(ctx, p, nil) }()

	client, server := net.Pipe()
	f.t.Cleanup(func() { client.Close() })
	p.conns <- server
	go io.WriteString(client, text) //nolint:errcheck // The server may hang up first.
	synctest.Wait()
	return client, func() error {
		cancel()
		return <-result
	}
}

// statusFrom returns 0 unless a whole response arrives.
func statusFrom(client net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(client), nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}

const (
	mapRequest   = "GET /v1/maps/1 HTTP/1.1\r\nHost: localhost\r\n\r\n"
	checkRequest = "GET /v1/check HTTP/1.1\r\nHost: localhost\r\n\r\n"
)

func TestSlowAndOversizedClientsAreCutOff(t *testing.T) {
	for _, c := range []struct {
		name, request string
		pause         time.Duration // before the client reads
		status        int
	}{
		{"a reader that is in time", mapRequest, writeTimeout - time.Second, 200},
		{"a reader that is not", mapRequest, writeTimeout + time.Second, 0},
		{"headers that never end", strings.TrimSuffix(mapRequest, "\r\n"), 0, 0},
		{"headers that are too large", "GET /?" + strings.Repeat("x", 2*maxHeaderBytes), 0, 431},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, stop := start(t, smallWorld(t), tempcache.Config{}).connect(c.request)
				time.Sleep(c.pause)
				wantEqual(t, "status", statusFrom(client), c.status)
				wantEqual(t, "serve's error", stop(), nil)
			})
		})
	}
}

func TestSlowWorkOutlastsTheWriteTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{})
		f.checked.turn <- struct{}{}
		client, stop := f.connect(checkRequest)
		time.Sleep(2 * writeTimeout)
		<-f.checked.turn
		wantEqual(t, "status", statusFrom(client), 200)
		wantEqual(t, "serve's error", stop(), nil)
	})
}

func TestStoppingDrains(t *testing.T) {
	for _, c := range []struct {
		name   string
		work   time.Duration
		status int
	}{
		{"a request under way is answered", drainTimeout - time.Second, 200},
		{"one that takes too long is cut off", drainTimeout + time.Second, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, smallWorld(t), tempcache.Config{})
				f.checked.turn <- struct{}{}
				client, stop := f.connect(checkRequest)
				stopped := make(chan error, 1)
				go func() { stopped <- stop() }()
				time.Sleep(c.work)
				<-f.checked.turn
				wantEqual(t, "status", statusFrom(client), c.status)
				wantEqual(t, "serve's error", <-stopped, nil)
			})
		})
	}
}
