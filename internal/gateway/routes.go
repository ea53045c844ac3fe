package gateway

import (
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
	openTo audience
	handle func(*call) error
}

// An audience is who may call a route. Each includes those before it.
type audience int

const (
	operator audience = iota
	tenants
	// guests have a token of the path's record.
	guests
)

// contextParams shape a context.
const contextParams = "alternate tools max_tokens q"

func (g *gateway) routes() []route {
	const get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
	const record, user, tenant = "/v1/records/{record}", "/v1/users/{user}", "/v1/tenants/{tenant}"
	return []route{
		{get, "/v1/records", "cursor limit q user order tenant", tenants, g.read(events.ReadRecords)},
		{get, record, "", guests, g.read(events.ReadRecord)},
		{get, record + "/messages", "after limit", guests, g.read(events.ReadMessages)},
		{get, record + "/outline", "after limit", tenants, g.read(events.ReadOutline)},
		{get, record + "/context", "format " + contextParams + " through", guests, g.read(events.ReadContext)},
		{get, record + "/archive/{archive_id}", "", guests, g.read(events.ReadArchive)},
		{get, record + "/search", "q k", guests, g.read(events.ReadSearch)},
		{get, record + "/events", "after " + tokenParam, guests, g.stream},
		{post, record + "/commands", "wait timeout context " + contextParams, guests, g.command},
		{post, record + "/lookup", "", tenants, g.read(events.ReadLookup)},
		{post, record + "/tokens", "", tenants, g.issue},
		{get, user + "/search", "q k tenant", tenants, g.read(events.ReadUserSearch)},
		{get, user + "/export", "tenant", tenants, g.export},
		{del, user, "timeout tenant", tenants, g.erase(events.AdminEraseUser)},
		{get, "/v1/status", "", tenants, g.status},
		{post, "/mcp", "", tenants, g.mcp()},
		{get, "/v1/tenants", "", operator, g.manage(events.AdminTenants)},
		{get, tenant, "", operator, g.manage(events.AdminTenant)},
		{put, tenant + "/limits", "", operator, g.manage(events.AdminSetLimits)},
		{post, tenant + "/keys", "", operator, g.manage(events.AdminCreateKey)},
		{del, tenant + "/keys/{id}", "", operator, g.manage(events.AdminRevokeKey)},
		{del, tenant, "timeout", operator, g.erase(events.AdminEraseTenant)},
	}
}

func (g *gateway) handler() http.Handler {
	mux, byPath := http.NewServeMux(), map[string][]route{}
	for _, rt := range g.routes() {
		byPath[rt.path] = append(byPath[rt.path], rt)
	}
	for path, routes := range byPath {
		handler := g.step(func(c *call) error { return g.enter(c, routes) })
		mux.Handle(path, handler)
		mux.Handle(path+"/{$}", handler)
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

// enter checks a call to one of a path's routes: its token, rate, method, record and parameters.
// It then handles it.
func (g *gateway) enter(c *call, routes []route) error {
	rt := routes[0]
	var methods []string
	for _, other := range routes {
		methods = append(methods, other.method)
		if other.method == c.r.Method {
			rt = other
		}
	}
	if c.r.Method == http.MethodOptions && c.foreign {
		preflight(c.w, strings.Join(methods, ", "), allowedHeaders)
		return nil
	}
	if err := g.authorize(c, rt); err != nil {
		return err
	}
	var badName error
	if name := c.r.PathValue("record"); name != "" {
		c.record, badName = recordFor(c.Tenant, name)
	}
	if err := g.quotas.admit(c); err != nil {
		return err
	}
	if c.r.Method != rt.method {
		return wrongMethod(c, strings.Join(methods, ", "))
	}
	if badName != nil {
		return badName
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
		answer, err := g.readFor(c, verb, q)
		if err != nil {
			return err
		}
		return g.answer(c, http.StatusOK, answer)
	}
}

func (g *gateway) readFor(c *call, verb string, q events.Query) (any, error) {
	if c.guest != nil {
		return g.readAsGuest(c, verb, q)
	}
	return g.readerFor(c.Tenant)(c.r.Context(), c.r.PathValue("record"), verb, q)
}

func (g *gateway) status(c *call) error {
	status, err := g.statusFor(c.r.Context(), c.Tenant)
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
