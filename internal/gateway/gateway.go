// Package gateway is Echo over HTTP: reads, commands, server-sent events, an MCP
// server, the console and the door of the proxy. api/openapi.yaml describes it.
package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/pkg/events"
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
	// TenantLimits are for a tenant that has none of its own, and GuestRate is the requests a second
	// of one record's tokens. 0 is the default.
	TenantLimits events.Limits
	GuestRate    float64
	// Origins are the other sites whose pages may call the gateway.
	Origins []string
	// Upstreams are where the proxy may send requests, by name.
	Upstreams map[string]*upstream.Upstream
	// Proxy answers the conversations among those. If it is nil, they pass as they are.
	Proxy   func(*upstream.Call)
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
	// start is how long after the start requests wait for NATS and the store.
	start time.Duration
	// streams may be open in all.
	streams int
	// tenant is for one that has no limits of its own, and guest for one record's tokens.
	tenant, guest events.Limits
}

// ofTenant fills in the limits that a tenant lacks.
func (l limits) ofTenant(own events.Limits) events.Limits {
	return events.Limits{RequestsPerSecond: cmp.Or(own.RequestsPerSecond, l.tenant.RequestsPerSecond), Streams: cmp.Or(own.Streams, l.tenant.Streams)}
}

var defaultLimits = limits{
	request: 30 * time.Second, write: 30 * time.Second, keepAlive: 15 * time.Second, start: 2 * time.Second,
	streams: 4096, tenant: events.Limits{RequestsPerSecond: 250, Streams: 512}, guest: events.Limits{RequestsPerSecond: 50, Streams: 16},
}

type gateway struct {
	Config
	limits limits
	// tokenSum lets tokens of any length be compared in constant time.
	tokenSum [sha256.Size]byte
	sealer   sealer
	// dialogue is the Reader of guests.
	dialogue *reads.Reader
	quotas   *quotas
	// keys and admin are nil until attach.
	keys         *tenancy.Keyring
	admin        *tenancy.Admin
	askingStatus singleflight.Group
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

// newGateway returns one that can check callers and serve the proxy.
func newGateway(config Config, l limits) *gateway {
	l.tenant = l.ofTenant(config.TenantLimits)
	l.guest.RequestsPerSecond = cmp.Or(config.GuestRate, l.guest.RequestsPerSecond)
	return &gateway{Config: config, limits: l, tokenSum: sha256.Sum256([]byte(config.Token)), quotas: &quotas{limits: l, shares: map[holder]*share{}}}
}

// attach prepares the routes that need NATS and the store. Their streams end with ctx.
func (g *gateway) attach(ctx context.Context) (err error) {
	g.stopping = ctx
	g.keys, g.admin = tenancy.NewKeyring(g.Reader.Store), &tenancy.Admin{Store: g.Reader.Store, Bus: g.Bus}
	_ = g.keys.Refresh(ctx) // keepKeys tries again
	g.dialogue = &reads.Reader{Store: g.Reader.Store, Finder: dialogueFinder{g.Searcher}, Watch: g.Reader.Watch}
	g.sealer, err = newSealer(g.Token, string(g.Bus.Subjects))
	return err
}
