package transcript_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
	for _, format := range providers {
		for i, request := range slices.Collect(strings.Lines(publicFile(t, format+"-requests.jsonl"))) {
			var messages []events.Message
			for _, item := range read(t, request) {
				if messages = append(messages, item.Message); item.Message.Format != format {
					t.Fatalf("%s request %d was taken for %s", format, i+1, item.Message.Format)
				}
			}
			body := render(t, messages, format)
			if err := rules[format](body); err != nil {
				t.Errorf("%s request %d: %v", format, i+1, err)
			}
			want, got := decode(t, []byte(request)), decode(t, body)
			if format == "anthropic" { // a context has no system message among the others
				want["messages"] = slices.DeleteFunc(want["messages"].([]any), func(m any) bool { return m.(object)["role"] == "system" })
			}
			for _, field := range []string{"messages", "system", "contents", "systemInstruction"} {
				if diff := cmp.Diff(want[field], got[field]); diff != "" {
					t.Errorf("%s request %d, %s (-want +got)\n%s", format, i+1, field, diff)
				}
			}
		}
	}
}
