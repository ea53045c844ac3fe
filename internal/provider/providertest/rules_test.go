package providertest

import (
	"fmt"
	"strings"
	"testing"
)

func TestRulesRefuse(t *testing.T) {
	t.Parallel()
	const (
		user     = `{"role":"user","content":"a"}`
		call     = `{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		result   = `{"role":"tool","tool_call_id":"1","content":"r"}`
		use      = `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{}}]}`
		block    = `{"type":"tool_result","tool_use_id":"1"}`
		asks     = `{"role":"user","parts":[{"text":"a"}]}`
		says     = `{"role":"model","parts":[{"text":"a"}]}`
		calls    = `{"role":"model","parts":[{"functionCall":{"name":"f"},"thoughtSignature":"QQ=="}]}`
		thought  = `{"type":"reasoning","id":"rs_1","summary":[]}`
		item     = `{"type":"function_call","call_id":"1","name":"f","arguments":"{}"}`
		marked   = `{"role":"user","content":[{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}]}`
		responds = `{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}`
	)
	for _, tc := range []struct {
		check    func([]byte) error
		want     string
		messages []string
	}{
		{checkOpenAI, "unanswered", []string{call, user, result}},
		{checkOpenAI, "answers no call", []string{result}},
		{checkOpenAI, "bad id", []string{call, result, call, result}},
		{checkOpenAI, "no content", []string{`{"role":"assistant"}`}},
		{checkAnthropic, "misplaced role", []string{use}},
		{checkAnthropic, "unanswered", []string{user, use}},
		{checkAnthropic, "unanswered", []string{user, use, `{"role":"user","content":[{"type":"text","text":"a"},` + block + `]}`}},
		{checkAnthropic, "answers no call", []string{`{"role":"user","content":[` + block + `]}`}},
		{checkAnthropic, "blank text", []string{`{"role":"user","content":" "}`}},
		{checkAnthropic, "extra fields", []string{`{"role":"user","content":"a","id":"1"}`}},
		{checkAnthropic, "cache marks", []string{marked, marked, marked, marked, marked}},
		{checkAnthropic, "has no result", []string{user, `{"role":"assistant","content":[{"type":"server_tool_use","id":"s"}]}`, user}},
		{checkAnthropic, "answers no call", []string{user, `{"role":"assistant","content":[{"type":"web_search_tool_result","tool_use_id":"s"}]}`}},
		{checkOpenAI, "extra field", []string{`{"role":"assistant","content":"a","refusal":null}`}},
		{CheckTemplate, "alternate", []string{user, user}},
		{CheckTemplate, "alternate", []string{user, call, result, user}},
		{checkResponses, "following item", []string{user, thought}},
		{checkResponses, "unanswered", []string{thought, item}},
		{checkResponses, "unknown part", []string{`{"role":"user","content":[{"type":"text","text":"a"}]}`}},
		{checkGemini, "misplaced role", []string{says}},
		{checkGemini, "misplaced or misnamed call", []string{asks, says, calls, responds}},
		{checkGemini, "responses", []string{asks, calls}},
		{checkGemini, "responses", []string{responds}},
		{checkGemini, "unsigned", []string{asks, `{"role":"model","parts":[{"functionCall":{"name":"f"}}]}`, responds}},
	} {
		body := fmt.Sprintf(`{"messages":[%s],"contents":[%[1]s],"input":[%[1]s]}`, strings.Join(tc.messages, ","))
		if err := tc.check([]byte(body)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.messages, err, tc.want)
		}
	}
}
