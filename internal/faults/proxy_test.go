//go:build unix

package faults

import (
	"net"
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
	// spy, if set, sees each write before the server does.
	spy atomic.Pointer[func(write []byte)]
}

func newProxy(t *testing.T, nodes int) *proxy {
	p := &proxy{t: t}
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
	for i, listener := range p.listeners {
		pairs = append(pairs, nodes[i], listener.Addr().String())
		p.t.Cleanup(func() { listener.Close() })
		go func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				go p.relay(client, nodes[i])
			}
		}()
	}
	return pairs
}

// relay ends with either side, and so at the latest with the server's process.
func (p *proxy) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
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
