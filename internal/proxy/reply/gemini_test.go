package reply_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
)

func parts(list string) string { return `{"candidates":[{"content":{"parts":[` + list + `]}}]}` }

func lastParts(list string) string {
	return `{"candidates":[{"content":{"parts":[` + list + `]},"finishReason":"STOP"}]}`
}

func TestGeminiRoundsHaveOneIDAndFinish(t *testing.T) {
	r := gemini.relay(t, true, gemini.answers(t, llmtest.Reply{Reasoning: "Hm.", Text: "Wait. ", Calls: []llmtest.Call{recall}}, llmtest.Reply{Text: "Red."})...)
	equal(t, "ids", fields(r.out, "responseId"), "response-1 response-1 response-1 response-1")
	equal(t, "finish", fields(r.out, "candidates.0.finishReason"), "STOP")
	equal(t, "seen", r.seen, `{"role":"model","parts":[{"text":"Hm.","thought":true},{"text":"Wait. Red."}]}`)
}

func TestGeminiPassesAHiddenCallsSignatureOn(t *testing.T) {
	signed := recall
	signed.Signature = "Uw=="
	for _, w := range []way{gemini, gemini.whole()} {
		r := w.relay(t, true, w.answers(t, llmtest.Reply{Calls: []llmtest.Call{signed, weather, weather}})...)
		const signatures = "[parts.0.thoughtSignature,parts.#.thoughtSignature]"
		equal(t, "seen", gjson.Get(r.seen, signatures).Raw, `["Uw==",["Uw=="]]`)
		equal(t, "the client's", w.relay(t, false, r.out).seen, r.seen)
		equal(t, "raw", gjson.Get(r.last().Raw, signatures).Raw, `["Uw==",["Uw=="]]`)
	}
}

func TestGeminiSplitsAChunkThatHasEverything(t *testing.T) {
	first := sse(lastParts(`{"text":"Wait."},{"functionCall":{"name":"echo_recall"}}`))
	equal(t, "at the bound", gemini.relay(t, true, first).out, sse(parts(`{"text":"Wait."}`), lastParts(`{"text":""}`)))
	second := sse(lastParts(`{"text":"","thoughtSignature":"Uw=="}`))
	r := gemini.relay(t, true, first, second)
	equal(t, "spliced", r.out, sse(parts(`{"text":"Wait."}`))+second)
	equal(t, "seen", r.seen, `{"role":"model","parts":[{"text":"Wait."},{"text":"","thoughtSignature":"Uw=="}]}`)
}

func TestGeminiHidesStreamedArguments(t *testing.T) {
	own := []string{parts(`{"functionCall":{"name":"f","willContinue":true}}`), lastParts(`{"functionCall":{}}`)}
	hidden := sse(
		parts(`{"functionCall":{"name":"echo_recall","willContinue":true}}`),
		parts(`{"functionCall":{"partialArgs":[{"jsonPath":"$.archive_id","stringValue":"a","willContinue":true}],"willContinue":true}}`),
		parts(`{"functionCall":{"partialArgs":[{"jsonPath":"$.archive_id","stringValue":"7"},{"jsonPath":"$.offset","numberValue":9}],"willContinue":true}}`),
		parts(`{"functionCall":{}}`))
	r := gemini.relay(t, true, hidden+sse(lastParts(`{"text":""}`)))
	equal(t, "raw", r.last().Raw, `{"role":"model","parts":[{"functionCall":{"name":"echo_recall","args":{"archive_id":"a7","offset":9}}}]}`)
	equal(t, "again", r.last().Again, true)
	equal(t, "beside the client's", gemini.relay(t, true, hidden+sse(own...)).out, sse(own...))
}

func TestGeminisBlockedPromptIsNoError(t *testing.T) {
	const blocked = `{"promptFeedback":{"blockReason":"SAFETY"}}`
	for _, answer := range []string{blocked, sse(blocked), "[" + blocked + "]"} {
		r := gemini.relay(t, true, answer)
		equal(t, "error", r.err, nil)
		equal(t, "output", r.out+r.seen, answer)
	}
}

func TestGeminisArrayMayBeIndented(t *testing.T) {
	w := way{gemini.format, "array"}
	array := func(elements ...string) string {
		return gjson.Get("["+strings.Join(elements, ",")+"]", "@pretty").Raw
	}
	hidden, text := `{"functionCall":{"name":"echo_recall"}}`, `{"text":"a \"}\\"}`
	second := array(parts(text), lastParts(text))
	equal(t, "one round", w.relay(t, true, second).out, second)
	r := w.relay(t, true, array(parts(hidden), parts(text), lastParts(hidden)), second)
	equal(t, "is JSON", gjson.Valid(r.out), true)
	equal(t, "texts", gjson.Get(r.out, "#.candidates.0.content.parts.0.text").Raw, `["a \"}\\","a \"}\\","a \"}\\"]`)
}
