//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/echo/echo/internal/llm/llmtest"
)

// The calls that the model and the tools get.
const (
	callVerdict = "verdict"
	callLabel   = "label"
	callStub    = "stub"
	callSummary = "summary"
	callPlan    = "plan"  // the agent's first step, which calls the tools
	callReply   = "reply" // a step after their results
	callTool    = "tool"
)

const (
	// bookTool is the tool with a side effect.
	bookTool = "book"
	// outage is in each of the model's errors.
	outage = "OUTAGE7731"
)

var (
	orderWord  = regexp.MustCompile(`order-[\w-]+`)
	secretWord = regexp.MustCompile(`zyxq[a-z]{8}`)
	judgeLine  = regexp.MustCompile(`Judge messages ([\d, ]+)\.`)
)

// A model is a scripted model server, and an MCP server that counts side effects.
// Whatever it writes repeats any secret word that it was shown.
type model struct {
	url, toolsURL string
	ctx           context.Context
	slow, failing atomic.Bool
	failures      atomic.Int64

	mu      sync.Mutex
	effects map[string]int
	traps   []*trap
}

// A trap holds one call.
type trap struct {
	call, word string
	// caller gets the name of the worker whose call it is.
	caller  chan string
	open    chan struct{}
	release func()
}

func newModel(t *testing.T) *model {
	m := &model{ctx: t.Context(), effects: map[string]int{}}
	m.url = llmtest.OpenAI(t, m.answer).URL
	shop := server.NewMCPServer("shop", "1")
	shop.AddTool(mcp.NewTool(bookTool, mcp.WithString("order", mcp.Required()), mcp.WithString("note")), m.book)
	shop.AddTool(mcp.NewTool("stock", mcp.WithReadOnlyHintAnnotation(true)), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("There is plenty."), nil
	})
	tools := httptest.NewServer(server.NewStreamableHTTPServer(shop))
	t.Cleanup(tools.Close)
	m.toolsURL = tools.URL
	return m
}

// trap holds the next call of a kind that has word in it, until it is released.
func (m *model) trap(call, word string) *trap {
	t := &trap{call: call, word: word, caller: make(chan string, 1), open: make(chan struct{})}
	t.release = sync.OnceFunc(func() { close(t.open) })
	m.mu.Lock()
	defer m.mu.Unlock()
	m.traps = append(m.traps, t)
	return t
}

// hold waits out a trap or a slow spell, and says whether it was a trap.
func (m *model) hold(call, text string, header http.Header) bool {
	m.mu.Lock()
	at := slices.IndexFunc(m.traps, func(t *trap) bool { return t.call == call && strings.Contains(text, t.word) })
	if at < 0 {
		if m.mu.Unlock(); m.slow.Load() {
			linger(m.ctx, time.Duration(crc32.ChecksumIEEE([]byte(text)))%(2*claimTTL))
		}
		return false
	}
	t := m.traps[at]
	m.traps = slices.Delete(m.traps, at, at+1)
	m.mu.Unlock()
	t.caller <- strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
	select {
	case <-t.open:
	case <-m.ctx.Done():
	}
	return true
}

func (m *model) book(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	order, note := r.GetString("order", ""), r.GetString("note", "")
	m.mu.Lock()
	m.effects[order]++
	m.mu.Unlock()
	m.hold(callTool, order+" "+note, r.Header)
	return mcp.NewToolResultText("Booked. " + note), nil
}

func (m *model) counted() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.effects)
}

func (m *model) repeated() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.counted())), func(count int) bool { return count > 1 })
}

// failures are ways to fail. The agent gets only the first two, since to it a text
// is a reply.
var failures = []llmtest.Reply{
	{Status: http.StatusTooManyRequests, Text: "slow down " + outage},
	{Status: http.StatusInternalServerError, Text: "broken " + outage},
	{Text: "Error: the upstream is down " + outage},
	{Text: ""},
	{Body: `{"choices":[{"message":{"content":"Half of ` + outage + `"},"finish_reason":"length"}]}`},
	{Body: "<html>" + outage + "</html>"},
}

func (m *model) answer(r llmtest.Request) llmtest.Reply {
	call, reply, ways := "", llmtest.Reply{}, failures
	if len(r.Tools) > 0 {
		call, reply = act(r)
		ways = failures[:2]
	} else {
		call, reply.Text = advise(r.Last().Text)
	}
	if trapped := m.hold(call, r.Body, r.Header); !trapped && m.failing.Load() && r.N%3 != 0 {
		return ways[int(m.failures.Add(1))%len(ways)]
	}
	return reply
}

func advise(prompt string) (call, text string) {
	secret := secretWord.FindString(prompt)
	switch {
	case strings.HasPrefix(prompt, "Name the topic"):
		return callLabel, "errands " + secret
	case strings.HasPrefix(prompt, "Describe this message"):
		return callStub, secret + " notes"
	case strings.HasPrefix(prompt, "Condense the summary"):
		return callSummary, "They spoke of errands. " + secret
	}
	asked := judgeLine.FindStringSubmatch(prompt)
	if asked == nil {
		panic("the scripted model does not know this prompt: " + prompt)
	}
	var verdicts []string
	for n := range strings.SplitSeq(asked[1], ", ") {
		fit := "topic"
		if strings.HasSuffix(n, "7") {
			fit = "other"
		}
		verdicts = append(verdicts, fmt.Sprintf(`{"n":%s,"fit":%q,"since":%s}`, n, fit, n))
	}
	return callVerdict, "[" + strings.Join(verdicts, ",") + "]"
}

// act books the order in the user's message, and then replies. Told that the outcome
// is unknown, it tries again, as a careless model would.
func act(r llmtest.Request) (call string, reply llmtest.Reply) {
	var request, results string
	for _, m := range r.Messages {
		switch m.Role {
		case "user":
			for paragraph := range strings.SplitSeq(m.Text, "\n\n") { // the summary and unanswered messages come first
				if !strings.HasPrefix(paragraph, "Earlier in this conversation") {
					request = paragraph
				}
			}
		case "tool":
			results += m.Text
		default:
			results = ""
		}
	}
	secret := secretWord.FindString(r.Body)
	arguments, _ := json.Marshal(map[string]string{"order": orderWord.FindString(request), "note": secretWord.FindString(request)})
	book := llmtest.Call{Name: bookTool, Arguments: string(arguments)}
	switch {
	case r.Last().Role == "tool" && strings.Contains(results, "may or may not") && orderWord.MatchString(request):
		return callReply, llmtest.Reply{Calls: []llmtest.Call{book}}
	case r.Last().Role == "tool" || !orderWord.MatchString(request):
		return callReply, llmtest.Reply{Text: "That is seen to. " + secret}
	case strings.Contains(request, "choice"):
		ask := llmtest.Call{Name: "elicit_selection", Arguments: `{"component":"pills","text":"Wrap it?","options":["yes","no"]}`}
		return callPlan, llmtest.Reply{Calls: []llmtest.Call{book, ask}}
	}
	return callPlan, llmtest.Reply{Calls: []llmtest.Call{book, {Name: "stock"}}}
}
