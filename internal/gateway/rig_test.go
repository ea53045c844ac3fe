package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

const (
	ownerToken = "the-token-of-the-owner"
	demo       = "/v1/records/demo"
	patience   = 2 * time.Minute
	openAPI    = gatewaytest.Place("openapi.yaml#")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pipeline(t *testing.T) *app.Node {
	return gatewaytest.Pipeline(t, app.Config{}, ingest.Role, topicworker.Role, archiveworker.Role)
}

// withAgent is pipeline with an agent that follows a script.
func withAgent(t *testing.T, script llmtest.Script, tools ...tool.Tool) *app.Node {
	agent := app.Agent{Tools: []string{"elicit_selection"}}
	agent.Model.Provider = app.Provider{Name: "openai", Model: "scripted", BaseURL: llmtest.OpenAI(t, script).URL}
	for _, own := range tools {
		agent.Tools = append(agent.Tools, own.Name)
	}
	return gatewaytest.Pipeline(t, app.Config{Agents: map[string]app.Agent{"default": agent}},
		ingest.Role, topicworker.Role, archiveworker.Role, agentworker.With(tools...))
}

// A caller calls one gateway with the same headers each time. It holds every
// answer to api/openapi.yaml, and every event to api/asyncapi.yaml.
type caller struct {
	t      *testing.T
	url    string
	header http.Header
	client *http.Client
	logs   *observer.ObservedLogs
	// stop stops the gateway, and waits for it.
	stop func()
}

// start serves n, and returns a caller that has the config's token.
func start(t *testing.T, n *app.Node, config gateway.Config, limits gateway.Limits) caller {
	core, logs := observer.New(zap.DebugLevel)
	config.Bus, config.Searcher, config.Log = n.Bus, search.New(nil, 1<<20), zap.New(core)
	if config.Reader == nil {
		config.Reader = n.Reader
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- gateway.ServeWithin(ctx, listener, config, limits) }()
	c := caller{t: t, url: "http://" + listener.Addr().String(), header: http.Header{}, logs: logs}
	c.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	c.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(c.stop)
	return c.as(config.Token)
}

func open(t *testing.T, n *app.Node) caller { return start(t, n, gateway.Config{}, gateway.Limits{}) }

func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	if c.header.Set(name, value); value == "" {
		c.header.Del(name)
	}
	return c
}

func (c caller) as(token string) caller {
	if token != "" {
		token = "Bearer " + token
	}
	return c.with("Authorization", token)
}

func (c caller) token(record, body string) string {
	c.t.Helper()
	return decode[struct{ Token string }](c.post("/v1/records/"+record+"/tokens", body).want(200)).Token
}

func (c caller) request(method, path string, body io.Reader) *http.Response {
	c.t.Helper()
	r := must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, body))
	if r.Header = c.header.Clone(); c.header.Get("Host") != "" {
		r.Host = c.header.Get("Host")
	}
	r.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(r)
	if err != nil {
		c.t.Fatal(err)
	}
	return response
}

type answer struct {
	t          *testing.T
	what, body string
	status     int
	header     http.Header
}

func (c caller) get(path string) answer        { c.t.Helper(); return c.do("GET", path, "") }
func (c caller) post(path, body string) answer { c.t.Helper(); return c.do("POST", path, body) }

// send sends a command to the record demo, and waits until it has settled.
func (c caller) send(command string) answer {
	c.t.Helper()
	return c.post(demo+"/commands?wait=true&timeout=2m", command)
}

