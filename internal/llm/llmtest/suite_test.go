package llmtest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
	anthropicsynapse "github.com/echo/echo/pkg/synapse/anthropic"
	geminisynapse "github.com/echo/echo/pkg/synapse/gemini"
	openaisynapse "github.com/echo/echo/pkg/synapse/openai"
	responsessynapse "github.com/echo/echo/pkg/synapse/responses"
)

const key = "sk-very-secret"

// clients are one provider's model and Synapse, on one scripted server.
type clients struct {
	*llmtest.Server
	model   llm.Model
	synapse llm.Synapse
}

type provider func(*testing.T, llmtest.Script) clients

// newSynapse returns the client that a user of the library would.
func newSynapse(t *testing.T, name, url string) (llm.Synapse, error) {
	switch name {
	case "openai":
		return openaisynapse.New(openaisynapse.Config{APIKey: key, Model: "m1", BaseURL: url})
	case "openai-responses":
		return responsessynapse.New(responsessynapse.Config{APIKey: key, Model: "m1", BaseURL: url})
	case "anthropic":
		return anthropicsynapse.New(anthropicsynapse.Config{APIKey: key, Model: "m1", BaseURL: url})
	}
	s, err := geminisynapse.New(t.Context(), geminisynapse.Config{APIKey: key, Model: "m1", BaseURL: url})
	t.Cleanup(func() { must(t, s.Close()) })
	return s, err
}

func named(name string) provider {
	return func(t *testing.T, script llmtest.Script) clients {
		server := llmtest.Start(t, name, script)
		m, modelErr := llm.NewClient(formats.OfVendor(name), llm.Config{APIKey: key, Model: "m1", BaseURL: server.URL})
		s, err := newSynapse(t, name, server.URL)
		must(t, errors.Join(modelErr, err))
		return clients{server, m, s}
	}
}

func onAll(t *testing.T, test func(*testing.T, provider)) {
	for _, name := range llmtest.Providers {
		t.Run(name, func(t *testing.T) { test(t, named(name)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func request(messages ...events.Message) llm.Request {
	var req llm.Request
	for _, m := range messages {
		req.Messages = append(req.Messages, events.ContextMessage{Message: m})
	}
	return req
}

func result(call events.ToolCall, text string) events.Message {
	return events.Message{Role: "tool", ToolCallID: call.ID, Text: text}
}

var hello = events.Message{Text: "Hello"}

func kindOf(err error) llm.Kind {
	if err == nil {
		return ""
	}
	return llm.Classify(err).Kind
}

func TestTextAndUsage(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		c := start(t, llmtest.Replies(llmtest.Reply{Text: "Good day, 世界"}))
		guard, usage := llm.NewGuard(llm.Limits{}), events.Usage{Calls: 1, InputTokens: llmtest.InputTokens, OutputTokens: llmtest.OutputTokens}
		req := request(events.Message{Author: "Ana", Text: "Hi"}, events.Message{Role: "system", Text: "In French."}, events.Message{Author: "Li", Text: "Hey"})
		req.System = "Be brief."
		var pieces []string
		reply, err := guard.Generate(t.Context(), c.model, req, func(d events.Delta) { pieces = append(pieces, d.Text) })
		if err != nil || reply.Message.Role != "assistant" || reply.Message.Text != "Good day, 世界" || len(pieces) != 3 || reply.Usage != usage {
			t.Errorf("got %+v, %v, in pieces %q", reply, err, pieces)
		}
		if got := c.Requests()[0]; got.System != "Be brief.\n\nIn French." || !strings.HasSuffix(got.Last().Text, "Li: Hey") || !got.Stream {
			t.Errorf("sent %s", got.Body)
		}
		text, spent, err := guard.Prompt(t.Context(), c.synapse, "Hi")
		if err != nil || text != "Good day, 世界" || spent != usage || c.Requests()[1].Last().Text != "Hi" {
			t.Errorf("the Synapse gave %q, %v, %v", text, spent, err)
		}
	})
}

func TestToolRound(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		calls := []llmtest.Call{{Name: "find", Arguments: `{"city":"São Paulo"}`}, {Name: "now", Arguments: `{}`}}
		c := start(t, llmtest.Replies(llmtest.Reply{Text: "Looking.", Calls: calls}, llmtest.Reply{Text: "Done."}))
		tools := []llm.Tool{
			{Name: "broken", Schema: json.RawMessage(`{"$ref":"#/none"}`)},
			{Name: "find", Schema: json.RawMessage(`{"$schema":"x","properties":{"title":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"array","items":{"$ref":"#/$defs/n"}}}}`)},
			{Name: "now"},
		}
		req := request(hello)
		req.Tools = tools
		reply, err := c.model.Generate(t.Context(), req, nil)
		must(t, err)
		if first := c.Requests()[0]; !slices.Equal(first.Tools, []string{"find", "now"}) || !strings.Contains(first.Body, `"title"`) || strings.Contains(first.Body, "$") {
			t.Errorf("sent %s", first.Body)
		}
		made := reply.Message.ToolCalls
		req = request(hello, reply.Message, result(made[0], "found"), result(made[1], "noon"))
		req.Tools, req.NoTools = tools, true
		_, err = c.model.Generate(t.Context(), req, nil)
		must(t, err)
		second := c.Requests()[1]
		want := []llmtest.Message{{Role: "user", Text: "Hello"}, {Role: "assistant", Text: "Looking.", Calls: calls},
			{Role: "tool", Name: "find", Text: "found"}, {Role: "tool", Name: "now", Text: "noon"}}
		diff := cmp.Diff(want, second.Messages, cmpopts.IgnoreFields(llmtest.Call{}, "ID", "Signature"), cmpopts.IgnoreFields(llmtest.Message{}, "CallID"))
		if diff != "" || second.Tools != nil || made[0].ID == "" || made[0].ID == made[1].ID {
			t.Errorf("calls %v, tools %v, history %s", made, second.Tools, diff)
		}
	})
}

func TestAnotherModelsHistoryIsAccepted(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		c := start(t, llmtest.Replies(llmtest.Reply{Text: "Fine."}))
		a := events.ToolCall{ID: "a", Name: "find", Arguments: json.RawMessage(`"{\"id\":12345678901234567890}"`)}
		b := events.ToolCall{ID: strings.Repeat("b", 41), Name: "old.find", Arguments: json.RawMessage(`"{broken"`)}
		_, err := c.model.Generate(t.Context(), request(
			events.Message{Role: "assistant", Text: "Welcome."},
			events.Message{Role: "assistant", ToolCalls: []events.ToolCall{a, b}, Format: "anthropic", Raw: json.RawMessage(`{}`)},
			result(b, "second"), result(a, "first"), events.Message{Role: "assistant", Text: "Anything else?"}), nil)
		must(t, err)
		if body := c.Requests()[0].Body; !strings.Contains(body, "12345678901234567890") || !strings.Contains(body, "{broken") ||
			strings.Contains(body, b.ID) || strings.Contains(body, b.Name) {
			t.Errorf("sent %s", body)
		}
	})
}

