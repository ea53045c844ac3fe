package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

func TestOpenAPIHasTheServersRoutesAndNoOthers(t *testing.T) {
	served, described := map[string][]string{}, map[string][]string{}
	for _, rt := range gateway.Routes() {
		facts := rt.Params
		facts = append(facts, pathParameter.FindAllString(rt.Path, -1)...)
		if rt.Guests {
			facts = append(facts, "(record token)")
		}
		if rt.Tenants {
			facts = append(facts, "(tenant's key)")
		}
		served[strings.ToLower(rt.Method)+" "+rt.Path] = slices.Sorted(slices.Values(facts))
	}
	for path := range openAPI.At("paths").Object() {
		if strings.HasPrefix(path, "/proxy/") {
			continue // its routes are the upstream's
		}
		for method := range openAPI.At("paths", path).Object() {
			var facts []string
			for _, p := range openAPI.At("paths", path, method, "parameters").Items() {
				if form := map[any]string{"query": "%s", "path": "{%s}"}[p.Object()["in"]]; form != "" {
					facts = append(facts, fmt.Sprintf(form, p.Object()["name"]))
				}
			}
			if strings.Contains(fmt.Sprint(openAPI.At("paths", path, method, "security").Value()), "recordToken") {
				facts = append(facts, "(record token)")
			}
			if security := openAPI.At("paths", path, method, "security").Value(); security == nil || strings.Contains(fmt.Sprint(security), "tenantKey") {
				facts = append(facts, "(tenant's key)")
			}
			described[method+" "+path] = slices.Sorted(slices.Values(facts))
		}
	}
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("-server +openapi.yaml:\n%s", diff)
	}
}

// example returns a path and a body with which a route succeeds, once the record
// demo has the message m1.
func example(rt gateway.Route) (path, body string) {
	path = strings.NewReplacer("{record}", "demo", "{archive_id}", "m1", "{user}", "ann", "{tenant}", "acme").Replace(rt.Path) + "?"
	if rt.Method == "DELETE" && !rt.Tenants {
		path = strings.Replace(path, "acme", "gone", 1)
	}
	if strings.HasSuffix(rt.Path, "/search") {
		path += "q=sky"
	}
	if given := operation(rt.Method, rt.Path).At("requestBody", "content", "application/json", "example").Value(); given != nil {
		body = string(must(events.Marshal(given)))
	}
	return path, body
}

func TestParametersKeepTheBoundsInOpenAPI(t *testing.T) {
	t.Parallel()
	c := open(t, pipeline(t))
	c.send(`{"id":"m1","text":"The sky is blue."}`).want(200)
	for _, rt := range gateway.Routes() {
		path, body := example(rt)
		c.do(rt.Method, path+"&limt=1", body).want(400, `"unknown_field"`, "limt")
		for _, p := range operation(rt.Method, rt.Path).At("parameters").Items() {
			try := func(value any) answer {
				name, query := p.Object()["name"], path
				if strings.HasSuffix(rt.Path, "/commands") && name != "context" && name != "wait" {
					query += "context=echo" // which the context's parameters need
				}
				return c.do(rt.Method, fmt.Sprint(query, "&", name, "=", value), body)
			}
			schema := p.At("schema").Object()
			if p.Object()["in"] != "query" {
				continue
			}
			if most, ok := schema["maximum"].(int); ok {
				try(most).want(200)
				try(most + 1).want(400)
			}
			if schema["type"] == "integer" {
				try(-1).want(400, p.Object()["name"].(string))
				try("99999999999999999999").want(400)
			}
			if schema["type"] != "string" || schema["enum"] != nil || schema["pattern"] != nil {
				try("no.such").want(400, p.Object()["name"].(string))
			}
			for _, value := range p.At("schema", "enum").Strings() {
				try(value).want(200)
			}
			if preset, ok := schema["default"]; ok && try(preset).status >= 300 {
				t.Errorf("%s refuses its default", p)
			}
		}
	}
}

