// Package gateway wires the program that serves HTTP.
package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/proxy"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/internal/worker"
)

// shortToken is the length below which a bearer token could be guessed.
const shortToken = 16

// publishGrace is how long a stopping gateway goes on publishing what its proxy has seen.
const publishGrace = 2 * time.Second

// Role serves at the configured address.
var Role = With(func(string) {})

// With returns a role that, before it is ready, calls listening with its URL, which
// has the port that was taken for port 0.
func With(listening func(url string)) app.Role {
	early := func(ctx context.Context, n *app.Node) (app.RunFunc, func(), error) { return listen(ctx, n, listening) }
	return app.Role{
		Name:      "gateway",
		Purpose:   "Serves the proxy, reads, commands, events, MCP and the console over HTTP, and reads on NATS.",
		Table:     app.TableAtStart,
		NewFinder: newFinder,
		Check:     check,
		Early:     early,
		Run: func(ctx context.Context, n *app.Node, ready func()) error {
			run, stop, err := early(ctx, n)
			if err != nil {
				return err
			}
			defer stop()
			return run(ctx, n, ready)
		},
	}
}

func newFinder(n *app.Node) reads.Searcher {
	return search.New(n.Tables.Search, n.Config.SearchBytes())
}

// listen starts a server that passes the proxy's requests upstream, which needs nothing of n
// but its configuration and log. run gives it the rest.
func listen(ctx context.Context, n *app.Node, listening func(url string)) (run app.RunFunc, stop func(), err error) {
	config, err := configure(n.Config)
	if err != nil {
		return nil, nil, err
	}
	config.Log = n.Log.Named("gateway")
	if config.Token != "" && len(config.Token) < shortToken {
		config.Log.Warn("the bearer token is short enough to be guessed; make one with: openssl rand -hex 32")
	}
	listener, err := net.Listen("tcp", cmp.Or(n.Config.HTTP, app.DefaultHTTP))
	if err != nil {
		return nil, nil, fmt.Errorf("%w; give --http another address", err)
	}
	server, err := gateway.Start(ctx, listener, config)
	if err != nil {
		return nil, nil, err
	}
	url := "http://" + listener.Addr().String()
	config.Log.Info("listening", zap.String("url", url))
	listening(url)
	run = func(ctx context.Context, n *app.Node, ready func()) error {
		return serve(ctx, n, server, config, ready)
	}
	return run, server.Stop, nil
}

// serve answers all routes, now that n has the table, the store and NATS.
func serve(ctx context.Context, n *app.Node, server *gateway.Server, config gateway.Config, ready func()) error {
	stop, err := n.Bus.ServeReads(ctx, n.Reader.Read)
	if err != nil {
		return err
	}
	defer stop()
	stopAdmin, err := n.Bus.ServeAdmin(ctx, (&tenancy.Admin{Store: n.Store, Bus: n.Bus}).Do)
	if err != nil {
		return err
	}
	defer stopAdmin()
	config.Reader, config.Searcher, config.Bus = n.Reader, search.New(n.Tables.Search, n.Config.SearchBytes()), n.Bus
	p := proxy.New(ctx, proxy.Config{Leads: n.Store, Records: n.Reader, Bus: n.Bus, Defaults: n.Config.Defaults, Log: n.Log.Named("proxy")})
	defer p.Close(publishGrace)
	config.Proxy = p.Serve
	return server.Serve(ctx, config, ready)
}

// check is not part of reading the configuration: the workers may share the gateway's
// file without having its token.
func check(c app.Config) error {
	_, err := configure(c)
	return err
}

// configure returns the part of a gateway's config that needs no service.
func configure(c app.Config) (config gateway.Config, err error) {
	config = gateway.Config{Token: c.Token, Version: app.Version(), Grace: cmp.Or(time.Duration(c.Grace), worker.DefaultGrace)}
	config.TenantLimits, config.GuestRate = c.Limits.Tenant, c.Limits.RecordTokens.RequestsPerSecond
	if err := gateway.CheckAddress(cmp.Or(c.HTTP, app.DefaultHTTP), c.Token); err != nil {
		return config, err
	}
	if config.Origins, err = parseOrigins(c.Origins); err != nil {
		return config, err
	}
	config.Upstreams, err = parseUpstreams(c.Upstreams)
	return config, err
}

func parseUpstreams(configured map[string]app.Upstream) (all map[string]*upstream.Upstream, err error) {
	all = upstream.BuiltIn()
	for name, u := range configured {
		if all[name], err = upstream.New(name, u.URL, u.Options); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func parseOrigins(joined app.Origins) (all []string, err error) {
	for _, text := range strings.Fields(strings.ReplaceAll(string(joined), ",", " ")) {
		origin, err := gateway.ParseOrigin(text)
		if err != nil {
			return nil, err
		}
		all = append(all, origin)
	}
	return all, nil
}
