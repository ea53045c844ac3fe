package gateway

import (
	"net/http"

	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/pkg/events"
)

// withProxy serves the proxy's paths, and leaves the others to next. It needs neither NATS
// nor the store.
func (g *gateway) withProxy(next http.Handler) http.Handler {
	proxy := &upstream.Handler{Upstreams: g.Upstreams, Proxy: g.Proxy, Log: g.Log, Patience: g.limits.write}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !upstream.IsProxied(r) {
			next.ServeHTTP(w, r)
			return
		}
		c := &call{w: w, r: r}
		err := g.checkSite(c)
		isPreflight := c.foreign && r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
		if err == nil && !isPreflight {
			err = g.authorizeProxy(r)
		}
		if c.foreign {
			w.Header().Set("Access-Control-Expose-Headers", "*") // SDKs read their provider's
		}
		switch {
		case err != nil:
			failure := failureOf(err)
			g.limitWrite(w)
			upstream.Refuse(w, r, statuses[failure.Code], failure.Message)
		case isPreflight:
			// Each SDK has headers of its own.
			preflight(w, r.Header.Get("Access-Control-Request-Method"), r.Header.Get("Access-Control-Request-Headers"))
		default:
			proxy.ServeHTTP(w, r)
		}
	})
}

// authorizeProxy looks at Echo-Token alone, since Authorization is the provider's.
func (g *gateway) authorizeProxy(r *http.Request) error {
	token := r.Header.Get("Echo-Token")
	switch {
	case g.Token == "" || g.isOwner(token):
		return nil
	case token == "":
		return events.Errorf(events.CodeUnauthorized, "the request has no Echo-Token; send the gateway's token in that header, beside the provider's key")
	}
	return events.Errorf(events.CodeUnauthorized, "the header Echo-Token is not the gateway's token; a record token is not good for the proxy")
}
