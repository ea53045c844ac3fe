package gateway

import (
	"net/http"

	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/pkg/events"
)

// withProxy serves the proxy's paths, and leaves the others to next. It needs neither NATS
// nor the store.
func (g *gateway) withProxy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !upstream.IsProxied(r) {
			next.ServeHTTP(w, r)
			return
		}
		c := &call{w: w, r: r}
		if err := g.proxy(c); err != nil {
			g.limitWrite(w)
			upstream.Refuse(w, r, statusOf(w.Header(), err), failureOf(err).Message)
		}
	})
}

// proxy fails only before it has answered.
func (g *gateway) proxy(c *call) error {
	if err := g.checkSite(c); err != nil {
		return err
	}
	header := c.r.Header
	if c.foreign {
		c.w.Header().Set("Access-Control-Expose-Headers", "*") // SDKs read their provider's
	}
	if c.foreign && c.r.Method == http.MethodOptions && header.Get("Access-Control-Request-Method") != "" {
		// Each SDK has headers of its own.
		preflight(c.w, header.Get("Access-Control-Request-Method"), header.Get("Access-Control-Request-Headers"))
		return nil
	}
	if err := g.authorizeProxy(c); err != nil {
		return err
	}
	handler := &upstream.Handler{Upstreams: g.Upstreams, Proxy: g.Proxy, Tenant: c.Tenant, Log: g.Log, Patience: g.limits.write}
	if c.Tenant != "" {
		if err := g.quotas.admit(c); err != nil {
			return err
		}
		leave, err := g.quotas.open(c, 0)
		if err != nil {
			return err
		}
		defer leave()
		handler.Proxy = func(call *upstream.Call) { g.proxyFor(c.Access, call) }
	}
	handler.ServeHTTP(c.w, c.r)
	return nil
}

// proxyFor serves a tenant's call, once its body is read. A key that cannot be checked just now, as
// in an outage of the store, still gets to the provider, but to no record.
func (g *gateway) proxyFor(access tenancy.Access, call *upstream.Call) {
	if standing := g.keys.Standing(access); standing.Valid && standing.Sure && g.Proxy != nil {
		g.Proxy(call)
	} else {
		call.Pass()
	}
}

// authorizeProxy looks at Echo-Token alone, since Authorization is the provider's.
func (g *gateway) authorizeProxy(c *call) error {
	switch token := c.r.Header.Get("Echo-Token"); {
	case g.Token != "" && g.isOperator(token):
		return nil
	case tenancy.IsKey(token):
		return g.identify(c, token)
	case g.Token == "":
		return nil
	case token == "":
		return events.Errorf(events.CodeUnauthorized, "the request has no Echo-Token; send the gateway's token or a tenant's key in that header, beside the provider's key")
	}
	return events.Errorf(events.CodeUnauthorized, "the header Echo-Token is not the gateway's token, nor a tenant's key; a record token is not good for the proxy")
}
