package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/pkg/events"
)

// tokenParam carries a record token for EventSource, which can set no header.
const tokenParam = "access_token"

// These are the headers that another site's page may send, and may read. A tool
// that mirrors an argument by x-mcp-header would need its Mcp-Param-* here too.
const (
	allowedHeaders = "Authorization, Content-Type, Cache-Control, Last-Event-ID, Traceparent, Tracestate, " +
		"Mcp-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id"
	exposedHeaders = "Allow, Retry-After, WWW-Authenticate"
)

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ParseOrigin returns an allowed origin as a browser writes it.
func ParseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/")))
	if err != nil || u.Host == "" || strings.Contains(u.Host, "*") || u.String() != u.Scheme+"://"+u.Host {
		return "", fmt.Errorf("origin %q: want a scheme and a host, such as https://app.example.com, with no path or wildcard", text)
	}
	usual := map[string]string{"http": ":80", "https": ":443"}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, usual[u.Scheme]), nil
}

// checkSite keeps other sites' pages away. Without a token that takes the Host
// too, or a page could point its own name at 127.0.0.1 and pass as the console.
func (g *gateway) checkSite(c *call) error {
	if host := (&url.URL{Host: c.r.Host}).Hostname(); g.Token == "" && !isLoopback(host) {
		return events.Errorf(events.CodeForbidden, "host %.140q: without a token the gateway answers to localhost and loopback addresses only; set ECHO_TOKEN", host)
	}
	header := c.w.Header()
	header.Set("Vary", "Origin")
	origin := c.r.Header.Get("Origin")
	if _, host, _ := strings.Cut(origin, "://"); origin == "" || (host != "" && strings.EqualFold(host, c.r.Host)) {
		return nil
	}
	if !slices.Contains(g.Origins, origin) {
		return events.Errorf(events.CodeForbidden, "origin %.140q is not allowed; add it to the gateway's origins", origin)
	}
	c.foreign = true
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", exposedHeaders)
	return nil
}

func preflight(w http.ResponseWriter, method, headers string) {
	w.Header().Set("Access-Control-Allow-Methods", method)
	w.Header().Set("Access-Control-Allow-Headers", headers)
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}

func (g *gateway) isOperator(token string) bool {
	sum := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(sum[:], g.tokenSum[:]) == 1
}

// authorize lets the operator do anything. It sets c.Access for a tenant, and c.guest for a record token.
func (g *gateway) authorize(c *call, rt route) error {
	var token string
	if header := c.r.Header.Get("Authorization"); header != "" {
		scheme, value, _ := strings.Cut(header, " ")
		token = strings.TrimSpace(value)
		if token == "" || !strings.EqualFold(scheme, "Bearer") {
			return events.Errorf(events.CodeUnauthorized, "want the header Authorization: Bearer <token>")
		}
		if g.isOperator(token) {
			return nil
		}
		if tenancy.IsKey(token) {
			return g.authorizeKey(c, rt, token)
		}
	} else if strings.Contains(rt.params, tokenParam) {
		token = c.r.URL.Query().Get(tokenParam) // never a key, nor the operator's: URLs get logged
	}
	if token == "" {
		if g.Token == "" && !c.foreign {
			return nil
		}
		return events.Errorf(events.CodeUnauthorized, "the request has no token; send the header Authorization: Bearer <token>")
	}
	granted, ok := g.sealer.open(token)
	switch {
	case !ok:
		return events.Errorf(events.CodeUnauthorized, "the token is not one of this gateway's")
	case !time.Now().Before(granted.Expires):
		return events.Errorf(events.CodeUnauthorized, "the token expired at %s", granted.Expires.Format(time.RFC3339))
	case rt.openTo < guests:
		return events.Errorf(events.CodeForbidden, "a record token is not good for this route")
	case granted.Record != c.r.PathValue("record"):
		return events.Errorf(events.CodeForbidden, "the token is for another record")
	}
	c.guest, c.Access = &granted, tenancy.Access{Tenant: granted.Tenant, Key: granted.Key}
	err := g.confirm(c.r.Context(), c)
	c.ownLimits = g.keys.Standing(c.Access).Limits
	return err
}

func (g *gateway) authorizeKey(c *call, rt route, key string) error {
	if err := g.identify(c, key); err != nil {
		return err
	}
	if err := g.confirm(c.r.Context(), c); err != nil {
		return err
	}
	if rt.openTo < tenants {
		return events.Errorf(events.CodeForbidden, "this route is the operator's; a tenant's key is not good for it")
	}
	return nil
}