// do does not read a stream of events.
func (c caller) do(method, path, body string) answer {
	c.t.Helper()
	response := c.request(method, path, strings.NewReader(body))
	defer response.Body.Close()
	a := answer{t: c.t, what: fmt.Sprintf("%s %s %.80s", method, path, body), status: response.StatusCode, header: response.Header}
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if kind == "text/event-stream" {
		return a
	}
	a.body = string(must(io.ReadAll(response.Body)))
	documented := operation(method, response.Request.URL.EscapedPath()).At("responses", strconv.Itoa(a.status))
	schema := documented.At("content", kind, "schema")
	switch {
	case a.status >= 400 && documented.Value() == nil:
		schema = openAPI.At("components", "responses", "Failure", "content", kind, "schema")
		listed := regexp.MustCompile(fmt.Sprintf("%d[^;]*`%s`", a.status, decode[events.Error](a).Code))
		if !listed.MatchString(openAPI.At("components", "responses", "Failure", "description").Strings()[0]) {
			c.t.Errorf("%s: openapi.yaml does not list %d with the code in %s", a.what, a.status, a.body)
		}
	case kind == "application/x-ndjson" && schema.Value() != nil:
		return a
	case method == "OPTIONS" || kind == "text/html" || (a.body == "" && documented.Value() != nil):
		return a
	}
	if err := schema.Validate([]byte(a.body)); err != nil {
		c.t.Errorf("%s: the answer %d %.300s is not in openapi.yaml: %v", a.what, a.status, a.body, err)
	}
	return a
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func operation(method, path string) gatewaytest.Place {
	for template := range openAPI.At("paths").Object() {
		if regexp.MustCompile("^" + pathParameter.ReplaceAllString(template, "[^/]+") + "/?$").MatchString(path) {
			path = template
		}
	}
	return openAPI.At("paths", path, strings.ToLower(method))
}

// want checks the status, and that the body has each of parts.
func (a answer) want(status int, parts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: got %d %.500s, want %d", a.what, a.status, a.body, status)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			a.t.Errorf("%s: %.2000s lacks %s", a.what, a.body, part)
		}
	}
	return a
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %v in %.300q", a.what, err, a.body)
	}
	return value
}

// A frame is one server-sent event, or one comment.
type frame struct{ id, event, data, comment string }

type stream struct {
	t     *testing.T
	lines *bufio.Reader
	io.Closer
}

func (c caller) follow(path string) stream {
	c.t.Helper()
	response := c.request("GET", path, nil)
	c.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != 200 || response.Header.Get("Content-Type") != "text/event-stream" {
		c.t.Fatalf("GET %s: %s %s", path, response.Status, must(io.ReadAll(response.Body)))
	}
	return stream{c.t, bufio.NewReader(response.Body), response.Body}
}

func (s stream) next() (f frame, err error) {
	s.t.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return f, err
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		if field := map[string]*string{"id": &f.id, "event": &f.event, "data": &f.data, "": &f.comment}[name]; line != "\n" && field != nil {
			*field = value
		} else if line == "\n" && f != (frame{}) {
			break
		}
	}
	schemas := []gatewaytest.Place{operation("GET", demo+"/events").At("responses", "200", "content", "text/event-stream", "schema")}
	if f.id != "" {
		schemas = append(schemas, gatewaytest.Event(f.event))
	}
	for _, schema := range schemas {
		if err := schema.Validate([]byte(f.data)); err != nil && f.comment == "" {
			s.t.Errorf("%.300v is not in %s: %v", f, schema, err)
		}
	}
	return f, nil
}

// until returns the events and deltas up to the first of a type.
func (s stream) until(event string) (all []frame) {
	s.t.Helper()
	for len(all) == 0 || all[len(all)-1].event != event {
		f, err := s.next()
		if err != nil {
			s.t.Fatalf("before %s: %v, after %.200v", event, err, all)
		}
		if f.comment == "" {
			all = append(all, f)
		}
	}
	return all
}

// end reads to the end of the stream, and returns the error that ended it.
func (s stream) end() error {
	_, err := io.Copy(io.Discard, s.lines)
	return err
}

func dataOf[T any](f frame) T {
	var e events.Event
	_ = json.Unmarshal([]byte(f.data), &e) // next has validated it
	return must(events.DataOf[T](e))
}

// eventually asks again until the answer has a status.
func eventually(t *testing.T, status int, ask func() answer) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for tick := time.Tick(10 * time.Millisecond); ask().status != status; <-tick {
		if time.Now().After(deadline) {
			ask().want(status)
		}
	}
}
