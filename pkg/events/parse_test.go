package events_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/echo/echo/pkg/events"
)

var accepted = []string{
	`{"text":"The sky is blue."}`,
	`{"id":"m1","role":"system","author":"Ana","text":"a","time":1.5,"pinned":true,"metadata":{"n":12345678901234567890}}`,
	`{"text":"a","time":"2026-01-02T15:04:05+02:00","reply":true,"tool_context":{"token":"t"},"metadata":null}`,
	`{"role":"assistant","text":null,"tool_calls":[{"id":"a","name":"f","arguments":"{}"}]}`,
	`{"role":"tool","tool_call_id":"a","name":"f","is_error":true}`,
	`{"format":"openai","raw":{"role":"user","content":"a"}}`,
	`{"type":"batch","id":"b","messages":[{"text":"a"},{"type":"message","text":"b"}]}`,
	`{"type":"configure","options":{"topic":"sate2","capacity":0,"filter":false}}`,
	`{"type":"pin","message":"m1"}`,
	`{"type":"rewind","message":"m1"}`,
	`{"type":"answer","elicitation":"e1","action":"decline","value":[1]}`,
	`{"type":"cancel"}`,
	`{"type":"delete"}`,
}

type rejection struct{ command, code, cause string }

var rejected = []rejection{
	{``, "bad_json", "want a JSON object"},
	{`Hello`, "bad_json", "at byte 1"},
	{`{"text":"a"} {}`, "bad_json", "after top-level value"},
	{`["a"]`, "bad_json", "want a JSON object"},
	{`null`, "bad_json", "want a JSON object"},
	{"{\"text\":\"\xff\"}", "bad_json", "UTF-8"},
	{`{"txt":"a"}`, "unknown_field", `"txt"`},
	{`{"Text":"a"}`, "unknown_field", `"Text"`},
	{`{"type":"cancel","text":"a"}`, "unknown_field", "a cancel command has"},
	{`{"type":"batch","messages":[{"txt":"a"}]}`, "unknown_field", `"txt"`},
	{`{"type":"configure","options":{"size":1}}`, "unknown_field", `"size"`},
	{`{"type":7}`, "invalid", "type: want a string"},
	{`{"type":"shout"}`, "invalid", "want one of"},
	{`{}`, "invalid", `needs "text"`},
	{`{"text":7}`, "invalid", "text: want a string, got a JSON number"},
	{`{"text":"a","pinned":"yes"}`, "invalid", "want true or false"},
	{`{"text":"a","tool_calls":{}}`, "invalid", "want a list"},
	{`{"text":"a","tool_context":1}`, "invalid", "want an object"},
	{`{"text":"a","id":"a.b"}`, "invalid", `id "a.b"`},
	{`{"type":"cancel","id":"a b"}`, "invalid", `id "a b"`},
	{`{"text":"a","role":"robot"}`, "invalid", `role "robot"`},
	{`{"text":"a","time":"noon"}`, "invalid", "RFC 3339"},
	{`{"text":"a","time":1767366245000}`, "invalid", "epoch seconds"},
	{`{"text":"a","metadata":[]}`, "invalid", "metadata: want an object"},
	{`{"tool_calls":[{"name":"f"}]}`, "invalid", "need the role assistant"},
	{`{"text":"a","tool_call_id":"a"}`, "invalid", "need the role tool"},
	{`{"role":"assistant","tool_calls":[{}]}`, "invalid", "needs a name"},
	{`{"raw":{}}`, "invalid", "raw needs openai"},
	{`{"format":"gemini","raw":"a"}`, "invalid", "raw: want one gemini message"},
	{`{"type":"batch"}`, "invalid", `needs "messages"`},
	{`{"type":"batch","messages":[{"text":"a"},{}]}`, "invalid", "messages[1]"},
	{`{"type":"batch","messages":[{"type":"delete"}]}`, "invalid", "messages only"},
	{`{"type":"configure"}`, "invalid", `needs "options"`},
	{`{"type":"configure","options":{"topic":"SATE"}}`, "invalid", "want SIMT"},
	{`{"type":"configure","options":{"agent":"a b"}}`, "invalid", "agent"},
	{`{"type":"configure","options":{"capacity":-1}}`, "invalid", "capacity -1"},
	{`{"type":"configure","options":{"capacity":1.5}}`, "invalid", "a whole number"},
	{`{"type":"configure","options":{"sensitivity":2}}`, "invalid", "want 0 to 1"},
	{`{"type":"remove"}`, "invalid", `message ""`},
	{`{"type":"answer"}`, "invalid", `elicitation ""`},
	{`{"type":"answer","elicitation":"e","action":"maybe"}`, "invalid", "want accept"},
}

