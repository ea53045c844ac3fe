package llmtest_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
)

func TestAnthropicDropsStaleThinkingIfAsked(t *testing.T) {
	const (
		beta = "thinking-binding-controls-2026-08-01"
		drop = `"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}},`
	)
	server := llmtest.Anthropic(t, llmtest.Replies(llmtest.Reply{Reasoning: "Hm.", Text: "Yes."}))
	ask := func(beta, fields, first string, replies ...gjson.Result) gjson.Result {
		messages := fmt.Sprintf(`{"role":"user","content":%q}`, first)
		for _, reply := range replies {
			messages += `,{"role":"assistant","content":` + reply.Get("content").Raw + `},{"role":"user","content":"And?"}`
		}
		body := `{"max_tokens":9,` + fields + `"messages":[` + messages + "]}"
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v1/messages?beta=true", strings.NewReader(body))
		req.Header = http.Header{"Anthropic-Version": {"2023-06-01"}, "Anthropic-Beta": {beta}}
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		answer, _ := io.ReadAll(res.Body)
		return gjson.ParseBytes(answer)
	}

	stale := ask("", "", "Hello")
	for want, got := range map[string]gjson.Result{
		"bound to a different conversation": ask(beta, "", "Edited", stale),
		"Extra inputs are not permitted":    ask("", drop, "Edited", stale),
	} {
		if !strings.Contains(got.Get("error.message").Str, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}

	fresh := ask(beta, drop, "Edited", stale)
	last := ask(beta, drop, "Edited", stale, fresh)
	if got := last.Get("input_transformations.#.path").Raw; got != `["messages.1.content.0"]` {
		t.Errorf("got %s, want only the stale block dropped", last)
	}
	requests := server.Requests()
	if seen := requests[len(requests)-1].Messages; seen[1].Reasoning != "" || seen[3].Reasoning != "Hm." {
		t.Errorf("the script sees %+v", seen)
	}
}
