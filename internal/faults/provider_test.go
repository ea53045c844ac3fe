//go:build unix

package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/pkg/events"
)

// cueHeader tells the provider which request of a client's a call belongs to.
const cueHeader = "X-Cue"

// A provider is the upstream of the gateways. It speaks Chat Completions, and says what it is cued to.
type provider struct {
	url  string
	cues sync.Map
}

// A cue is the reply to one request, and takes down what the provider got for it.
type cue struct {
	reply events.Message
	// recalls has the model first open a stub, if it sees one and has the tool.
	recalls bool

	mu   sync.Mutex
	seen check.Exchange
}

func newProvider(t *testing.T) *provider {
	p := &provider{}
	server := httptest.NewServer(http.HandlerFunc(p.answer))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) answer(w http.ResponseWriter, r *http.Request) {
	name := r.Header.Get(cueHeader)
	c, known := p.cues.Load(name)
	body, err := io.ReadAll(r.Body)
	if !known || err != nil {
		http.Error(w, "no cue, or no body", http.StatusBadRequest)
		return
	}
	reply := c.(*cue).take(name, string(body))
	message, finish := toOpenAI(reply), "stop"
	if len(reply.ToolCalls) > 0 {
		finish = "tool_calls"
	}
	if !gjson.GetBytes(body, "stream").Bool() {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, jsonOf(object{"id": name, "choices": []object{{"index": 0, "message": message, "finish_reason": finish}}}))
		return
	}
	for i := range message.ToolCalls {
		message.ToolCalls[i].Index = &i
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, choice := range []object{{"index": 0, "delta": message}, {"index": 0, "delta": object{}, "finish_reason": finish}} {
		fmt.Fprintf(w, "data: %s\n\n", jsonOf(object{"id": name, "choices": []object{choice}}))
		_ = http.NewResponseController(w).Flush() // the client sees a failure
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

var stubMark = regexp.MustCompile(`\(Archived (\w+)\)`)

// take notes a body, and returns the reply to it.
func (c *cue) take(name, body string) events.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen.Upstream = append(c.seen.Upstream, check.Markers(body)...)
	if err := providertest.Check(events.FormatOpenAI, []byte(body)); err != nil {
		c.seen.Invalid = err.Error()
	}
	stub := stubMark.FindStringSubmatch(body)
	c.seen.Compacted = c.seen.Compacted || stub != nil || strings.Contains(body, "Summary of the earlier conversation")
	hasTool := gjson.Get(body, `tools.#(function.name=="`+events.ToolRecall+`")`).Exists()
	if !c.recalls || c.seen.Recalled || stub == nil || !hasTool {
		return c.reply
	}
	c.seen.Recalled = true
	call := events.ToolCall{ID: "recall_" + name, Name: events.ToolRecall, Arguments: []byte(jsonOf(object{"archive_id": stub[1]}))}
	return events.Message{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{call}}
}

type object = map[string]any

func jsonOf(value any) string {
	data, _ := json.Marshal(value) // strings, numbers and lists of them
	return string(data)
}

type openAIMessage struct {
	Role       string       `json:"role"`
	Content    string       `json:"content,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
	ToolCalls  []openAICall `json:"tool_calls,omitempty"`
}

type openAICall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func toOpenAI(m events.Message) openAIMessage {
	out := openAIMessage{Role: m.Role, Content: m.Text, ToolCallID: m.ToolCallID}
	for _, call := range m.ToolCalls {
		c := openAICall{ID: call.ID, Type: "function"}
		c.Function.Name, c.Function.Arguments = call.Name, string(call.Arguments)
		out.ToolCalls = append(out.ToolCalls, c)
	}
	return out
}

// readReply puts an answer together as a client does. Each call comes whole, as the provider sends it.
func readReply(body string, streamed bool) (reply events.Message, _ error) {
	parts := []gjson.Result{gjson.Get(body, "choices.0.message")}
	if streamed {
		if !strings.HasSuffix(body, "data: [DONE]\n\n") {
			return reply, fmt.Errorf("the stream has no end: %s", body)
		}
		parts = nil
		for line := range strings.Lines(body) {
			parts = append(parts, gjson.Get(strings.TrimPrefix(line, "data: "), "choices.0.delta"))
		}
	}
	reply.Role = events.RoleAssistant
	for _, part := range parts {
		reply.Text += part.Get("content").Str
		for _, call := range part.Get("tool_calls").Array() {
			reply.ToolCalls = append(reply.ToolCalls, events.ToolCall{
				ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: []byte(call.Get("function.arguments").Str),
			})
		}
	}
	return reply, nil
}
