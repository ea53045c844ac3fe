//go:build unix

package faults

import (
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/echo/echo/internal/testenv/procs"
)

// A proxy stands before each node of a service. It reads no protocol, so it works
// under TLS too.
type proxy struct {
	t         *testing.T
	listeners []net.Listener
	// every, unless 0, is after how many writes a connection is cut: the server gets
	// the write, and the client does not get the answer.
	every        atomic.Int64
	writes, cuts atomic.Int64
	// spy, if set, sees each write before the server does, and may change it.
	spy atomic.Pointer[func(write []byte)]

	mu sync.Mutex
	// nodes are where the listeners lead, and open the connections to them.
	nodes []string
	open  map[net.Conn]bool
}

func newProxy(t *testing.T, nodes int) *proxy {
	p := &proxy{t: t, open: map[net.Conn]bool{}}
	for range max(nodes, 1) {
		port, err := procs.FreePort()
		must(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		must(t, err)
		p.listeners = append(p.listeners, listener)
	}
	return p
}

func (p *proxy) ports() (ports []int) {
	for _, listener := range p.listeners {
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// serve leads each listener to its node, and returns the pairs of the node's
// address and the listener's.
func (p *proxy) serve(nodes []string) (pairs []string) {
	p.nodes = slices.Clone(nodes)
	for i, listener := range p.listeners {
		pairs = append(pairs, nodes[i], listener.Addr().String())
		p.t.Cleanup(func() { listener.Close() })
		go func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				go p.relay(client, i)
			}
		}()
	}
	return pairs
}

// redirect cuts all connections, and leads new ones to another first node, or nowhere.
func (p *proxy) redirect(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nodes[0] = address
	for server := range p.open {
		server.Close()
	}
}

func (p *proxy) dial(node int) (server net.Conn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if server, err = net.Dial("tcp", p.nodes[node]); err == nil {
		p.open[server] = true
	}
	return server, err
}

func (p *proxy) forget(server net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, server)
}

// relay ends with either side, and so at the latest with the server's process.
func (p *proxy) relay(client net.Conn, node int) {
	defer client.Close()
	server, err := p.dial(node)
	if err != nil {
		return
	}
	defer p.forget(server)
	var doomed atomic.Bool
	var directions sync.WaitGroup
	pipe := func(from, to net.Conn, pass func([]byte) bool) {
		defer from.Close()
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil || !pass(buffer[:n]) {
				return
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	directions.Go(func() {
		pipe(client, server, func(write []byte) bool {
			if spy := p.spy.Load(); spy != nil {
				(*spy)(write)
			}
			if every := p.every.Load(); every > 0 && p.writes.Add(1)%every == 0 && !doomed.Swap(true) {
				p.cuts.Add(1)
			}
			return true
		})
	})
	pipe(server, client, func([]byte) bool { return !doomed.Load() })
	directions.Wait()
}
