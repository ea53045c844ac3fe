package transcript_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/gemini"
	"github.com/echo/echo/internal/provider/providertest"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/pkg/events"
)

func publicFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(testenv.Data(t, filepath.Join("transcripts", name)))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Requests that the providers accepted pass the rules, and come back as they were.
func TestRecordedRequestsRoundTrip(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"openai", "anthropic", "gemini"} {
		for i, request := range slices.Collect(strings.Lines(publicFile(t, format+"-requests.jsonl"))) {
			var messages []events.Message
			for _, item := range read(t, request) {
				if messages = append(messages, item.Message); item.Message.Format != format {
					t.Fatalf("%s request %d was taken for %s", format, i+1, item.Message.Format)
				}
			}
			body := render(t, messages, format)
			if err := providertest.Check(format, body); err != nil {
				t.Errorf("%s request %d: %v", format, i+1, err)
			}
			if !strings.Contains(request, gemini.Placeholder) { // an older model's call gets one
				body = []byte(strings.ReplaceAll(string(body), `,"thoughtSignature":"`+gemini.Placeholder+`"`, ""))
			}
			want, got := decode(t, []byte(request)), decode(t, body)
			if format == "anthropic" { // a context has no system message among the others
				want["messages"] = slices.DeleteFunc(want["messages"].([]any), func(m any) bool { return m.(map[string]any)["role"] == "system" })
			}
			for _, field := range []string{"messages", "system", "contents", "systemInstruction"} {
				if diff := cmp.Diff(want[field], got[field]); diff != "" {
					t.Errorf("%s request %d, %s (-want +got)\n%s", format, i+1, field, diff)
				}
			}
		}
	}
}

func TestPublicLogs(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"claude-code.jsonl": "uauatauatau", "codex.jsonl": "uata"} {
		roles := ""
		for _, item := range read(t, publicFile(t, "../logs/"+name)) {
			roles += item.Message.Role[:1]
		}
		if roles != want {
			t.Errorf("%s has the roles %s, want %s", name, roles, want)
		}
	}
}

func render(t testing.TB, messages []events.Message, format string) []byte {
	t.Helper()
	var c events.Context
	for _, m := range messages {
		c.Messages = append(c.Messages, events.ContextMessage{Message: m})
	}
	body, err := formats.Render(c, format, false)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func decode(t testing.TB, data []byte) map[string]any {
	t.Helper()
	var v map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return v
}
