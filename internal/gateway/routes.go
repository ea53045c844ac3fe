package gateway

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/echo/echo/internal/gateway/console"
	"github.com/echo/echo/pkg/events"
)

// A route is one operation of api/openapi.yaml.
type route struct {
	method, path string
	// params are the query parameters that it takes. Any other is refused.
	params string
	// guests says that the path's record's tokens are good for it.
	guests bool
	handle func(*call) error
}

func (g *gateway) routes() []route {
	const get, post, record = http.MethodGet, http.MethodPost, "/v1/records/{record}"
	return []route{
		{get, "/v1/records", "cursor limit", false, g.read(events.ReadRecords)},
		{get, record, "", true, g.read(events.ReadRecord)},
		{get, record + "/messages", "after limit", true, g.read(events.ReadMessages)},
		{get, record + "/context", "format alternate tools max_tokens q through", true, g.read(events.ReadContext)},
		{get, record + "/archive/{archive_id}", "", true, g.read(events.ReadArchive)},
		{get, record + "/search", "q k", true, g.read(events.ReadSearch)},
		{get, record + "/events", "after " + tokenParam, true, g.stream},
		{post, record + "/commands", "wait timeout", true, g.command},
		{post, record + "/lookup", "", false, g.read(events.ReadLookup)},
		{post, record + "/tokens", "", false, g.issue},
		{get, "/v1/status", "", false, g.status},
		{post, "/mcp", "", false, g.mcp()},
	}
}

func (g *gateway) handler() http.Handler {
	mux := http.NewServeMux()
	for _, rt := range g.routes() {
		handler := g.step(func(c *call) error { return g.enter(c, rt) })
		mux.Handle(rt.path, handler)
		mux.Handle(rt.path+"/{$}", handler)
	}
	page := console.Handler()
	mux.Handle("/", g.step(func(c *call) error {
		files := &quietFailure{ResponseWriter: c.w}
		g.limitWrite(c.w)
		page.ServeHTTP(files, c.r)
		switch files.status {
		case http.StatusNotFound:
			return events.Errorf(events.CodeNotFound, "there is no route %.140q; records are under /v1/records", c.r.URL.Path)
		case http.StatusMethodNotAllowed:
			return wrongMethod(c, http.MethodGet)
		}
		return nil
	}))
	return mux
}

// step is what every request goes through.
func (g *gateway) step(handle func(*call) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, r: r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		err := g.checkSite(c)
		if err == nil {
			err = handle(c)
		}
		if err != nil {
			g.fail(c, err)
		}
	})
}

// enter checks a call's method, token, record and parameters, and handles it.
func (g *gateway) enter(c *call, rt route) error {
	if c.r.Method == http.MethodOptions && c.foreign {
		preflight(c.w, rt.method, allowedHeaders)
		return nil
	}
	c.record = c.r.PathValue("record")
	if err := g.authorize(c, rt); err != nil {
		return err
	}
	if c.r.Method != rt.method {
		return wrongMethod(c, rt.method)
	}
	if c.record != "" {
		if err := events.CheckID("record", c.record); err != nil {
			return err
		}
	}
	if err := c.parseParams(strings.Fields(rt.params)); err != nil {
		return err
	}
	return rt.handle(c)
}

func wrongMethod(c *call, allowed string) error {
	c.w.Header().Set("Allow", allowed)
	return &statusError{http.StatusMethodNotAllowed, events.Errorf(events.CodeInvalid, "method %.20q: this route takes %s", c.r.Method, allowed)}
}

// read answers a verb with the JSON that NATS would give.
func (g *gateway) read(verb string) func(*call) error {
	return func(c *call) error {
		q, err := c.query()
		if err == nil && verb == events.ReadLookup {
			q.Call, err = c.body(events.MaxCommandBytes)
		}
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(c.r.Context(), g.limits.request)
		defer cancel()
		var answer any
		if c.guest != nil {
			answer, err = g.readAsGuest(ctx, c.record, verb, q)
		} else {
			answer, err = g.Reader.Read(ctx, c.record, verb, q)
		}
		if err != nil {
			return err
		}
		return g.answer(c, http.StatusOK, answer)
	}
}

func (g *gateway) status(c *call) error {
	status, err := g.Bus.Status(c.r.Context())
	if err != nil {
		return err
	}
	return g.answer(c, http.StatusOK, status)
}

// quietFailure holds back a plain-text 404 or 405, for one in Echo's shape.
type quietFailure struct {
	http.ResponseWriter
	status int
}

func (q *quietFailure) WriteHeader(status int) {
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		q.status = status
	} else {
		q.ResponseWriter.WriteHeader(status)
	}
}

func (q *quietFailure) Write(data []byte) (int, error) {
	if q.status != 0 {
		return len(data), nil
	}
	return q.ResponseWriter.Write(data)
}