func TestParseCommandAccepts(t *testing.T) {
	t.Parallel()
	for _, command := range append([]string{
		`{"text":"` + strings.Repeat("[", events.MaxTextBytes) + `"}`,
		`{"text":"a","metadata":{"a":` + strings.Repeat("[", 62) + strings.Repeat("]", 62) + `}}`,
	}, accepted...) {
		if _, err := events.ParseCommand([]byte(command)); err != nil {
			t.Errorf("%.80s: %v", command, err)
		}
	}
}

func TestParseCommandRejects(t *testing.T) {
	t.Parallel()
	over := func(limit int) string { return `"` + strings.Repeat("a", limit+1) + `"` }
	for _, tc := range append([]rejection{
		{over(events.MaxCommandBytes), "limit", "1 MiB"},
		{`{"text":` + over(events.MaxTextBytes) + `}`, "limit", "512 KiB"},
		{`{"text":"a","metadata":{"a":` + over(events.MaxMetadataBytes) + `}}`, "limit", "16 KiB"},
		{`{"text":"a","author":` + over(events.MaxNameBytes) + `}`, "limit", "author"},
		{`{"text":"a","id":` + over(128) + `}`, "invalid", "1 to 128"},
		{strings.Repeat("[", events.MaxDepth+1), "limit", "64 deep"},
		{`{"role":"assistant","tool_calls":[{"name":` + over(events.MaxNameBytes) + `}]}`, "limit", "tool_calls[0]"},
		{`{"role":"assistant","tool_calls":[{}` + strings.Repeat(`,{}`, events.MaxToolCalls) + `]}`, "limit", "257 tool calls"},
		{`{"type":"batch","messages":[{}` + strings.Repeat(`,{}`, events.MaxBatch) + `]}`, "limit", "501 messages"},
	}, rejected...) {
		_, err := events.ParseCommand([]byte(tc.command))
		if e, ok := errors.AsType[*events.Error](err); !ok || e.Code != tc.code || !strings.Contains(e.Message, tc.cause) {
			t.Errorf("%.80s: got %v, want %s with %q", tc.command, err, tc.code, tc.cause)
		}
	}
}

func TestRejectionKeepsTheIDAndNoSecret(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		`{"id":"m1","type":"answer","elicitation":"e","action":"482913","value":"482913"}`,
		`{"id":"m1","text":"a","tool_context":482913}`,
	} {
		c, err := events.ParseCommand([]byte(command))
		if err == nil || strings.Contains(err.Error(), "482913") || c.ID != "m1" || c.Value != nil {
			t.Errorf("%s: got %+v, %v", command, c, err)
		}
	}
}

// A command that is accepted is accepted again once written, and then is written
// the same.
func FuzzParseCommand(f *testing.F) {
	for _, command := range accepted {
		f.Add([]byte(command))
	}
	for _, tc := range rejected {
		f.Add([]byte(tc.command))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := events.ParseCommand(data)
		if err != nil {
			if e, ok := errors.AsType[*events.Error](err); !ok || e.Code == "" || len(e.Message) > 2048 {
				t.Fatalf("want a short *Error, got %#v", err)
			}
			return
		}
		written, err := events.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		if c, err = events.ParseCommand(written); err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		if again, err := events.Marshal(c); err != nil || string(again) != string(written) {
			t.Fatalf("%s became %s: %v", written, again, err)
		}
	})
}
