//go:build unix

package procs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// RedisOptions shape a Redis service. The zero value is one server that keeps
// nothing on disk.
type RedisOptions struct {
	// Program is redis-server if empty.
	Program string
	// Nodes above 1 make a cluster of that many primaries.
	Nodes int
	// Fsync turns the append-only file on: "always", "everysec" or "no".
	Fsync    string
	Password string
	TLS      *Certificates
	// Announce, if set, has the port that each node of a cluster tells clients to use,
	// such as a proxy's.
	Announce []int
}

const redisReady = "Ready to accept connections"

// Redis starts Redis, once in a group.
func (g *Group) Redis(ctx context.Context, o RedisOptions) (*Service, error) {
	nodes := max(o.Nodes, 1)
	ports, err := freePorts(2 * nodes)
	if err != nil {
		return nil, err
	}
	s := &Service{URL: o.url(ports[:nodes])}
	for i, port := range ports[:nodes] {
		name := fmt.Sprint("redis-", i)
		dir := filepath.Join(g.Dir, name)
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
		command := o.command(dir, port, ports[nodes+i])
		if o.Announce != nil {
			command = append(command, "--cluster-announce-port", strconv.Itoa(o.Announce[i]), "--cluster-announce-tls-port", strconv.Itoa(o.Announce[i]))
		}
		node, err := g.Start(ctx, name, redisReady, command...)
		if err != nil {
			return nil, err
		}
		s.Nodes, s.Addrs = append(s.Nodes, node), append(s.Addrs, address(port))
	}
	if nodes > 1 {
		err = o.join(ctx, ports[:nodes], ports[nodes:])
	}
	return s, err
}

// Client returns a client of one node, for the caller to close.
func (o RedisOptions) Client(addr string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: addr, Password: o.Password, TLSConfig: o.TLS.Client()})
}

func (o RedisOptions) program() string { return cmp.Or(o.Program, "redis-server") }

func (o RedisOptions) command(dir string, port, gossip int) []string {
	command := []string{o.program(), "--bind", "127.0.0.1", "--dir", dir, "--save", "", "--maxmemory-policy", "noeviction", "--repl-diskless-sync-delay", "0"}
	if o.TLS == nil {
		command = append(command, "--port", strconv.Itoa(port))
	} else {
		command = append(command, "--port", "0", "--tls-port", strconv.Itoa(port), "--tls-auth-clients", "no", "--tls-cluster", "yes", "--tls-replication", "yes",
			"--tls-cert-file", o.TLS.Cert, "--tls-key-file", o.TLS.Key, "--tls-ca-cert-file", o.TLS.CA)
	}
	if o.Fsync != "" {
		command = append(command, "--appendonly", "yes", "--appendfsync", o.Fsync)
	}
	if o.Password != "" {
		command = append(command, "--requirepass", o.Password, "--masterauth", o.Password)
	}
	if o.Nodes > 1 {
		command = append(command, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(gossip))
	}
	return command
}

func (o RedisOptions) url(ports []int) string {
	u := url.URL{Scheme: "redis", Host: address(ports[0])}
	if o.TLS != nil {
		u.Scheme = "rediss"
	}
	if o.Password != "" {
		u.User = url.UserPassword("", o.Password)
	}
	if len(ports) > 1 {
		u.RawQuery = "cluster=true"
	}
	for _, port := range ports[1:] {
		u.RawQuery += "&addr=" + address(port)
	}
	return u.String()
}

// join shares the slots among the nodes, and waits until all agree.
func (o RedisOptions) join(ctx context.Context, ports, gossip []int) error {
	const slots = 16384
	clients := make([]*redis.Client, len(ports))
	for i, port := range ports {
		c := o.Client(address(port))
		defer c.Close()
		clients[i] = c
		err := errors.Join(
			c.Do(ctx, "cluster", "set-config-epoch", i+1).Err(),
			c.Do(ctx, "cluster", "addslotsrange", i*slots/len(ports), (i+1)*slots/len(ports)-1).Err(),
		)
		for j := range i {
			err = errors.Join(err, c.Do(ctx, "cluster", "meet", "127.0.0.1", ports[j], gossip[j]).Err())
		}
		if err != nil {
			return fmt.Errorf("form the Redis cluster: %w", err)
		}
	}
	return Until(ctx, func() error {
		for _, c := range clients {
			if info, err := c.ClusterInfo(ctx).Result(); err != nil || !strings.Contains(info, "cluster_state:ok") {
				return errors.Join(errors.New("the Redis cluster has not formed"), err)
			}
		}
		return nil
	})
}
