package formats_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A unit is a message with the results of its calls, as a context keeps or drops it.
type unit []events.ContextMessage

// store expands the messages, and gives them positions and their calls results.
func store(t testing.TB, format string, raws ...string) []unit {
	t.Helper()
	var units []unit
	n := 0
	for _, raw := range raws {
		pieces := expand(t, own(format, raw))
		requireFixedPoint(t, pieces)
		for _, piece := range pieces {
			n++
			m := events.ContextMessage{Message: piece, N: n}
			for i := range m.ToolCalls {
				if m.ToolCalls[i].ID == "" {
					m.ToolCalls[i].ID = fmt.Sprintf("call_%d_%d", n, i)
				}
			}
			if m.Role != events.RoleTool {
				units = append(units, unit{m})
				continue
			}
			at := slices.IndexFunc(units, func(u unit) bool { return len(u) <= len(u[0].ToolCalls) })
			call := units[at][0].ToolCalls[len(units[at])-1]
			m.ToolCallID, m.Name = call.ID, call.Name
			units[at] = append(units[at], m)
		}
	}
	return units
}

// conversation is that of testdata, which has what each provider's SDK and servers write.
func conversation(t testing.TB, format string) []unit {
	t.Helper()
	data, err := os.ReadFile("testdata/" + format + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return store(t, format, strings.Split(strings.TrimSpace(string(data)), "\n")...)
}

// windows returns contexts as a record might give them: whole, and then with some units
// gone, and some messages stubbed or without their reasoning.
func windows(units []unit, count int) [][]events.ContextMessage {
	random := rand.New(rand.NewPCG(1, 2))
	all := [][]events.ContextMessage{slices.Concat(units...)}
	for range count {
		var messages []events.ContextMessage
		for _, u := range units[:1+random.IntN(len(units))] {
			if random.IntN(4) > 0 {
				messages = append(messages, u...)
			}
		}
		for i := range messages {
			m := &messages[i].Message
			switch random.IntN(10) {
			case 0:
				m.Text = "A stub."
				*m = formats.Rewritten(*m)
			case 1:
				*m = formats.WithoutReasoning(*m)
			}
		}
		all = append(all, messages)
	}
	return all
}

func renderAs(t testing.TB, messages []events.ContextMessage, format string, alternate bool) []byte {
	t.Helper()
	before := string(must(json.Marshal(messages)))
	body, err := formats.Render(events.Context{Tokens: 7, Messages: messages}, format, alternate)
	if err != nil || string(must(json.Marshal(messages))) != before {
		t.Fatalf("%s: %v, or the messages were changed", format, err)
	}
	return body
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// eachBody renders windows of every conversation in every format: as a context, as one
// that alternates, and as the agent's request.
func eachBody(t *testing.T, count int, check func(format string, alternates bool, body []byte)) {
	tools := []provider.Tool{{Name: "map", Schema: json.RawMessage(`{"properties":{"z":{"type":"integer"}}}`)}, {Name: "now"}}
	for _, source := range providertest.Formats {
		for i, messages := range windows(conversation(t, source), count) {
			for _, api := range formats.All() {
				check(api.Name(), false, renderAs(t, messages, api.Name(), false))
				check(api.Name(), true, renderAs(t, messages, api.Name(), true))
				request := provider.Request{System: "You are a guide.", Messages: messages, Tools: tools, NoTools: i%2 == 0, Whole: i%3 == 0}
				call := api.NewCall(provider.Settings{Model: "m", ReasoningEffort: "low"}, request)
				check(api.Name(), api.Layout().Templated, []byte(call.Body))
			}
		}
	}
}

func TestWhateverWasStoredIsAccepted(t *testing.T) {
	t.Parallel()
	eachBody(t, 100, func(format string, alternates bool, body []byte) {
		err := providertest.Check(format, body)
		if err == nil && alternates && format == events.FormatOpenAI {
			err = providertest.CheckTemplate(body)
		}
		roles := gjson.GetBytes(body, `[messages.#.role,contents.#.role]|@flatten`).Array()
		for i := 1; err == nil && alternates && i < len(roles); i++ {
			if roles[i].Str == roles[i-1].Str && roles[i].Str != events.RoleTool {
				err = fmt.Errorf("two turns of the %s", roles[i].Str)
			}
		}
		if err != nil {
			t.Fatalf("%s: %v\n%s", format, err, body)
		}
	})
}

func TestBodiesHaveTheTypesOfTheOfficialSDKs(t *testing.T) {
	t.Parallel()
	// Each of these shows that the check can fail, also deep inside a list.
	wrong := []providertest.Body{
		{Format: "openai", JSON: []byte(`{"messages":[{"role":"assistant","content":"a","annotations":[]}]}`)},
		{Format: "openai", JSON: []byte(`{"messages":[{"role":"user","content":[{"type":"input_text","text":"a"}]}]}`)},
		{Format: "openai", JSON: []byte(`{"messages":[{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f"}}]}]}`)},
		{Format: "responses", JSON: []byte(`{"input":[{"type":"reasoning","id":"rs_1","summary":[],"status":null}]}`)},
		{Format: "responses", JSON: []byte(`{"input":[{"role":"assistant","content":[{"type":"output_text","text":"a","annotations":[]}]}]}`)},
		{Format: "anthropic", JSON: []byte(`{"messages":[{"role":"assistant","content":"a","usage":{}}]}`)},
		{Format: "anthropic", JSON: []byte(`{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text"}]}]}]}`)},
		{Format: "gemini", JSON: []byte(`{"contents":[{"role":"user","parts":[{"type":"text","text":"a"}]}]}`)},
		{Format: "gemini", JSON: []byte(`{"contents":[],"messages":[]}`)},
	}
	bodies := slices.Clone(wrong)
	eachBody(t, 8, func(format string, _ bool, body []byte) {
		bodies = append(bodies, providertest.Body{Format: format, JSON: body})
	})
	for i, problem := range providertest.SDKProblems(t, bodies) {
		if (problem != "") != (i < len(wrong)) {
			t.Fatalf("%s: got %q for\n%s", bodies[i].Format, problem, bodies[i].JSON)
		}
	}
}

// Added covers the text that rendering adds.
func TestAdded(t *testing.T) {
	t.Parallel()
	messages := contextOf([]events.Message{
		{Role: "assistant", ToolCalls: []events.ToolCall{{ID: "a", Name: "f"}}},
		{Role: "tool", ToolCallID: "a", Text: "down", IsError: true},
		{Role: "user", Author: "Ana", Text: "Hi"}, {Role: "user", Author: "Li", Text: "Hey"},
	}).Messages
	for _, format := range providertest.Formats {
		for _, alternate := range []bool{false, true} {
			body, least := string(renderAs(t, messages, format, alternate)), 0
			for _, text := range []string{"(continued)", "(no reply)", "Ana: ", "Li: "} {
				least += strings.Count(body, text) * tokenizer.Count(text)
			}
			added := formats.Added(messages, format, alternate)
			if added < least || added > 2*least+8 || (added == 0) != (least == 0) {
				t.Errorf("%s, alternate %v: %d tokens for %s", format, alternate, added, body)
			}
		}
		if formats.AddedToRequest(messages, format) == 0 || formats.AddedToRequest(messages[2:3], format) != 0 {
			t.Errorf("%s: a request's additions are miscounted", format)
		}
	}
	if added := formats.Added(messages, events.FormatEcho, true); added != 0 {
		t.Errorf("echo adds %d", added)
	}
}