func TestReadsAreThoseOfNATS(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := open(t, n)
	long := strings.Repeat("The sky scatters <blue> light & more. ", 60)
	c.send(`{"type":"configure","options":{"topic":"none","keep_recent":0}}`).want(200)
	c.send(`{"type":"batch","messages":[{"role":"system","text":"Be brief."},{"id":"long","text":"` + long + `"},{"id":"sun","text":"The sun is yellow."}]}`).want(200)
	c.post("/v1/records/other/commands?wait=1", `{"text":"Hello"}`).want(200)
	archive := decode[events.Stored](c.get(demo + "/archive/long").want(200)).ArchiveID

	for _, read := range []struct {
		path, verb string
		q          events.Query
		has        string
	}{
		{"/v1/records/?limit=1", "records", events.Query{Limit: 1}, `"next":"demo"`},
		{"/v1/records?cursor=demo", "records", events.Query{Cursor: "demo"}, `[{"record":"other"`},
		{demo, "record", events.Query{}, `"settled":3`},
		{demo + "/messages?after=1&limit=1", "messages", events.Query{After: 1, Limit: 1}, `"next":2`},
		{demo + "/context?format=&max_tokens=&q=&through=", "context", events.Query{}, "(Archived " + archive + ")"},
		{demo + "/context?format=anthropic&through=sun", "context", events.Query{Format: "anthropic"}, `"system":"Be brief."`},
		{demo + "/context?format=responses&alternate=true", "context", events.Query{Format: "responses", Alternate: true}, `)\n\nThe sun is yellow."}]`},
		{demo + "/context?format=gemini&max_tokens=25", "context", events.Query{Format: "gemini", MaxTokens: 25}, `"contents":[{"role":"user","parts":[{"text":"The sun`},
		{demo + "/context?q=scatter", "context", events.Query{Q: "scatter"}, `"kind":"found"`},
		{demo + "/archive/" + archive, "archive", events.Query{ArchiveID: archive}, long},
		{demo + "/search?q=yellow+sun&k=1", "search", events.Query{Q: "yellow sun", K: 1}, `[{"id":"sun"`},
	} {
		got := c.get(read.path).want(200, read.has)
		if want := string(must(n.Bus.Ask(t.Context(), "demo", read.verb, read.q))); got.body != want+"\n" {
			t.Errorf("%s:\n%s\nNATS gives\n%s", read.path, got.body, want)
		}
	}
}

func TestEveryFailureHasOneShape(t *testing.T) {
	t.Parallel()
	c := open(t, pipeline(t))
	c.send(`{"id":"m1","text":"The sky is blue."}`).want(200)
	const commands = demo + "/commands"
	for _, f := range []struct {
		method, path, body string
		status             int
		has                string
	}{
		{"GET", "/v2/records", "", 404, "no route"},
		{"POST", demo + "/nothing", "", 404, "no route"},
		{"GET", "/v1/records/absent", "", 404, "no record absent"},
		{"GET", demo + "/archive/absent", "", 404, "no archive"},
		{"POST", "/", "", 405, "takes GET"},
		{"DELETE", demo, "", 405, "takes GET"},
		{"GET", commands, "", 405, "takes POST"},
		{"GET", "/mcp", "", 405, "takes POST"},
		{"GET", "/v1/records/john.doe/events", "", 400, "john.doe"},
		{"GET", "/v1/records/*/events", "", 400, "1 to 128"},
		{"POST", "/v1/records/a%20b%0D%0A/commands", `{"text":"x"}`, 400, "1 to 128"},
		{"GET", demo + "/search", "", 400, "needs q"},
		{"GET", demo + "/search?q=a&q=b", "", 400, "more than once"},
		{"GET", demo + "/search?q=100%", "", 400, "percent-encode"},
		{"GET", demo + "/context?max_tokens=1", "", 422, "over_budget"},
		{"POST", commands, "", 400, "bad_json"},
		{"POST", commands, `{"txt":"x"}`, 400, "unknown_field"},
		{"POST", commands, `{"type":"configure","options":{"topic":"SATE"}}`, 400, "SATE<n>"},
		{"POST", commands, `{"text":"` + strings.Repeat("x", 600<<10) + `"}`, 413, "512 KiB"},
		{"POST", commands + "?timeout=1h", `{"text":"x"}`, 400, "up to 5m"},
		{"POST", commands + "?timeout=NaN", `{"text":"x"}`, 400, "timeout"},
		{"POST", commands + "?wait=true", `{"id":"m1","text":"Other words."}`, 409, "id_conflict"},
		{"POST", commands + "?wait=true", `{"type":"pin","message":"m9"}`, 404, "m9"},
		{"POST", commands + "?wait=true", `{"format":"openai","raw":{"role":"robot"}}`, 400, "robot"},
		{"POST", demo + "/tokens", `{"ttl":"25h"}`, 400, "up to 24h"},
		{"POST", demo + "/tokens", `{"ttl":0}`, 400, "above 0"},
		{"POST", demo + "/tokens", `{"scope":"all"}`, 400, "tool_context"},
		{"POST", demo + "/tokens", `{"tool_context":{"a":"` + strings.Repeat("x", 5000) + `"}}`, 413, "4 KiB"},
	} {
		if a := c.do(f.method, f.path, f.body).want(f.status, f.has); f.status == 405 && a.header.Get("Allow") == "" {
			t.Errorf("%s has no Allow", a.what)
		}
	}
	c.get(demo).want(200, `"messages":1`)
	c.get("/").want(200, "<")
}

