package gemini_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/gemini"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/pkg/events"
)

// generate asks a new model, as another worker would, and returns what it sent.
func generate(t *testing.T, script llmtest.Reply, messages ...events.Message) (llm.Reply, llmtest.Request, error) {
	t.Helper()
	server := llmtest.Gemini(t, llmtest.Replies(script))
	m, err := llm.NewClient(gemini.API{}, llm.Config{APIKey: "test-key", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	req := llm.Request{Messages: []events.ContextMessage{{Message: events.Message{Text: "Hi"}}}}
	for _, message := range messages {
		req.Messages = append(req.Messages, events.ContextMessage{Message: message})
	}
	reply, err := m.Generate(t.Context(), req, nil)
	return reply, server.Requests()[0], err
}

// sendBack stores a message, renames its calls as a context may, answers them in
// reverse, and returns the next request.
func sendBack(t *testing.T, message events.Message) llmtest.Request {
	t.Helper()
	var stored events.Message
	if data, err := events.Marshal(message); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("storing %v: %v", message, err)
	}
	var results []events.Message
	for i, call := range slices.Backward(stored.ToolCalls) {
		stored.ToolCalls[i].ID += "_2"
		results = append(results, events.Message{Role: "tool", ToolCallID: call.ID + "_2", Text: "of " + call.Name, IsError: i == 1})
	}
	_, sent, err := generate(t, llmtest.Reply{Text: "Done."}, append([]events.Message{stored}, results...)...)
	if err != nil {
		t.Fatal(err)
	}
	return sent
}

func TestSignaturesGoBackOnTheirParts(t *testing.T) {
	var stream string
	for _, part := range []string{`{"text":"hm","thought":true}`, `{"text":"One "}`, `{"text":"moment."}`,
		`{"functionCall":{"id":"x","name":"a"},"thoughtSignature":"QQ=="}`, `{"functionCall":{"name":"b"}}`, `{"text":"","thoughtSignature":"Qg=="}`} {
		stream += `data: {"candidates":[{"content":{"parts":[` + part + "]}}]}\n\n"
	}
	reply, _, err := generate(t, llmtest.Reply{Body: stream + `data: {"candidates":[{"finishReason":"STOP"}]}` + "\n\n"})
	if err != nil || reply.Message.Text != "One moment." {
		t.Fatal(reply, err)
	}
	want := `{"role":"model","parts":[{"text":"hm","thought":true},{"text":"One moment."},` +
		`{"functionCall":{"id":"x_2","name":"a"},"thoughtSignature":"QQ=="},{"functionCall":{"name":"b"}},{"text":"","thoughtSignature":"Qg=="}]},` +
		`{"role":"user","parts":[{"functionResponse":{"id":"x_2","name":"a","response":{"output":"of a"}}},` +
		`{"functionResponse":{"name":"b","response":{"error":"of b"}}}]}]`
	if got := sendBack(t, reply.Message).Body; !strings.Contains(got, want) {
		t.Errorf("sent %s\nwant %s", got, want)
	}
}

func TestEndings(t *testing.T) {
	for chunk, want := range map[string]llm.Kind{
		`{"promptFeedback":{"blockReason":"SAFETY"}}`:                 llm.Blocked,
		`{"candidates":[{"finishReason":"SAFETY"}]}`:                  llm.Blocked,
		`{"candidates":[{"finishReason":"MAX_TOKENS"}]}`:              llm.BadReply,
		`{"candidates":[{"finishReason":"SOMETHING_NEW"}]}`:           llm.BadReply,
		`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`: llm.Malformed,
		`{"error":{"code":429,"message":"slow down"}}`:                llm.RateLimited,
	} {
		if _, _, err := generate(t, llmtest.Reply{Body: "data: " + chunk + "\n\n"}); err == nil || llm.Classify(err).Kind != want {
			t.Errorf("%s: got %v, want %s", chunk, err, want)
		}
	}
}

// replay serves a file as a stream, or as the HTTP error that it holds.
func replay(t *testing.T, path string) llmtest.Reply {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var whole struct{ Error struct{ Code int } }
	if json.Unmarshal(data, &whole) != nil || whole.Error.Code != 0 {
		return llmtest.Reply{Status: whole.Error.Code, Body: string(data)}
	}
	return llmtest.Reply{Body: "data: " + strings.ReplaceAll(string(data), "\n", " ") + "\n\n"}
}

var signature = regexp.MustCompile(`"thoughtSignature": ?"([^"]+)"`)

func signaturesIn(text string) (all []string) {
	for _, match := range signature.FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func TestRecordings(t *testing.T) {
	dir := testenv.Data(t, "gemini-replies/recorded")
	var index []struct {
		Response string
		Calls    int
	}
	if data, err := os.ReadFile(filepath.Join(dir, "index.json")); err != nil || json.Unmarshal(data, &index) != nil || len(index) == 0 {
		t.Fatal("reading the index:", err)
	}
	failures := regexp.MustCompile(`armor|safety|thinking_model_empty`)
	for _, entry := range index {
		t.Run(entry.Response, func(t *testing.T) {
			recorded := replay(t, filepath.Join(dir, entry.Response))
			reply, _, err := generate(t, recorded)
			if failures.MatchString(entry.Response) {
				if err == nil || llm.Classify(err).Kind.Retryable() {
					t.Fatalf("got %v, want a final failure", err)
				}
				return
			}
			if err != nil || len(reply.Message.ToolCalls) != entry.Calls || reply.Usage.OutputTokens == 0 {
				t.Fatal(reply, err)
			}
			sent := slices.DeleteFunc(signaturesIn(sendBack(t, reply.Message).Body), func(s string) bool { return s == gemini.Placeholder })
			if want := signaturesIn(recorded.Body); !slices.Equal(sent, want) {
				t.Errorf("sent signatures %.20q, want %.20q", sent, want)
			}
		})
	}
}

func TestFirebaseStreams(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Data(t, "gemini-replies/firebase/*/streaming-*"))
	if len(paths) == 0 {
		t.Fatal("no streams")
	}
	for _, path := range paths {
		script := replay(t, path)
		reply, _, err := generate(t, script)
		// Some mocks that are named a success never finish.
		if want := strings.Contains(path, "success") && strings.Contains(script.Body, `"STOP"`); (err == nil) != want {
			t.Errorf("%s: got %.40q, %v", path, reply.Message.Text, err)
		}
	}
}
