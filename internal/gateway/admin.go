package gateway

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// mostLimitsBytes is more than a tenant's limits need.
const mostLimitsBytes = 1 << 10

// manage answers a verb about tenants with the JSON that NATS would give.
func (g *gateway) manage(verb string) func(*call) error {
	return func(c *call) error {
		request := events.Admin{Tenant: c.r.PathValue("tenant"), Key: c.r.PathValue("id")}
		if verb == events.AdminSetLimits {
			body, err := c.body(mostLimitsBytes)
			if err != nil {
				return err
			}
			if err := cmp.Or(json.Unmarshal(body, new(any)), decodeStrictly(body, &request.Limits)); err != nil {
				return events.Errorf(events.CodeInvalid, `the limits: %v; want a JSON object such as {"requests_per_second":50,"streams":100}`, err)
			}
		}
		ctx, cancel := context.WithTimeout(c.r.Context(), g.limits.request)
		defer cancel()
		answer, err := g.admin.Do(ctx, verb, request)
		if err != nil {
			return err
		}
		_ = g.keys.Refresh(ctx) // so that it holds here at once; else it does a moment later
		return g.answer(c, http.StatusOK, answer)
	}
}

// erase answers 200 once a user or a tenant is erased, and 202 if that is still going on.
func (g *gateway) erase(verb string) func(*call) error {
	return func(c *call) error {
		wait, err := parseDuration("timeout", c.params.Get("timeout"), tenancy.DefaultWait, tenancy.LongestWait)
		if err != nil {
			return err
		}
		tenant, err := c.tenant()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(c.r.Context(), g.limits.request)
		defer cancel()
		answer, err := g.admin.Do(ctx, verb, events.Admin{Tenant: tenant, User: c.r.PathValue("user"), Wait: wait.Seconds()})
		var erasure events.Erasure
		if err == nil {
			err = json.Unmarshal(answer, &erasure)
		}
		switch {
		case err != nil:
			return err
		case erasure.Erased:
			return g.answer(c, http.StatusOK, erasure)
		}
		return g.answer(c, http.StatusAccepted, erasure)
	}
}

// export answers with a user's records as a transcript. After a failure on the way it breaks the
// connection, so that a part cannot be taken for the whole.
func (g *gateway) export(c *call) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	answer := &lineAnswer{g: g, c: c}
	out := bufio.NewWriterSize(answer, 64<<10)
	err = g.readerFor(c.Tenant).Export(c.r.Context(), q, transcript.NewWriter(out).Write)
	if err == nil {
		answer.begin()
		err = out.Flush()
	}
	if err != nil && answer.begun {
		g.Log.Warn("an export broke off", zap.Error(err))
		panic(http.ErrAbortHandler)
	}
	return err
}

// readerFor reads as a tenant, or with "" as the operator, each time within the limit of a request.
func (g *gateway) readerFor(tenant string) bus.ReadFunc {
	return func(ctx context.Context, name, verb string, q events.Query) (json.RawMessage, error) {
		ctx, cancel := context.WithTimeout(ctx, g.limits.request)
		defer cancel()
		return g.Reader.ReadAs(ctx, tenant, name, verb, q)
	}
}

// A lineAnswer is JSON Lines. It sends no header before its first write.
type lineAnswer struct {
	g     *gateway
	c     *call
	begun bool
}

func (a *lineAnswer) begin() {
	a.begun = true
	a.c.w.Header().Set("Content-Type", "application/x-ndjson")
	a.g.limitWrite(a.c.w)
}

func (a *lineAnswer) Write(data []byte) (int, error) {
	a.begin()
	return a.c.w.Write(data)
}
