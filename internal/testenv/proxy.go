package testenv

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// A Proxy is an unreliable network in front of one loopback server.
type Proxy struct {
	Addr string // host:port

	target string

	mu      sync.Mutex
	resumed sync.Cond
	state   proxyState
	links   map[*link]bool
	marker  []byte // picks the requests for trap and toDrop
	trap    chan struct{}
	trapOne bool // trap stalls only the connection that springs it
	toDrop  int
	dropped int

	requests int
}

type proxyState int

const (
	forwarding proxyState = iota
	stalled
	cut
)

// A link is one client's connection.
type link struct {
	client, server net.Conn
	deaf           bool // its next reply is dropped; guarded by Proxy.mu
	held           bool // it alone is stalled; guarded by Proxy.mu
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

// NewProxy forwards to target until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), target: target, links: map[*link]bool{}}
	p.resumed.L = &p.mu
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// Stall holds all traffic back, and delivers it late on [Proxy.Resume].
func (p *Proxy) Stall() { p.become(stalled) }

// StallAt begins a stall at the next request that contains marker, and then
// closes the channel.
func (p *Proxy) StallAt(marker string) <-chan struct{} { return p.setTrap(marker, false) }

// HoldAt is [Proxy.StallAt] for only the connection that carries the request.
func (p *Proxy) HoldAt(marker string) <-chan struct{} { return p.setTrap(marker, true) }

func (p *Proxy) setTrap(marker string, one bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.marker, p.trap, p.trapOne = []byte(marker), make(chan struct{}), one
	return p.trap
}

// Cut breaks every connection, and new ones too until [Proxy.Resume].
func (p *Proxy) Cut() { p.become(cut) }

// Resume ends a stall or a cut.
func (p *Proxy) Resume() { p.become(forwarding) }

func (p *Proxy) become(state proxyState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	for l := range p.links {
		if l.held = false; state == cut {
			l.close()
		}
	}
	p.resumed.Broadcast()
}

// DropReplies lets the next n requests that contain marker through, and breaks
// the connection of each when its reply arrives.
func (p *Proxy) DropReplies(marker string, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.marker, p.toDrop = []byte(marker), n
}

// Dropped counts the replies dropped so far.
func (p *Proxy) Dropped() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dropped
}

// Requests counts what clients have sent, one for each packet or burst of them.
func (p *Proxy) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	p.links[l] = true
	p.mu.Unlock()

	go p.pump(l, server, client)
	p.pump(l, client, server)

	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

func (p *Proxy) pump(l *link, from, to net.Conn) {
	defer l.close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !p.admit(l, from == l.client, buffer[:n]) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// admit waits out a stall, and reports whether data may pass.
func (p *Proxy) admit(l *link, request bool, data []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request && len(data) > 0 {
		p.requests++
	}
	marked := request && bytes.Contains(data, p.marker)
	if marked && p.trap != nil {
		close(p.trap)
		if p.trap, l.held = nil, p.trapOne; !l.held {
			p.state = stalled
		}
	}
	for p.state == stalled || l.held {
		p.resumed.Wait()
	}
	switch {
	case p.state == cut:
		return false
	case marked && p.toDrop > 0:
		p.toDrop--
		l.deaf = true
	case !request && l.deaf:
		p.dropped++
		return false
	}
	return true
}
