// Package gateway is Echo over HTTP: reads, commands, server-sent events, an MCP
// server and the console. api/openapi.yaml describes it.
package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
)

// Config is what a gateway works with.
type Config struct {
	Reader *reads.Reader
	// Searcher indexes what record tokens may see, apart from the Reader's index.
	Searcher *search.Searcher
	Bus      *bus.Bus
	Log      *zap.Logger
	// Token is the bearer token. Without one, only loopback is served.
	Token string
	// Origins are the other sites whose pages may call the gateway.
	Origins []string
	Version string
	// Grace is how long requests under way may go on after the stop.
	Grace time.Duration
}

// limits bound what one caller can take from the others.
type limits struct {
	// request bounds the arrival of a request, and a read of the store.
	request time.Duration
	// write is how long a caller may take over one answer or one event.
	write     time.Duration
	keepAlive time.Duration
	// streams may be open in all, and guestStreams with one record's tokens.
	streams, guestStreams int
}

var defaultLimits = limits{request: 30 * time.Second, write: 30 * time.Second, keepAlive: 15 * time.Second, streams: 4096, guestStreams: 16}

type gateway struct {
	Config
	limits limits
	// tokenSum lets tokens of any length be compared in constant time.
	tokenSum [sha256.Size]byte
	sealer   sealer
	// dialogue is the Reader of guests.
	dialogue *reads.Reader
	streams  streamCount
	// stopping ends the streams, which would otherwise use up the grace period.
	stopping context.Context
}

// CheckAddress refuses an address that other hosts could reach without a token.
func CheckAddress(address, token string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("http address %q: want host:port, such as 127.0.0.1:8080", address)
	}
	if token == "" && !isLoopback(host) {
		return fmt.Errorf("http address %q is not loopback, so the gateway needs a bearer token: set ECHO_TOKEN", address)
	}
	return nil
}

// Serve answers on listener until ctx ends, and returns when its requests have.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	return serve(ctx, listener, config, defaultLimits)
}

func serve(ctx context.Context, listener net.Listener, config Config, l limits) error {
	defer listener.Close()
	if err := CheckAddress(listener.Addr().String(), config.Token); err != nil {
		return err
	}
	sealer, err := newSealer(config.Token, string(config.Bus.Subjects))
	if err != nil {
		return err
	}
	g := &gateway{
		Config: config, limits: l, tokenSum: sha256.Sum256([]byte(config.Token)), sealer: sealer, stopping: ctx,
		streams:  streamCount{guests: map[string]int{}},
		dialogue: &reads.Reader{Store: config.Reader.Store, Finder: dialogueFinder{config.Searcher}},
	}
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	server := &http.Server{
		Handler: g.handler(), BaseContext: func(net.Listener) context.Context { return working },
		ReadHeaderTimeout: l.request / 3, ReadTimeout: l.request, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: zap.NewStdLog(config.Log),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Requests that are abandoned get a moment to say so.
	defer time.AfterFunc(config.Grace, abandon).Stop()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.Grace+time.Second)
	defer cancel()
	if server.Shutdown(last) != nil {
		config.Log.Warn("closing connections that outlasted the grace period")
	}
	return nil
}
