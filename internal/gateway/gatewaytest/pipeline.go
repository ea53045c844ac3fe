// Package gatewaytest has what the tests of the gateway and of api/ share: a
// running pipeline, the files in api/, and Node.js with the official tools.
package gatewaytest

import (
	"context"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/internal/testenv/servers"
)

// Pipeline runs roles on a NATS server and a store of their own, until the test
// ends. The node's Config.NATS is the server's URL.
func Pipeline(t testing.TB, config app.Config, roles ...app.Role) *app.Node {
	t.Helper()
	config.NATS, config.Streams.Partitions = servers.NATS(t), 1
	n := &app.Node{Config: config, Log: zap.NewNop(), Store: memory.New()}
	var err error
	if n.Bus, err = config.OpenBus(t.Context(), n.Log, "test"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Bus.Conn.Close)
	ctx, stop := context.WithCancel(context.Background())
	ready, stopped := make(chan struct{}), make(chan error, 1)
	go func() { stopped <- n.Run(ctx, roles, func() { close(ready) }) }()
	t.Cleanup(stop)
	select {
	case <-ready:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return n
}
