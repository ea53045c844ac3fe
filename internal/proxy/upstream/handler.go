package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/pkg/events"
)

const defaultPatience = 30 * time.Second

// A Handler serves /proxy/<upstream>/<path>. Who may call it is for the gateway to check.
type Handler struct {
	Upstreams map[string]*Upstream
	// Proxy answers a Call before it returns. If it is nil, every Call is passed.
	Proxy func(*Call)
	// Tenant is the caller's, and "" for the operator.
	Tenant string
	Log    *zap.Logger
	// Patience is how long a client may send nothing of its body, or take nothing of the
	// answer; 30 s by default. Nothing bounds the whole, nor the wait for the upstream.
	Patience time.Duration
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &Call{Request: r, Tenant: h.Tenant, Format: formatOf(r), w: w, control: http.NewResponseController(w), log: cmp.Or(h.Log, zap.NewNop())}
	c.patience = cmp.Or(h.Patience, defaultPatience)
	c.upload = newUpload(r, c.control, c.patience)
	defer func() { _ = c.upload.stop() }() // the transport may still be reading
	h.route(c)
	c.finish()
}

func (h *Handler) route(c *Call) {
	r := c.Request
	name, rest := splitPath(r)
	c.Upstream = h.Upstreams[name]
	if c.Upstream == nil {
		known := strings.Join(slices.Sorted(maps.Keys(h.Upstreams)), ", ")
		c.refuse(http.StatusNotFound, fmt.Sprintf("there is no upstream %.64q; the gateway has %s, and --upstream name=URL adds one", name, cmp.Or(known, "none")))
		return
	}
	var safe bool
	c.target, safe = c.Upstream.target(rest, r.URL)
	wantsWebSocket := strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
	switch {
	case !safe:
		c.refuse(http.StatusBadRequest, `the path could lead out of the upstream's URL; want none of ".", "..", "\", "%25" or a leading "//" in it`)
	case r.Method == http.MethodConnect:
		c.refuse(http.StatusBadRequest, "the proxy makes no tunnel; use it as the client's base URL")
	case wantsWebSocket && c.Format == events.FormatResponses:
		c.refuse(http.StatusUpgradeRequired, "the proxy takes no WebSocket; use POST")
	case r.ContentLength > MaxBodyBytes:
		c.refuseBody(errTooLarge)
	case r.Method == http.MethodPost && c.Format != "":
		h.converse(c)
	default:
		c.stream()
	}
}

// converse reads a conversation's request, and hands it to Proxy.
func (h *Handler) converse(c *Call) {
	if err := c.readEchoHeaders(); err != nil {
		c.refuse(http.StatusBadRequest, err.Error())
		return
	}
	var err error
	if c.raw, err = readAll(c.upload, c.Request.ContentLength); err != nil {
		c.refuseBody(err)
		return
	}
	c.Body, err = decode(c.raw, encodingOf(c.Request.Header))
	switch {
	case errors.Is(err, errTooLarge):
		c.refuseBody(err)
	case err != nil || h.Proxy == nil:
		c.Pass()
	default:
		h.Proxy(c)
	}
}

func (c *Call) refuseBody(err error) {
	switch {
	case errors.Is(err, errTooLarge):
		c.refuse(http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.refuse(http.StatusRequestTimeout, fmt.Sprintf("nothing of the request's body arrived for %v", c.patience))
	default:
		c.refuse(http.StatusBadRequest, "the request's body cannot be read: "+causeOf(err, c.Request))
	}
}
