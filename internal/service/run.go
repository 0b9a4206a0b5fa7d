package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/tempcache/tempcache"
)

// DefaultListen is reachable only from the same machine, so it needs no token.
const DefaultListen = "127.0.0.1:7420"

const (
	readTimeout  = 10 * time.Second
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
	drainTimeout = 8 * time.Second // Docker kills after 10.

	maxHeaderBytes = 32 << 10 // leaves room for a full batch of the longest integer keys

	// With a small world, net/http's garbage starts a collection every thousand
	// requests, which costs about a tenth of the throughput. Go has no setting for
	// a least heap, and a higher GOGC would multiply a large one. So the heap gets
	// this much ballast, which is never touched and so is not resident itself.
	ballastBytes = 8 << 20
)

// ErrConfig marks an error of [Run] that is a mistake in its [Config].
var ErrConfig = errors.New("cannot serve")

// Config says what to serve, where, and to whom.
type Config struct {
	Cache tempcache.Config

	Listen string   // host:port
	Token  string   // needed unless Listen is a loopback address
	Hosts  []string // names that clients reach the service by, beyond the machine's own

	// Reload asks for a reload of everything each time it delivers.
	Reload <-chan os.Signal
}

// Run pre-warms the cache, then serves it until ctx ends, and then lets the
// requests under way finish. The end of ctx is not an error.
func Run(ctx context.Context, cfg Config) error {
	address, err := cfg.address()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)

	s, err := open(ctx, cfg.Cache, newGuard(cfg, address.IP.IsLoopback()))
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer s.cache.Close()

	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	return s.serve(ctx, listener, cfg.Reload)
}

// address resolves Listen once, so that the address that is judged is the one that is bound.
func (cfg Config) address() (*net.TCPAddr, error) {
	if _, port, err := net.SplitHostPort(cfg.Listen); err != nil || port == "" {
		return nil, fmt.Errorf("the address to listen on must be HOST:PORT, such as %s", DefaultListen)
	}
	address, err := net.ResolveTCPAddr("tcp", cfg.Listen)
	switch {
	case err != nil:
		return nil, err
	case strings.ContainsFunc(cfg.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the token must be printable ASCII without spaces, to fit in a header")
	case cfg.Token == "" && !address.IP.IsLoopback():
		return nil, fmt.Errorf("other machines could reach %s, so it needs a token; set TEMPCACHE_TOKEN or --token", cfg.Listen)
	}
	return address, nil
}

func (s *service) serve(ctx context.Context, listener net.Listener, reload <-chan os.Signal) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	background.Go(func() { s.sampler.record(ctx, s.stats) })
	background.Go(func() { s.reloadOn(ctx, reload) })

	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelError),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	defer server.Close()
	failed := make(chan error, 1)
	background.Go(func() { failed <- server.Serve(listener) })
	s.log.Info("listening", "url", "http://"+listener.Addr().String(), "generation", s.cache.Stats().Generation)

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.log.Info("draining")
	draining, stop := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer stop()
	if err := server.Shutdown(draining); err != nil {
		s.log.Warn("cutting off the requests that have not finished", "after", drainTimeout)
	}
	return nil
}

// unhurried runs work that may outlast the write timeout, which is meant for slow clients.
func unhurried(w http.ResponseWriter, work func()) {
	// Setting a deadline fails only on a closed connection, as the write then will.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{})
	work()
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
}
