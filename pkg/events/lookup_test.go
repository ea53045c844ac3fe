package events_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/echo/echo/pkg/events"
)

func TestACallIsReadInEveryFormat(t *testing.T) {
	const object, text = `{"query":"sky"}`, `"{\"query\":\"sky\"}"`
	type geminiCall struct { // as Gemini's Go SDK has it, without tags
		Name string
		Args map[string]any
	}
	for _, c := range []struct {
		call          any
		id, arguments string
	}{
		{events.ToolCall{ID: "c", Name: "echo_search", Arguments: []byte(object)}, "c", object},
		{events.ToolCall{ID: "c", Name: "echo_search", Arguments: []byte("{oops")}, "c", `"{oops"`},
		{`{"id":"c","type":"function","function":{"name":"echo_search","arguments":` + text + `}}`, "c", text},
		{[]byte(`{"type":"function_call","id":"fc_1","call_id":"c","name":"echo_search","input":"","arguments":` + text + `}`), "c", text},
		{json.RawMessage(`{"type":"tool_use","id":"c","name":"echo_search","input":` + object + `}`), "c", object},
		{`{"functionCall":{"id":"c","name":"echo_search","args":` + object + `},"thoughtSignature":"QQ=="}`, "c", object},
		{`{"function_call":{"name":"echo_search","args":` + object + `}}`, "", object},
		{geminiCall{"echo_search", map[string]any{"query": "sky"}}, "", object},
	} {
		got, err := events.ToolCallOf(c.call)
		if err != nil || got.ID != c.id || string(got.Arguments) != c.arguments || !events.IsLookup(c.call) {
			t.Errorf("%s: got %s, %v", fmt.Sprint(c.call), got, err)
		}
	}
	for _, other := range []any{nil, "", "[]", `{"type":"text","text":"echo_search"}`, `{"name":"search"}`, func() {}} {
		if events.IsLookup(other) {
			t.Errorf("%v passes for a lookup", other)
		}
	}
}