func TestAUsersRawMessageKeepsItsImage(t *testing.T) {
	for format, c := range map[string]struct {
		start provider
		raw   string
	}{
		"openai":    {named("openai"), `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD"}}]}`},
		"responses": {named("openai-responses"), `{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,QUJD"}]}`},
		"anthropic": {named("anthropic"), `{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"QUJD"}}]}`},
		"gemini":    {named("gemini"), `{"role":"user","parts":[{"inlineData":{"mimeType":"image/png","data":"QUJD"}}]}`},
	} {
		server := c.start(t, llmtest.Replies(llmtest.Reply{Text: "A cat."}))
		_, err := server.model.Generate(t.Context(), request(events.Message{Format: format, Raw: json.RawMessage(c.raw)}), nil)
		if err != nil || !strings.Contains(server.Requests()[0].Body, "QUJD") {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestAStreamWithNoFinishReasonIsRetried(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		c := start(t, llmtest.Replies(llmtest.Reply{Text: "Half", Cut: true}, llmtest.Reply{}, llmtest.Reply{Text: "Whole"}))
		var seen []string
		reply, err := llm.NewGuard(llm.Limits{MaxWait: time.Nanosecond}).Generate(t.Context(), c.model, request(hello),
			func(d events.Delta) { seen = append(seen, fmt.Sprint(d.Attempt, d.Text)) })
		if err != nil || reply.Message.Text != "Whole" || reply.Usage.Calls != 3 || !slices.Equal(seen, []string{"1Half", "2", "3", "3Whole"}) {
			t.Errorf("got %+v, %v, streamed %v", reply, err, seen)
		}
	})
}

func TestFailures(t *testing.T) {
	google := func(status int, detail string) llmtest.Reply {
		return llmtest.Reply{Status: status, Body: `{"error":{"message":"no","details":[` + detail + `]}}`}
	}
	cases := []struct {
		reply llmtest.Reply
		kind  llm.Kind
		delay time.Duration
		says  string
	}{
		{llmtest.Reply{Status: 401, Text: "Bad key " + key + " or sk-very***cret"}, llm.Unauthorized, 0, "API key is wrong"},
		{google(400, `{"reason":"API_KEY_INVALID"}`), llm.Unauthorized, 0, "API key is wrong"},
		{llmtest.Reply{Status: 404, Body: `{"error":"try pulling it"}`}, llm.UnknownModel, 0, "no such model: check its name and the base URL (HTTP 404): try pulling it"},
		{llmtest.Reply{Status: 429, Header: http.Header{"Retry-After": {"7"}}}, llm.RateLimited, 7 * time.Second, "too many"},
		{llmtest.Reply{Status: 429, Header: http.Header{"Retry-After-Ms": {"20"}}}, llm.RateLimited, 20 * time.Millisecond, "too many"},
		{google(429, `{"retryDelay":"36s"}`), llm.RateLimited, 36 * time.Second, "too many"},
		{google(429, `{"violations":[{"quotaId":"RequestsPerDay"}]}`), llm.Quota, 0, "quota"},
		{llmtest.Reply{Status: 429, Body: `{"error":{"code":"insufficient_quota"}}`}, llm.Quota, 0, "quota"},
		{llmtest.Reply{Status: 429, Body: `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted"}}`}, llm.Quota, 0, "quota"},
		{llmtest.Reply{Status: 429, Body: `{"error":{"code":"organization_spend_limit_exceeded"}}`}, llm.Quota, 0, "quota"},
		{llmtest.Reply{Status: 400, Body: `{"type":"error","error":{"type":"billing_error"}}`}, llm.Quota, 0, "quota"},
		{llmtest.Reply{Status: 429, Body: `[{"error":{"details":[{"retryDelay":"2s"}]}}]`}, llm.RateLimited, 2 * time.Second, "too many"},
		{llmtest.Reply{Status: 529, Body: `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`}, llm.Unavailable, 0, "Overloaded"},
		{llmtest.Reply{Body: `{"error":{"code":429,"message":"slow ` + key + `"}}`}, llm.RateLimited, 0, "slow"},
		{llmtest.Reply{Status: 400, Text: "too\n\x1blong"}, llm.BadRequest, 0, "too long"},
		{llmtest.Reply{Status: 503, Body: "<html>down</html>"}, llm.Unavailable, 0, "HTTP 503"},
		{llmtest.Reply{Status: 307, Header: http.Header{"Location": {"/elsewhere"}}}, llm.Unavailable, 0, "redirects"},
		{llmtest.Reply{Body: "not JSON"}, llm.Unavailable, 0, ""},
	}
	onAll(t, func(t *testing.T, start provider) {
		for _, want := range cases {
			c := start(t, llmtest.Replies(want.reply))
			_, modelErr := c.model.Generate(t.Context(), request(hello), nil)
			_, synapseErr := c.synapse.Prompt(t.Context(), "Hi")
			for _, err := range []error{modelErr, synapseErr} {
				if kindOf(err) != want.kind || llm.Classify(err).Delay != want.delay {
					t.Fatalf("%v: got %s: %v", want, kindOf(err), err)
				}
				if text := err.Error(); !strings.Contains(text, want.says) || !strings.Contains(text, `"m1"`) || strings.Contains(text, "sk-very") {
					t.Errorf("%v: got %q", want, text)
				}
			}
			if n := len(c.Requests()); n != 2 {
				t.Errorf("%v: an SDK retried, making %d requests", want, n)
			}
		}
	})
}

func TestCancel(t *testing.T) {
	onAll(t, func(t *testing.T, start provider) {
		cancels := make(chan context.CancelFunc, 1)
		c := start(t, func(llmtest.Request) llmtest.Reply {
			(<-cancels)()
			return llmtest.Reply{Wait: make(chan struct{})}
		})
		doomed := func() context.Context {
			ctx, cancel := context.WithCancel(t.Context())
			cancels <- cancel
			return ctx
		}
		_, modelErr := c.model.Generate(doomed(), request(hello), nil)
		_, synapseErr := c.synapse.Prompt(doomed(), "Hi")
		if !errors.Is(modelErr, context.Canceled) || !errors.Is(synapseErr, context.Canceled) {
			t.Error(modelErr, synapseErr)
		}
	})
}

func TestTheEnvironmentReachesNoServer(t *testing.T) {
	for _, name := range strings.Fields("OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY GEMINI_API_KEY GOOGLE_GENAI_API_VERSION") {
		t.Setenv(name, "leaked")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: leaked")
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
	onAll(t, func(t *testing.T, start provider) {
		c := start(t, llmtest.Replies(llmtest.Reply{Text: "Hi"}))
		_, modelErr := c.model.Generate(t.Context(), request(hello), nil)
		_, err := c.synapse.Prompt(t.Context(), "Hi")
		must(t, errors.Join(modelErr, err))
		for _, r := range c.Requests() {
			if headers := fmt.Sprint(r.Header); strings.Contains(headers, "leaked") || !strings.Contains(headers, key) || strings.Contains(r.URL, key) {
				t.Errorf("%s got %s", r.URL, headers)
			}
		}
	})
}

func TestExtraFieldsAreSentButReplaceNone(t *testing.T) {
	for _, name := range llmtest.Providers {
		server := llmtest.Start(t, name, llmtest.Replies(llmtest.Reply{Text: "Hi"}))
		open := func(extra map[string]any) (llm.Model, error) {
			return llm.NewClient(formats.OfVendor(name), llm.Config{APIKey: key, Model: "m1", BaseURL: server.URL, Extra: extra})
		}
		m, err := open(map[string]any{"generationConfig": map[string]any{"temperature": 0.5}, "max_tokens": 77})
		must(t, err)
		_, err = m.Generate(t.Context(), request(hello), nil)
		must(t, err)
		body := server.Requests()[0].Body
		if !strings.Contains(body, `"generationConfig":{"temperature":0.5}`) || !strings.Contains(body, `"max_tokens":77`) || strings.Count(body, "max_tokens") != 1 {
			t.Errorf("%s was sent %s", name, body)
		}
		if _, err := open(map[string]any{"tools": nil}); err == nil || !strings.Contains(err.Error(), "sets tools itself") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
