package reply_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
)

var twoRounds = []llmtest.Reply{
	{Reasoning: "Hm.", Text: "Wait.", Calls: []llmtest.Call{recall}},
	{Reasoning: "So.", Calls: []llmtest.Call{recall, weather}},
}

func TestResponsesRoundsAreOneResponse(t *testing.T) {
	r := responses.relay(t, true, responses.answers(t, twoRounds...)...)
	for i, data := range dataOf(r.out) {
		equal(t, "sequence number", gjson.Get(data, "sequence_number").Int(), int64(i))
	}
	equal(t, "ids", fields(r.out, "response.id"), "resp_1 resp_1")
	equal(t, "indexes", fields(r.out, "output_index"), "0 0 0 1 1 1 1 2 2 2 3 3 3 3")
	equal(t, "output", fields(r.out, "response.output.#.id"), `[] ["rs_1","msg_1","rs_2","fc_2_1"]`)
	equal(t, "seen", gjson.Get(r.seen, "output.#.id").Raw, `["rs_1","msg_1","rs_2","fc_2_1"]`)
	equal(t, "keeps the encrypted content", gjson.Get(r.seen, "output.#.encrypted_content|#").Int(), 2)

	w := responses.whole()
	r = w.relay(t, true, w.answers(t, twoRounds...)...)
	equal(t, "whole", gjson.Get(r.out, "[id,output.#.id]").Raw, `["resp_2",["rs_1","msg_1","rs_2","fc_2_1"]]`)
}

func TestReasoningThatLedOnlyToAHiddenCallIsNotSentBack(t *testing.T) {
	r := responses.relay(t, true, responses.answers(t, llmtest.Reply{Reasoning: "Hm.", Calls: []llmtest.Call{recall}}, llmtest.Reply{Reasoning: "So.", Text: "Red."})...)
	equal(t, "streamed", fields(r.out, "item.id"), "rs_1 rs_1 rs_2 rs_2 msg_2 msg_2")
	equal(t, "output", fields(r.out, "response.output.#.id"), `[] ["rs_2","msg_2"]`)
	equal(t, "seen", gjson.Get(r.seen, "output.#.id").Raw, `["rs_2","msg_2"]`)
	equal(t, "raw", gjson.Get(r.rounds[0].Raw, "output.#.id").Raw, `["rs_1","fc_1_0"]`)

	const hidden = `{"type":"function_call","name":"echo_recall"}`
	r = responses.whole().relay(t, true, `{"output":[{"type":"reasoning","id":"a"},{"type":"reasoning","id":"b"},`+hidden+
		`,{"type":"reasoning","id":"c"},`+hidden+`,{"type":"function_call","id":"d","name":"f"}]}`)
	equal(t, "within a round", gjson.Get(r.out, "output.#.id").Raw, `["c","d"]`)
}

func TestResponsesEchoOnlyTheClientsTools(t *testing.T) {
	const own, hidden = `{"type":"function", "name":"weather"}`, `,{"type":"function","name":"echo_recall"}`
	for _, w := range []way{responses, responses.whole()} {
		for _, tools := range []string{own + hidden, `{"type":"namespace","tools":[` + own + hidden + `]}`} {
			answers := w.answers(t, llmtest.Reply{Calls: []llmtest.Call{recall}}, llmtest.Reply{Text: "Red."})
			for i, choice := range []string{"auto", "none"} {
				answers[i] = strings.ReplaceAll(answers[i], `"tools":[]`, fmt.Sprintf(`"tool_choice":%q,"tools":[%s]`, choice, tools))
			}
			equal(t, "one round", w.relay(t, true, answers[1]).out, strings.ReplaceAll(answers[1], hidden, ""))
			equal(t, "with nothing to hide", w.relay(t, false, answers[1]).out, answers[1])
			out := w.relay(t, true, answers...).out
			equal(t, "shows what the proxy asked for", strings.Contains(out, "echo_recall") || strings.Contains(out, "none"), false)
		}
	}
}

func TestResponsesOfServersThatLeaveThingsOut(t *testing.T) {
	for name, missing := range map[string]string{
		"indexes":          `"output_index":\d+,`,
		"sequence numbers": `"sequence_number":\d+,`,
		"early names":      `"name":"\w+","status":"in_progress",`,
		"starts":           `event: response.output_item.added\n.*\n\n`,
		"the final output": `"output":\[\{.*\}\],`,
		"items' events":    `event: response.(output|content|function|reasoning).*\n.*\n\n`,
	} {
		t.Run(name, func(t *testing.T) {
			answers := responses.answers(t, append(twoRounds, llmtest.Reply{Calls: []llmtest.Call{weather}})...)
			for i, answer := range answers {
				answers[i] = regexp.MustCompile(missing).ReplaceAllString(answer, "")
				equal(t, "lacks something", answers[i] != answer, true)
			}
			equal(t, "one round", responses.relay(t, true, answers[2]).out, answers[2])
			r := responses.relay(t, true, answers[:2]...)
			equal(t, "seen", responses.describe(t, r.seen), "Wait."+weatherCall)
			equal(t, "the client's", responses.relay(t, false, r.out).seen, r.seen)
			equal(t, "shows a hidden call", strings.Contains(r.out, "fc_1_0") || strings.Contains(r.out, "fc_2_0"), false)
		})
	}
}

func TestResponsesGoOnUnlessTheClientMustAnswer(t *testing.T) {
	const hidden = `{"type":"function_call","call_id":"b","name":"echo_recall","arguments":"{}"}`
	for item, again := range map[string]bool{
		`{"type":"web_search_call","id":"w"}`:                                            true,
		`{"type":"shell_call","call_id":"s"},{"type":"shell_call_output","call_id":"s"}`: true,
		`{"type":"shell_call","call_id":"s"}`:                                            false,
		`{"type":"custom_tool_call","call_id":"c","name":"sh","input":"ls"}`:             false,
		`{"type":"mcp_approval_request","id":"m"}`:                                       false,
	} {
		r := responses.whole().relay(t, true, `{"status":"completed","output":[`+item+","+hidden+`]}`)
		equal(t, item, r.last().Again, again)
		equal(t, "output", r.out, `{"status":"completed","output":[`+item+`]}`)
	}
}

func TestResponsesItemsCanBeSentBack(t *testing.T) {
	r := responses.whole().relay(t, true, `{"output":[
		{"type": "reasoning", "id": "rs", "summary": [], "status": null},
		{"type": "code_interpreter_call", "id": "ci", "outputs": null, "created_by": "x"}]}`)
	equal(t, "raw", r.last().Raw, `{"output":[{"type":"reasoning","id":"rs","summary":[]},{"type":"code_interpreter_call","id":"ci","outputs":null}]}`)
}
