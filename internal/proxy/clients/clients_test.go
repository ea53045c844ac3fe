package clients

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const budget = 6000

var models = map[string]func(testing.TB, llmtest.Script) *llmtest.Server{
	"openai": llmtest.Template, "openai-responses": llmtest.Responses, "anthropic": llmtest.Anthropic, "gemini": llmtest.GeminiChat,
}

func TestAnOfficialSDKRunsALongToolLoop(t *testing.T) {
	for provider, startModel := range models {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			p := newPlay()
			var running atomic.Pointer[echo]
			// The model answers once the workers have caught up, so each run has the same compactions.
			model := startModel(t, func(r llmtest.Request) llmtest.Reply {
				if r.N > len(p.rounds) {
					return llmtest.Reply{Status: http.StatusBadRequest, Text: "more requests than the talk has rounds"}
				}
				if _, err := running.Load().settled(ctx, p.sent[r.N-1]); err != nil {
					t.Errorf("request %d: %v", r.N, err)
				}
				return p.rounds[r.N-1].reply(r)
			})
			e := startEcho(t, strings.TrimSuffix(model.URL, "/v1"), budget)
			running.Store(&e)

			replies := runSDK(ctx, t, provider, e.baseURL, p.prompts, p.files)

			checkReplies(t, p, replies)
			requests := model.Requests()
			// The model's script never sees a request that is refused, so a retry adds one.
			if len(requests) != len(p.rounds) {
				t.Fatalf("%d requests went upstream, want %d", len(requests), len(p.rounds))
			}
			checkCompacted(t, requests)
			checkRecalls(t, p, requests)
			if provider == "anthropic" {
				checkCacheMarks(t, requests)
			}
			checkRecord(ctx, t, p, e)
		})
	}
}

func checkReplies(t *testing.T, p play, replies []reply) {
	t.Helper()
	if diff := cmp.Diff(p.replies, replies, cmpopts.IgnoreFields(reply{}, "Events")); diff != "" {
		t.Errorf("the client's replies (-want +got):\n%s", diff)
	}
	for i, r := range replies {
		if strings.Contains(r.Events, events.ToolRecall) || strings.Contains(r.Events, "archive_id") {
			t.Errorf("reply %d shows the hidden call:\n%s", i+1, r.Events)
		}
	}
}

// checkCompacted demands that each request is within the budget, and that
// most extend the one before, as a prompt cache needs.
func checkCompacted(t *testing.T, requests []llmtest.Request) {
	t.Helper()
	compactions := 0
	for i, r := range requests {
		tokens := 0
		for _, m := range r.Messages {
			tokens += tokenizer.Count(m.Text)
		}
		if tokens > budget {
			t.Errorf("request %d has %d tokens of text, over the budget of %d", r.N, tokens, budget)
		}
		if i > 0 && !extends(r, requests[i-1]) {
			compactions++
		}
	}
	if compactions == 0 || compactions > len(requests)/2 {
		t.Errorf("%d of %d requests changed earlier messages, want some, and at most half", compactions, len(requests))
	}
}

func extends(r, earlier llmtest.Request) bool {
	n := len(earlier.Messages)
	return len(r.Messages) > n && cmp.Equal(r.Messages[:n], earlier.Messages)
}

// checkRecalls demands that the request after each recall has the stub's original, or its start if the budget is near.
func checkRecalls(t *testing.T, p play, requests []llmtest.Request) {
	t.Helper()
	for i, round := range p.rounds {
		if !round.recalls {
			continue
		}
		id, path := lastStub(requests[i])
		if id == "" || !slices.Contains(requests[i].Tools, events.ToolRecall) {
			t.Errorf("request %d lacks a stub or the tool to open it:\n%s", i+1, requests[i].Body)
			continue
		}
		got := ""
		for _, m := range requests[i+1].Messages {
			if m.Name == events.ToolRecall {
				got = m.Text
			}
		}
		start, _, cut := strings.Cut(got, "\n[")
		isStart := cut && strings.HasPrefix(p.files[path], start) && len(start) > 500
		if got != p.files[path] && !isStart {
			t.Errorf("request %d: the recall of %s gave %q, want log %s", i+2, id, got, path)
		}
	}
}

// checkCacheMarks demands the client's two: on the system text, and on its last message.
func checkCacheMarks(t *testing.T, requests []llmtest.Request) {
	t.Helper()
	for _, r := range requests {
		if marks := strings.Count(r.Body, `"cache_control"`); marks != 2 {
			t.Errorf("request %d has %d cache marks, want 2", r.N, marks)
		}
	}
}

func checkRecord(ctx context.Context, t *testing.T, p play, e echo) {
	t.Helper()
	record, err := e.settled(ctx, len(p.messages))
	check(t, err)
	page, err := e.Messages(ctx, record.Record, events.Query{})
	check(t, err)
	var got []message
	for _, m := range page.Messages {
		got = append(got, message{m.Role, m.Text})
		if m.Status == events.StatusRewound {
			t.Errorf("message %d is rewound", m.N)
		}
	}
	// Some formats keep the texts of two rounds as blocks, which a record joins by a line break.
	words := cmpopts.AcyclicTransformer("words", strings.Fields)
	if diff := cmp.Diff(p.messages, got, words); diff != "" {
		t.Errorf("the record's messages (-want +got):\n%s", diff)
	}
}
