//go:build unix

package procs

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"time"
)

// A Service is a server, or a cluster of them.
type Service struct {
	// URL is what Echo's --nats or --redis takes.
	URL   string
	Nodes []*Process
	// Addrs has each node's host and port.
	Addrs []string
}

// given holds the ports that FreePort has returned.
var given sync.Map

// FreePort returns a port on loopback that was free a moment ago. It lies below
// those that the system gives to clients, so that none of them takes it while its
// server restarts.
func FreePort() (int, error) {
	var err error
	for range 1000 {
		port := 10_000 + rand.N(22_000)
		if _, taken := given.LoadOrStore(port, true); taken {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free port: %w", err)
}

func freePorts(n int) (ports []int, err error) {
	ports = make([]int, n)
	for i := 0; i < n && err == nil; i++ {
		ports[i], err = FreePort()
	}
	return ports, err
}

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// Until calls try until it succeeds. If ctx ends first it returns the last error.
func Until(ctx context.Context, try func() error) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, context.Cause(ctx))
		case <-time.After(wait):
		}
	}
}