func TestCommandAnswersAtOnceOrWhenSettled(t *testing.T) {
	t.Parallel()
	c := open(t, pipeline(t))
	type receipt struct {
		Settled bool
		Request string
		Events  []events.Event
	}
	sent := decode[receipt](c.post(demo+"/commands", "\uFEFF{\"id\":\"m1\",\"text\":\"The sky is blue.\"}\r\n").want(202))
	if first := c.follow(demo + "/events").until(events.MessageAccepted)[0]; sent.Settled || !strings.Contains(first.data, `"request":"`+sent.Request+`"`) {
		t.Errorf("the receipt %+v, and then %v", sent, first)
	}
	done := decode[receipt](c.send(`{"text":"The sun is yellow."}`).want(200, events.MessageIncluded))
	if first, last := done.Events[0], done.Events[len(done.Events)-1]; !done.Settled || first.Request != done.Request || last.Type != events.RecordSettled {
		t.Errorf("got %+v", done)
	}
	c.send(`{"id":"m1","text":"The sky is blue."}`).want(200, events.MessageDuplicate)
	c.send(`{"type":"delete"}`).want(200, events.RecordDeleted)
	c.get(demo).want(404)
}

func TestWaitEndsIn202WhileAWorkerIsDown(t *testing.T) {
	t.Parallel()
	c := open(t, gatewaytest.Pipeline(t, app.Config{}, ingest.Role))
	c.post(demo+"/commands?wait=true&timeout=2", `{"id":"m1","text":"The sky is blue."}`).want(202, `"settled":false`)
	c.get(demo+"/context?through=m1").want(200, "The sky is blue.")
	c.get("/v1/status").want(200, `"topic-worker","archive-worker","agent-worker"]`)
}

