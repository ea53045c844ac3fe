//go:build unix

package procs

import (
	"context"
	"fmt"
	"time"

	"github.com/echo/echo/internal/delay"
)

// A Service is a server, or a cluster of them.
type Service struct {
	// URL is what Echo's --nats or --redis takes.
	URL   string
	Nodes []*Process
	// Addrs has each node's host and port.
	Addrs []string
}

func freePorts(n int) (ports []int, err error) {
	ports = make([]int, n)
	for i := 0; i < n && err == nil; i++ {
		ports[i], err = FreePort()
	}
	return ports, err
}

// Until calls try until it succeeds. If ctx ends first it returns the last error.
func Until(ctx context.Context, try func() error) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		if ended := delay.Sleep(ctx, wait); ended != nil {
			return fmt.Errorf("%w (%w)", err, ended)
		}
	}
}
