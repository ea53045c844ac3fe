//go:build unix

package procs

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// NATSOptions shape a NATS service. The zero value is one server with JetStream
// on files.
type NATSOptions struct {
	// Nodes above 1 make a cluster.
	Nodes int
	// SyncAlways flushes each write to disk before it is acknowledged.
	SyncAlways bool
	// Password, if set, is that of the user "echo".
	Password string
	TLS      *Certificates
}

// NATS starts nats-server from the PATH, once in a group. A cluster may still be
// electing its leader.
func (g *Group) NATS(ctx context.Context, o NATSOptions) (*Service, error) {
	nodes := max(o.Nodes, 1)
	ports, err := freePorts(2 * nodes)
	if err != nil {
		return nil, err
	}
	s := &Service{}
	var urls []string
	for i, port := range ports[:nodes] {
		name := fmt.Sprint("nats-", i)
		config := fmt.Sprintf("server_name: %s\nlisten: %s\n", name, address(port)) + o.config(filepath.Join(g.Dir, name))
		if nodes > 1 {
			config += clusterConfig(ports[nodes+i], ports[nodes:])
		}
		path := filepath.Join(g.Dir, name+".conf")
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			return nil, err
		}
		node, err := g.Start(ctx, name, "Server is ready", "nats-server", "-c", path)
		if err != nil {
			return nil, err
		}
		s.Nodes, s.Addrs, urls = append(s.Nodes, node), append(s.Addrs, address(port)), append(urls, o.url(port))
	}
	s.URL = strings.Join(urls, ",")
	return s, nil
}

func (o NATSOptions) config(dir string) string {
	config := fmt.Sprintf("jetstream {\n store_dir: %q\n", dir)
	if o.SyncAlways {
		config += " sync_interval: always\n"
	}
	config += "}\n"
	if o.Password != "" {
		config += fmt.Sprintf("authorization {user: echo, password: %q, timeout: 30}\n", o.Password)
	}
	if o.TLS != nil {
		config += fmt.Sprintf("tls {cert_file: %q, key_file: %q, timeout: 30}\n", o.TLS.Cert, o.TLS.Key)
	}
	return config
}

// clusterConfig advertises no node, so that clients stay with the addresses that
// they were given, which may be a proxy's.
func clusterConfig(own int, all []int) string {
	var routes []string
	for _, port := range all {
		routes = append(routes, `"nats://`+address(port)+`"`)
	}
	return fmt.Sprintf("cluster {name: echo, listen: %q, no_advertise: true, routes: [%s]}\n", address(own), strings.Join(routes, ", "))
}

func (o NATSOptions) url(port int) string {
	u := url.URL{Scheme: "nats", Host: address(port)}
	if o.TLS != nil {
		u.Scheme = "tls"
	}
	if o.Password != "" {
		u.User = url.UserPassword("echo", o.Password)
	}
	return u.String()
}