func TestTraceparentReachesTheCommand(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	sub := must(n.Bus.Conn.SubscribeSync(n.Bus.In("demo")))
	const trace = "00-0af7651916cd43dd8448eb211c80319c-"
	open(t, n).with("traceparent", trace+"b7ad6b7169203331-01").send(`{"text":"Hello"}`).want(200)
	if got := must(sub.NextMsg(patience)).Header.Get("traceparent"); !strings.HasPrefix(got, trace) {
		t.Errorf("the command has the traceparent %q", got)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

// raw sends the start of a request, and returns all that the gateway answers.
func (c caller) raw(request string) string {
	conn := must(net.Dial("tcp", strings.TrimPrefix(c.url, "http://")))
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	must(io.WriteString(conn, request))
	return string(must(io.ReadAll(conn)))
}

func TestLargeAndSlowRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := open(t, n)
	const head = "POST " + demo + "/commands HTTP/1.1\r\nHost: localhost\r\n"
	if got := c.raw(head + "Content-Length: 9000000000\r\n\r\n"); !strings.Contains(got, " 413 ") {
		t.Errorf("a body that is announced as too large: %q", got)
	}
	response := c.request("POST", demo+"/commands", io.LimitReader(endless{}, events.MaxCommandBytes+1))
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a body of no stated length: %s", response.Status)
	}

	hasty := start(t, n, gateway.Config{}, gateway.Limits{Request: 1500 * time.Millisecond})
	s := hasty.follow(demo + "/events")
	if got := hasty.raw(head); strings.Contains(got, " 2") {
		t.Errorf("headers that never end: %q", got)
	}
	if got := hasty.raw(head + "Content-Length: 20\r\n\r\n{"); !strings.Contains(got, " 408 ") || !strings.Contains(got, `"code":"timeout"`) {
		t.Errorf("a body that never ends: %q", got)
	}
	c.send(`{"text":"A stream outlives that limit."}`).want(200)
	s.until(events.MessageAccepted)
}

// gate is a store whose reads wait for their outcome.
type gate struct {
	store.Store
	entered chan struct{}
	outcome chan error
}

func newGate(n *app.Node) (gate, *reads.Reader) {
	g := gate{n.Store, make(chan struct{}, 100), make(chan error, 100)}
	return g, &reads.Reader{Store: g, Finder: n.Reader.Finder}
}

func (g gate) Fields(ctx context.Context, record string, keys []string) ([][]byte, error) {
	g.entered <- struct{}{}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-g.outcome:
		if err != nil {
			return nil, err
		}
	}
	return g.Store.Fields(ctx, record, keys)
}

func TestOutagesAre503AndTellGuestsNothing(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	db, reader := newGate(n)
	for range cap(db.outcome) {
		db.outcome <- errors.New("dial redis.internal: refused")
	}
	b := must(n.Config.OpenBus(t.Context(), n.Log, "lost"))
	b.Conn.Close()
	c := start(t, &app.Node{Bus: b}, gateway.Config{Reader: reader, Token: ownerToken}, gateway.Limits{})
	c.get(demo+"/search?q=private").want(503, "redis.internal")
	c.send(`{"text":"Hello"}`).want(503, "NATS")
	c.post(demo+"/commands", `{"text":"Hello"}`).want(503)
	token := c.token("demo", "")
	if got := c.as(token).get(demo).want(503).body; strings.Contains(got, "redis") {
		t.Errorf("a guest is told %s", got)
	}
	if err := c.as("").follow(demo + "/events?access_token=" + token).end(); err != nil {
		t.Errorf("a stream should end cleanly, so that EventSource comes back: %v", err)
	}
	logged := fmt.Sprint(c.logs.All())
	if !strings.Contains(logged, "redis.internal") || strings.Contains(logged, token) || strings.Contains(logged, ownerToken) || strings.Contains(logged, "private") {
		t.Errorf("the log has %s", logged)
	}
}

func TestStopEndsStreamsAndLetsRequestsFinish(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	open(t, n).send(`{"text":"Hello"}`).want(200)
	for grace, status := range map[time.Duration]int{patience: 200, time.Millisecond: 503} {
		db, reader := newGate(n)
		c := start(t, n, gateway.Config{Reader: reader, Grace: grace}, gateway.Limits{})
		db.outcome <- nil
		s := c.follow("/v1/records/absent/events")
		<-db.entered
		answered := make(chan answer)
		go func() { answered <- c.get(demo) }()
		<-db.entered
		go c.stop()
		if err := s.end(); err != nil {
			t.Errorf("the stream ended with %v", err)
		}
		if status == 200 {
			close(db.outcome)
		}
		(<-answered).want(status)
		c.stop()
	}
}
