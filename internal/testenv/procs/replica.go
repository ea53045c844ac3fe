//go:build unix

package procs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// Replica starts a Redis under a name that is new in the group, and waits until it has
// the data of the primary at an address. It is not a replica any more if it is started again.
func (g *Group) Replica(ctx context.Context, o RedisOptions, name, primary string) (*Service, error) {
	port, err := FreePort()
	dir := filepath.Join(g.Dir, name)
	if err = errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	node, err := g.Start(ctx, name, redisReady, o.command(dir, port, 0)...)
	if err != nil {
		return nil, err
	}
	c := o.Client(address(port))
	defer c.Close()
	host, primaryPort, _ := net.SplitHostPort(primary)
	if err := c.Do(ctx, "replicaof", host, primaryPort).Err(); err != nil {
		return nil, err
	}
	err = Until(ctx, func() error {
		info := c.InfoMap(ctx)
		writing := info.Item("Persistence", "aof_rewrite_in_progress") + info.Item("Persistence", "aof_rewrite_scheduled")
		if info.Item("Replication", "master_link_status") != "up" || writing != "00" {
			return errors.Join(errors.New("the replica has not caught up"), info.Err())
		}
		return nil
	})
	return &Service{URL: o.url([]int{port}), Nodes: []*Process{node}, Addrs: []string{address(port)}}, err
}

// Sentinel starts one, once in a group, that watches the primary at an address, and
// waits until it knows a replica. It takes no TLS.
func (g *Group) Sentinel(ctx context.Context, o RedisOptions, primary string) (*Service, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	host, primaryPort, _ := net.SplitHostPort(primary)
	config := fmt.Sprintf("bind 127.0.0.1\nport %d\ndir %q\nsentinel monitor echo %s %s 1\n"+
		"sentinel down-after-milliseconds echo 3000\nsentinel failover-timeout echo 10000\n", port, g.Dir, host, primaryPort)
	if o.Password != "" {
		config += fmt.Sprintf("requirepass %q\nsentinel auth-pass echo %[1]q\n", o.Password)
	}
	path := filepath.Join(g.Dir, "sentinel.conf")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	node, err := g.Start(ctx, "sentinel", "+slave slave", o.program(), path, "--sentinel")
	return &Service{URL: o.url([]int{port}) + "?master_name=echo", Nodes: []*Process{node}, Addrs: []string{address(port)}}, err
}
