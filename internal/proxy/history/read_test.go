package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/rawjson"
)

const hello = `{"role":"user","content":"Hello."}`

func TestWhatPassesAsItIs(t *testing.T) {
	contents := `"contents":[{"parts":[{"text":"Hello."}]}]`
	for _, c := range [][2]string{
		{"echo", `{"messages":[` + hello + `]}`},
		{chat, `{"messages":[` + hello + `]`},
		{chat, `[` + hello + `]`},
		{chat, `{"messages":[` + hello + `],"\u006dessages":[]}`},
		{chat, `{"messages":[` + hello + `],"x":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`},
		{chat, `{"messages":[` + hello + `],"n":2}`},
		{chat, `{"messages":[]}`},
		{chat, `{"messages":"Hello."}`},
		{chat, `{"messages":[{"role":"critic","content":"No."}]}`},
		{responses, `{"input":"Hello.","previous_response_id":"resp_1"}`},
		{responses, `{"input":"Hello.","conversation":{"id":"conv_1"}}`},
		{responses, `{"input":"Hello.","background":true}`},
		{responses, `{"input":[` + hello + `,{"type":"item_reference","id":"msg_1"}]}`},
		{responses, `{"input":[` + hello + `,{"id":"msg_1"}]}`},
		{responses, `{"prompt":{"id":"pmpt_1"}}`},
		{anthropic, `{"messages":[` + hello + `],"thread":{"type":"create"}}`},
		{gemini, `{` + contents + `,"cachedContent":"cachedContents/1"}`},
		{gemini, `{` + contents + `,"generation_config":{"candidate_count":2}}`},
		{gemini, `{"contents":["Hello."]}`},
	} {
		if _, err := history.Read(c[0], c[1]); err == nil || strings.Contains(err.Error(), "Hello") {
			t.Errorf("%s %s: got %v", c[0], c[1], err)
		}
	}
	read(t, chat, `{"messages":[`+hello+`],"n":1}`)
	read(t, responses, `{"input":"Hello.","previous_response_id":null,"conversation":null,"background":false}`)
}

func TestPieces(t *testing.T) {
	const (
		result    = `{"type":"tool_result","tool_use_id":"a","content":"1"}`
		words     = `{"type":"text","text":"Go on."}`
		reasoning = `{"type":"reasoning","id":"rs_1","summary":[]}`
		called    = `{"type":"function_call","call_id":"a","name":"read","arguments":"{}"}`
		output    = `{"type":"function_call_output","call_id":"a","output":"1"}`
		tools     = `{"type":"additional_tools","role":"developer","tools":[]}`
		system    = `{"role":"system","content":"Be brief."}`
	)
	for _, c := range []struct {
		format, body  string
		setup, pieces []string
	}{
		{chat, `{"tools":[],"messages":[` + system + `, ` + hello + `,` + system + `]}`, []string{"[]", system}, []string{"user " + hello, "system " + system}},
		{
			anthropic, `{"system":"Be brief.","messages":[{"role":"user","content":[` + result + `,` + result + `,` + words + `,` + words + `]}]}`,
			[]string{`"Be brief."`},
			[]string{
				`tool {"role":"user","content":[` + result + `]}`, `tool {"role":"user","content":[` + result + `]}`,
				`user {"role":"user","content":[` + words + `,` + words + `]}`,
			},
		},
		{responses, `{"input":"Hello.","instructions":null}`, nil, []string{"user " + hello}},
		{
			responses, `{"input":` + rawjson.List([]string{tools, hello, reasoning, called, output, called, `{"type":"compaction_trigger"}`}) + `}`,
			[]string{tools},
			[]string{"user " + hello, `assistant {"output":[` + reasoning + `,` + called + `]}`, "tool " + output, "assistant " + called, `system {"type":"compaction_trigger"}`},
		},
		{gemini, `{"contents":{"parts":{"text":"Hello."}}}`, nil, []string{`user {"parts":{"text":"Hello."}}`}},
		{
			gemini, `{"contents":[{"role":"model","parts":[{"text":"Hm","thought":true}]},{"role":"model","parts":[{"text":"Hel"}]},` +
				`{"role":"model"},{"role":"model","parts":[{"text":"lo\n"}]},{"role":"model","parts":[{"text":"","thoughtSignature":"c2ln"}]}]}`,
			nil, []string{`assistant {"role":"model","parts":[{"text":"Hm","thought":true},{"text":"Hello\n","thoughtSignature":"c2ln"}]}`},
		},
	} {
		r := read(t, c.format, c.body)
		var pieces []string
		for _, p := range r.Pieces {
			gist(t, c.format, p)
			pieces = append(pieces, p.Role+" "+p.Raw)
		}
		if !slices.Equal(pieces, c.pieces) || !slices.Equal(r.Setup, c.setup) {
			t.Errorf("%s:\ngot  %s %s\nwant %s %s", c.body, r.Setup, pieces, c.setup, c.pieces)
		}
	}
}

