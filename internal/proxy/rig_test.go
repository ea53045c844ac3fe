package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/pkg/events"
)

const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s, -want +got:\n%s", what, diff)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick, deadline := time.NewTicker(2*time.Millisecond), time.After(patience)
	defer tick.Stop()
	for !holds() {
		select {
		case <-tick.C:
		case <-deadline:
			t.Fatalf("it never came to hold that %s", what)
		}
	}
}

// A rig is a pipeline, two replicas of the proxy that take turns, and a scripted provider.
type rig struct {
	t        *testing.T
	api      api
	node     *app.Node
	provider *llmtest.Server
	replicas []string
	turn     atomic.Int64

	mu sync.Mutex
	// next are the provider's next replies. Without any it says something new.
	next []llmtest.Script
}

// newRig has the upstream's records start with this budget. Each of changes may alter a replica.
func newRig(t *testing.T, a api, budget int, changes ...func(*proxy.Config)) *rig {
	t.Parallel()
	r := &rig{t: t, api: a, node: gatewaytest.Pipeline(t, app.Config{}, ingest.Role, topicworker.Role, archiveworker.Role)}
	r.provider = llmtest.Start(t, a.provider, r.answer)
	target := &upstream.Upstream{Name: "test", URL: must(url.Parse(r.provider.URL)), Options: events.Options{MaxTokens: &budget}}
	for range 2 {
		config := proxy.Config{Leads: r.node.Store, Records: r.node.Reader, Bus: r.node.Bus, Log: zap.NewNop()}
		for _, change := range changes {
			change(&config)
		}
		p, listener := proxy.New(t.Context(), config), must(net.Listen("tcp", "127.0.0.1:0"))
		door := gateway.Config{
			Reader: r.node.Reader, Bus: r.node.Bus, Log: zap.NewNop(), Upstreams: map[string]*upstream.Upstream{"test": target}, Proxy: p.Serve,
		}
		server, stopped := must(gateway.Start(t.Context(), listener, door)), make(chan error, 1)
		go func() { stopped <- server.Serve(t.Context(), door, func() {}) }()
		t.Cleanup(func() {
			<-stopped
			p.Close(0)
		})
		r.replicas = append(r.replicas, "http://"+listener.Addr().String()+"/proxy/test")
	}
	return r
}

func (r *rig) answer(req llmtest.Request) llmtest.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.next) == 0 {
		return llmtest.Reply{Text: fmt.Sprintf("Reply %d.", req.N)}
	}
	script := r.next[0]
	r.next = r.next[1:]
	return script(req)
}

func (r *rig) script(scripts ...llmtest.Script) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next = append(r.next, scripts...)
}

func (r *rig) replies(replies ...llmtest.Reply) {
	for _, reply := range replies {
		r.script(func(llmtest.Request) llmtest.Reply { return reply })
	}
}

// sent returns the latest request that the provider got.
func (r *rig) sent() llmtest.Request {
	requests := r.provider.Requests()
	return requests[len(requests)-1]
}

func (r *rig) records() (ids []string) {
	for _, record := range must(r.node.Reader.Records(r.t.Context(), events.Query{})).Records {
		ids = append(ids, record.Record)
	}
	return ids
}

func (r *rig) do(record string, command events.Command) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	if _, err := r.node.Bus.Do(ctx, record, must(events.Marshal(command))); err != nil {
		r.t.Fatal(err)
	}
}

// stored returns a record's messages, apart from the rewound ones.
func (r *rig) stored(record string) (live, rewound []events.Stored) {
	for q := (events.Query{}); ; {
		page, _ := r.node.Reader.Messages(r.t.Context(), record, q) // it may not be there yet
		for _, m := range page.Messages {
			if m.Status == events.StatusRewound {
				rewound = append(rewound, m)
			} else {
				live = append(live, m)
			}
		}
		if q.After = page.Next; page.Next == 0 {
			return live, rewound
		}
	}
}

func textsOf(messages []events.Stored) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return texts
}

// A chat is a client that sends its whole history.
type chat struct {
	*rig
	header http.Header
	system string
	tools  bool
	// history has the JSON of its messages, and texts their texts.
	history [][]string
	texts   []string
	// These are of the latest answer.
	record, tokens, body string
	calls                []call
}

func (r *rig) chat() *chat {
	return &chat{rig: r, header: http.Header{"Authorization": {"Bearer the-key"}, "Anthropic-Version": {"2023-06-01"}}, system: "Be brief.", tools: true}
}

// fork returns a client that has the first so many messages.
func (c *chat) fork(keep int) *chat {
	other := *c
	other.header, other.history, other.texts = c.header.Clone(), slices.Clone(c.history[:keep]), slices.Clone(c.texts[:keep])
	return &other
}

func (c *chat) add(text string, items ...string) *chat {
	c.history, c.texts = append(c.history, items), append(c.texts, text)
	return c
}

