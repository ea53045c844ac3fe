package gemini

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/testenv"
)

// prompt returns the client's reading of a body: its text, or a kind of failure.
func prompt(t *testing.T, body string) (string, llm.Kind) {
	t.Helper()
	var refusal struct{ Error struct{ Code int } }
	_ = json.Unmarshal([]byte(body), &refusal) // any other body has status 200
	server := llmtest.Gemini(t, llmtest.Replies(llmtest.Reply{Status: refusal.Error.Code, Body: body}))
	c, err := New(t.Context(), Config{APIKey: "test-key", BaseURL: server.URL + "/"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	text, err := c.Prompt(t.Context(), "Hi \xff")
	if err != nil {
		return text, llm.Classify(err).Kind
	}
	return text, ""
}

func TestReplies(t *testing.T) {
	candidate := func(parts, finish string) string {
		return `{"candidates":[{"content":{"parts":[` + parts + `]},"finishReason":"` + finish + `"}]}`
	}
	for body, want := range map[string]string{
		candidate(`{"text":"hm","thought":true},{"text":"a"},{"text":"b"},{"thoughtSignature":"QQ=="}`, "STOP"): "ab",
		candidate(`{"text":"a"}`, "MAX_TOKENS"):       "bad_reply",
		candidate(`{"text":"a"}`, "SOMETHING_NEW"):    "bad_reply",
		candidate(``, "STOP"):                         "bad_reply",
		candidate(``, "SAFETY"):                       "blocked",
		`{"promptFeedback":{"blockReason":"SAFETY"}}`: "blocked",
		`null`: "bad_reply",
	} {
		if text, kind := prompt(t, body); text+string(kind) != want {
			t.Errorf("%s: got %q, %q", body, text, kind)
		}
	}
}

func TestPublicReplies(t *testing.T) {
	dir := testenv.Data(t, "gemini-replies")
	recorded, _ := filepath.Glob(dir + "/recorded/*.response.json")
	mocks, _ := filepath.Glob(dir + "/firebase/*/unary-*.json")
	if len(recorded) == 0 || len(mocks) == 0 {
		t.Fatal("no replies in", dir)
	}
	kinds := map[string]llm.Kind{
		"api-key": llm.Unauthorized, "unknown-model": llm.UnknownModel, "quota-exceeded": llm.RateLimited,
		"finish-reason-safety": llm.Blocked, "prompt-blocked-safety": llm.Blocked,
	}
	hasText := regexp.MustCompile(`"text": ?"[^"]`)
	textless := regexp.MustCompile(`failure|function-call-thought`) // the latter's text is a thought
	for _, path := range append(recorded, mocks...) {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(path)
		text, kind := prompt(t, string(body))
		usable := hasText.Match(body) && strings.Contains(string(body), `"STOP"`) && !textless.MatchString(name)
		if (kind == "") != usable || (text != "") != usable {
			t.Errorf("%s: got %.40q, %q", name, text, kind)
		}
		for part, want := range kinds {
			if strings.Contains(name, part) && kind != want {
				t.Errorf("%s: got %q, want %q", name, kind, want)
			}
		}
	}
}

func TestNewNeedsAKey(t *testing.T) {
	if _, err := New(t.Context(), Config{BaseURL: "http://127.0.0.1"}); err == nil || !strings.Contains(err.Error(), "API key") {
		t.Error(err)
	}
}