func withFields(format, fields string) string {
	f := talk(format)
	return "{" + fields + "," + f.body(false, f.user("Hello."))[1:]
}

func TestModelAndUser(t *testing.T) {
	for _, c := range []struct{ format, fields, want string }{
		{chat, `"model":"m","user":"ann"`, "m ann"},
		{chat, `"user":"ann","safety_identifier":"bob"`, " bob"},
		{responses, `"client_metadata":{"x-codex-installation-id":"i1"}`, " i1"},
		{anthropic, `"metadata":{"user_id":"my_session_1"}`, " my_session_1"},
		{anthropic, `"metadata":{"user_id":"{\"device_id\":\"d\",\"session_id\":\"s\"}"}`, ` {"device_id":"d"}`},
		{anthropic, `"metadata":{"user_id":"user_d_account_a_session_s"}`, " user_d_account_a"},
		{anthropic, `"user_profile_id":"p"`, " p"},
		{gemini, `"model":"models/m"`, " "},
	} {
		r := read(t, c.format, withFields(c.format, c.fields))
		if got := r.Model + " " + r.User; got != c.want {
			t.Errorf("%s: got %q, want %q", c.fields, got, c.want)
		}
	}
}

func TestWhereRecallIsOffered(t *testing.T) {
	const namespace = `{"type":"namespace","name":"functions","tools":[{"type":"custom","name":"%s"}]}`
	codex := `{"input":[{"type":"additional_tools","role":"developer","tools":[` + namespace + `]},` + hello + `]}`
	for _, c := range []struct{ format, body, path string }{
		{chat, withFields(chat, `"tools":[{"type":"function","function":{"name":"read"}}]`), "tools.1.function.name"},
		{chat, withFields(chat, `"tools":[{"type":"function","function":{"name":"echo_recall"}}]`), ""},
		{chat, withFields(chat, `"functions":[{"name":"read"}],"tools":[]`), ""},
		{responses, withFields(responses, `"tools":[{"type":"function","name":"read"}]`), "tools.#(strict==false).name"},
		{responses, withFields(responses, `"tools":[{"type":"web_search"}]`), ""},
		{responses, fmt.Sprintf(codex, "exec"), "input.0.tools.1.name"},
		{responses, fmt.Sprintf(codex, "echo_recall"), ""},
		{anthropic, withFields(anthropic, `"tools":[{"type":"bash_20250124","name":"bash"}]`), "tools.1.name"},
		{anthropic, withFields(anthropic, `"tools":[{"type":"web_search_20250305","name":"web_search"}]`), ""},
		{gemini, withFields(gemini, `"tools":[{"function_declarations":[{"name":"read"}]},{"googleSearch":{}}]`), "tools.0.function_declarations.1.name"},
		{gemini, withFields(gemini, `"tools":[{"googleSearch":{}},{"functionDeclarations":[]}]`), ""},
	} {
		r := read(t, c.format, c.body)
		if r.CanRecall != (c.path != "") || !r.CanRecall && r.Write(history.Plan{}) != c.body {
			t.Errorf("%s: CanRecall is %v", c.body, r.CanRecall)
		}
		for _, plan := range []history.Plan{{}, {Summary: "So far."}} {
			out := r.Write(plan)
			if r.CanRecall && (gjson.Get(out, c.path).Str != "echo_recall" || strings.Count(out, `"echo_`) != 1) {
				t.Errorf("echo_recall is not at %s alone: %s", c.path, out)
			}
		}
	}
}