func (c *chat) user(text string) *chat { return c.add(text, c.api.user(rawjson.Quote(text))) }

func (c *chat) result(text string) *chat {
	return c.add(text, c.api.result(c.calls[0], rawjson.Quote(text)))
}

func (c *chat) request() string {
	return c.api.body(rawjson.Quote(c.system), c.tools, slices.Concat(c.history...))
}

func (c *chat) open(ctx context.Context, body string) (*http.Response, error) {
	replica := c.replicas[c.turn.Add(1)%2]
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, replica+c.api.path, strings.NewReader(body)))
	request.Header = c.header.Clone()
	request.Close = true
	return http.DefaultClient.Do(request)
}

// post sends a body, and returns the status.
func (c *chat) post(body string) int {
	c.t.Helper()
	response, err := c.open(c.t.Context(), body)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	c.record, c.tokens, c.body = response.Header.Get("Echo-Record"), response.Header.Get("Echo-Tokens"), string(must(io.ReadAll(response.Body)))
	return response.StatusCode
}

// ask sends the history, and adds the reply to it.
func (c *chat) ask() *chat {
	c.t.Helper()
	if status := c.post(c.request()); status != http.StatusOK {
		c.t.Fatalf("status %d: %s", status, c.body)
	}
	if strings.Contains(c.body, events.ToolRecall) {
		c.t.Fatalf("the client has seen the proxy's tool: %s", c.body)
	}
	var text string
	var items []string
	text, items, c.calls = c.api.reply(gjson.Parse(c.body))
	return c.add(text, items...)
}

func (c *chat) say(text string) *chat {
	c.t.Helper()
	return c.user(text).ask()
}

// settle waits until the record has the client's history, and nothing else, and has settled.
func (c *chat) settle() *chat {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("record %s has %.200q", c.record, c.texts), func() bool {
		live, _ := c.stored(c.record)
		record, _ := c.node.Reader.Record(c.t.Context(), c.record)
		alike := func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
		return slices.EqualFunc(textsOf(live), c.texts, alike) && record.Settled == record.Messages
	})
	return c
}

func (c *chat) rewound() []string {
	_, rewound := c.stored(c.record)
	return textsOf(rewound)
}

func (c *chat) usage(requests int) (usage events.ProxyUsage) {
	c.t.Helper()
	eventually(c.t, "the record has its usage", func() bool {
		record, _ := c.node.Reader.Record(c.t.Context(), c.record)
		if record.Usage.Proxy != nil {
			usage = *record.Usage.Proxy
		}
		return usage.Requests == requests
	})
	return usage
}

var readCall = llmtest.Call{Name: "read"}

// file is a result of about 500 tokens, whose middle no stub keeps.
func file(n int) string {
	var lines []string
	for line := range 30 {
		lines = append(lines, fmt.Sprintf("the %s shelf of room %d holds some plain old boxes and jars", strings.Repeat("very ", line%7), n))
	}
	lines[15] = middleOf(n)
	return strings.Join(lines, "\n")
}

func middleOf(n int) string {
	return fmt.Sprintf("and in the middle of it there lie %d quiet pebbles", n)
}

// work has the model read so many files, with this reasoning, and leaves it waiting for the last.
func (c *chat) work(steps int, reasoning string) *chat {
	c.t.Helper()
	for range steps {
		if len(c.calls) == 0 {
			c.user("Look through the rooms.")
		} else {
			c.result(file(len(c.history) / 2))
		}
		call := readCall
		call.Arguments = fmt.Sprintf(`{"room":%d}`, len(c.history)/2+1)
		c.replies(llmtest.Reply{Calls: []llmtest.Call{call}, Reasoning: reasoning})
		c.ask().settle()
	}
	return c
}

var archiveMark = regexp.MustCompile(`\(Archived (\w+)\)`)

// recall returns a call for the latest stub of a result, and notes the room that it is of.
func recall(req llmtest.Request, room *int) llmtest.Call {
	for i, m := range slices.Backward(req.Messages) {
		if mark := archiveMark.FindStringSubmatch(m.Text); mark != nil && m.Role == "tool" && m.Name != events.ToolRecall {
			*room = int(gjson.Get(req.Messages[i-1].Calls[0].Arguments, "room").Int())
			return llmtest.Call{Name: events.ToolRecall, Arguments: `{"archive_id":"` + mark[1] + `"}`}
		}
	}
	return llmtest.Call{Name: events.ToolRecall, Arguments: `{"archive_id":"none"}`}
}

func extends(later, earlier llmtest.Request) bool {
	return len(later.Messages) >= len(earlier.Messages) && cmp.Equal(later.Messages[:len(earlier.Messages)], earlier.Messages)
}

func compacted(req llmtest.Request) bool { return archiveMark.MatchString(req.Body) }
