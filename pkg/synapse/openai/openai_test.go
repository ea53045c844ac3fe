package openai

import (
	"strings"
	"testing"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
)

func TestUnusableReplies(t *testing.T) {
	for body, want := range map[string]llm.Kind{
		`null`: llm.BadReply,
		`{"choices":[{"message":{"content":" "}}]}`:                          llm.BadReply,
		`{"choices":[{"message":{"content":"a"},"finish_reason":"length"}]}`: llm.BadReply,
		`{"choices":[{"message":{"refusal":"no"}}]}`:                         llm.Blocked,
		`{"error":{"code":429,"message":"slow down"}}`:                       llm.RateLimited,
	} {
		c, err := New(Config{Model: "m", BaseURL: llmtest.OpenAI(t, llmtest.Replies(llmtest.Reply{Body: body})).URL})
		if err != nil {
			t.Fatal(err)
		}
		if text, err := c.Prompt(t.Context(), "Hi"); text != "" || err == nil || llm.Classify(err).Kind != want {
			t.Errorf("%s: got %q, %v", body, text, err)
		}
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for cfg, want := range map[Config]string{
		{APIKey: "secret"}:                                    "no model",
		{Model: "m"}:                                          "set an API key",
		{Model: "m", APIKey: "secret\n"}:                      "line end",
		{Model: "m", BaseURL: "localhost:8080"}:               "want http",
		{Model: "m", BaseURL: "http://127.0.0.1/?key=secret"}: "no user, query",
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
