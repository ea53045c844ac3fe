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
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/worker"
)

// shortToken is the length below which a bearer token could be guessed.
const shortToken = 16

// Role serves at the configured address.
var Role = With(func(string) {})

// With returns a role that, before it is ready, calls listening with its URL, which
// has the port that was taken for port 0.
func With(listening func(url string)) app.Role {
	return app.Role{
		Name:      "gateway",
		Purpose:   "Serves reads, commands, events, MCP and the console over HTTP, and reads on NATS.",
		Table:     app.TableAtStart,
		NewFinder: newFinder,
		Check:     check,
		Run:       func(ctx context.Context, n *app.Node, ready func()) error { return run(ctx, n, listening, ready) },
	}
}

func newFinder(n *app.Node) reads.Finder { return search.New(n.Table, n.Config.SearchBytes()) }

func run(ctx context.Context, n *app.Node, listening func(url string), ready func()) error {
	c, log := n.Config, n.Log.Named("gateway")
	if err := check(c); err != nil {
		return err
	}
	origins, _ := parseOrigins(c.Origins) // just checked
	if c.Token != "" && len(c.Token) < shortToken {
		log.Warn("the bearer token is short enough to be guessed; make one with: openssl rand -hex 32")
	}
	stop, err := n.Bus.ServeReads(ctx, n.Reader.Read)
	if err != nil {
		return err
	}
	defer stop()
	listener, err := net.Listen("tcp", cmp.Or(c.HTTP, app.DefaultHTTP))
	if err != nil {
		return fmt.Errorf("%w; give --http another address", err)
	}
	url := "http://" + listener.Addr().String()
	log.Info("listening", zap.String("url", url))
	listening(url)
	ready()
	return gateway.Serve(ctx, listener, gateway.Config{
		Reader: n.Reader, Searcher: search.New(n.Table, c.SearchBytes()), Bus: n.Bus, Log: log,
		Token: c.Token, Origins: origins, Version: app.Version(), Grace: cmp.Or(time.Duration(c.Grace), worker.DefaultGrace),
	})
}

// check is not part of reading the configuration: the workers may share the gateway's
// file without having its token.
func check(c app.Config) error {
	if err := gateway.CheckAddress(cmp.Or(c.HTTP, app.DefaultHTTP), c.Token); err != nil {
		return err
	}
	_, err := parseOrigins(c.Origins)
	return err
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
