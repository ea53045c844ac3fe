package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// An api is how a client writes to one provider. Texts are given as JSON.
type api struct {
	provider, path string
	body           func(system string, tools bool, items []string) string
	user           func(text string) string
	result         func(c call, text string) string
	reply          func(body gjson.Result) (text string, items []string, calls []call)
	// outputTokens is the path of that count in a reply.
	outputTokens string
}

type call struct{ id, name string }

func toolsField(offered bool, list string) string {
	if !offered {
		return ""
	}
	return `,"tools":` + list
}

func plainUser(text string) string { return `{"role":"user","content":` + text + "}" }

func joined(v gjson.Result) string {
	var texts []string
	for _, text := range v.Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}

func callsOf(list gjson.Result, id, name string) (calls []call) {
	for _, c := range list.Array() {
		calls = append(calls, call{c.Get(id).Str, c.Get(name).Str})
	}
	return calls
}

var openAI = api{
	provider: "openai", path: "/chat/completions", user: plainUser, outputTokens: "usage.completion_tokens",
	body: func(system string, tools bool, items []string) string {
		return fmt.Sprintf(`{"model":"m","messages":[{"role":"system","content":%s},%s]%s}`, system, strings.Join(items, ","),
			toolsField(tools, `[{"type":"function","function":{"name":"read","parameters":{"type":"object"}}}]`))
	},
	result: func(c call, text string) string {
		return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%s}`, c.id, text)
	},
	reply: func(body gjson.Result) (string, []string, []call) {
		m := body.Get("choices.0.message")
		return m.Get("content").Str, []string{rawjson.Tidy(m.Raw)}, callsOf(m.Get("tool_calls"), "id", "function.name")
	},
}

var responses = api{
	provider: "openai-responses", path: "/responses", user: plainUser, outputTokens: "usage.output_tokens",
	body: func(system string, tools bool, items []string) string {
		return fmt.Sprintf(`{"model":"m","store":false,"include":["reasoning.encrypted_content"],"instructions":%s,"input":%s%s}`, system, rawjson.List(items),
			toolsField(tools, `[{"type":"function","name":"read","parameters":{"type":"object"},"strict":false}]`))
	},
	result: func(c call, text string) string {
		return fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, c.id, text)
	},
	reply: func(body gjson.Result) (string, []string, []call) {
		output := body.Get("output")
		return joined(output.Get(`#(type=="message")#.content.0.text`)), rawjson.Elements(output),
			callsOf(output.Get(`#(type=="function_call")#`), "call_id", "name")
	},
}

var anthropic = api{
	provider: "anthropic", path: "/v1/messages", user: plainUser, outputTokens: "usage.output_tokens",
	body: func(system string, tools bool, items []string) string {
		return fmt.Sprintf(`{"model":"m","max_tokens":100,"thinking":{"type":"adaptive"},"system":%s,"messages":%s%s}`, system, rawjson.List(items),
			toolsField(tools, `[{"name":"read","input_schema":{"type":"object"}}]`))
	},
	result: func(c call, text string) string {
		return plainUser(fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":%s}]`, c.id, text))
	},
	reply: func(body gjson.Result) (string, []string, []call) {
		content := body.Get("content")
		return joined(content.Get("#.text")), []string{`{"role":"assistant","content":` + content.Raw + "}"},
			callsOf(content.Get(`#(type=="tool_use")#`), "id", "name")
	},
}

var gemini = api{
	provider: "gemini", path: "/v1beta/models/m:generateContent", outputTokens: "usageMetadata.candidatesTokenCount",
	body: func(system string, tools bool, items []string) string {
		return fmt.Sprintf(`{"systemInstruction":{"parts":[{"text":%s}]},"contents":%s%s}`, system, rawjson.List(items),
			toolsField(tools, `[{"functionDeclarations":[{"name":"read"}]}]`))
	},
	user: func(text string) string { return `{"role":"user","parts":[{"text":` + text + "}]}" },
	result: func(c call, text string) string {
		return fmt.Sprintf(`{"role":"user","parts":[{"functionResponse":{"name":%q,"response":{"output":%s}}}]}`, c.name, text)
	},
	reply: func(body gjson.Result) (string, []string, []call) {
		content := body.Get("candidates.0.content")
		var said strings.Builder
		for _, part := range content.Get("parts").Array() {
			if !part.Get("thought").Bool() {
				said.WriteString(part.Get("text").Str)
			}
		}
		return said.String(), []string{content.Raw}, callsOf(content.Get("parts.#.functionCall"), "id", "name")
	},
}

func forEachAPI(t *testing.T, test func(*testing.T, api)) {
	t.Parallel()
	for _, a := range []api{openAI, responses, anthropic, gemini} {
		t.Run(a.provider, func(t *testing.T) { test(t, a) })
	}
}
