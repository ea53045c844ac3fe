package stage_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// budgeted returns a rig with a budget and no topics.
func budgeted(maxTokens int) *rig {
	r := newRig()
	r.configure(events.Options{Topic: "none", MaxTokens: &maxTokens})
	return r
}

func (r *rig) addMessage(m events.Message) {
	if err := r.send(events.Command{Message: m}); err != nil {
		panic(err)
	}
}

func (r *rig) addRaw(format, raw string, args ...any) {
	r.addMessage(events.Message{Format: format, Raw: fmt.Appendf(nil, raw, args...)})
}

func (r *rig) addCall(id, name string, arguments any) {
	r.addMessage(events.Message{Role: "assistant", ToolCalls: []events.ToolCall{{ID: id, Name: name, Arguments: must(events.Marshal(arguments))}}})
}

func (r *rig) addResult(id, text string) {
	r.addMessage(events.Message{ID: "result-" + id, Role: "tool", ToolCallID: id, Text: text})
}

// request returns the context in a format, which its provider must take.
func (r *rig) request(t interface{ Fatalf(string, ...any) }, format string) gjson.Result {
	body, err := r.reader.Read(ctx, "r", events.ReadContext, events.Query{Format: format})
	if err == nil {
		err = providertest.Check(format, body)
	}
	if err != nil {
		t.Fatalf("%s: %v in %.2000s", format, err, body)
	}
	return gjson.ParseBytes(body)
}

// beforeAndAfterSettling holds a context to the same while the stages are behind.
func (r *rig) beforeAndAfterSettling(check func()) {
	check()
	r.settle()
	check()
}

// textTokens counts all the text of a request, whatever field it is in.
func textTokens(v gjson.Result) (tokens int) {
	if v.Type == gjson.String {
		return tokenizer.Count(v.Str)
	}
	if v.Type == gjson.JSON {
		for key, inner := range v.ForEach {
			if key.Str != "type" && key.Str != "role" && !strings.HasSuffix(strings.ToLower(key.Str), "id") {
				tokens += textTokens(inner)
			}
		}
	}
	return tokens
}

func words(n int) string { return strings.Repeat("ponder ", n) }

func pdf(pages int) string {
	return base64.StdEncoding.EncodeToString([]byte("%PDF-1.4\n" + strings.Repeat("1 0 obj << /Type /Page >> endobj\n", pages)))
}

func TestAllThatIsSentCountsAndFits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ format, raw string }{
		"thinking":          {"anthropic", `{"role":"assistant","content":[{"type":"thinking","thinking":%q,"signature":"s"},{"type":"text","text":"It is 42."}]}`},
		"reasoning_content": {"openai", `{"role":"assistant","reasoning_content":%q,"content":"It is 42."}`},
		"a thought":         {"gemini", `{"role":"model","parts":[{"thought":true,"text":%q},{"text":"It is 42."}]}`},
		"a reasoning item": {"responses", `{"output":[{"type":"reasoning","id":"rs_1","encrypted_content":"e","summary":[{"type":"summary_text","text":%q}]},
			{"type":"message","id":"msg_1","role":"assistant","status":"completed","content":[{"type":"output_text","text":"It is 42.","annotations":[]}]}]}`},
		"a server tool's result": {"anthropic", `{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"code_execution","input":{}},
			{"type":"code_execution_tool_result","tool_use_id":"s","content":{"type":"code_execution_result","stdout":%q}},{"type":"text","text":"It is 42."}]}`},
	} {
		for _, size := range []int{300, 16000} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				r := budgeted(1000)
				r.add("What is it?")
				r.addRaw(c.format, c.raw, words(size))
				r.add("Are you sure?")
				r.beforeAndAfterSettling(func() {
					got := r.request(t, c.format)
					sent, reported := textTokens(got), int(got.Get("tokens").Int())
					if sent > reported || reported > 1000 || strings.Contains(got.Raw, words(size)) != (size == 300) {
						t.Errorf("%d tokens are sent, and %d reported: %.300s", sent, reported, got.Raw)
					}
					if !strings.Contains(got.Raw, "What is it?") || !strings.Contains(got.Raw, "It is 42.") {
						t.Errorf("text has given way: %.300s", got.Raw)
					}
				})
				if stored := r.messages()[1]; stored.Tokens < size {
					t.Errorf("the reply is said to have %d tokens", stored.Tokens)
				}
				other := map[bool]string{true: "gemini", false: "openai"}[c.format == "openai"]
				if tokens := r.request(t, other).Get("tokens").Int(); tokens > 40 {
					t.Errorf("%s is sent the text alone, which is counted as %d", other, tokens)
				}
			})
		}
	}
}

func TestADocumentOverTheBudgetIsRefusedAndLaterLeftOut(t *testing.T) {
	t.Parallel()
	r := budgeted(1000)
	r.add("My name is Ada.")
	r.addRaw("anthropic", `{"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":%q}},{"type":"text","text":"Sum it up."}]}`, pdf(40))
	r.beforeAndAfterSettling(func() {
		if _, err := r.reader.Read(ctx, "r", events.ReadContext, events.Query{Format: "anthropic"}); code(err) != events.CodeOverBudget {
			t.Errorf("got %v, want over_budget", err)
		}
	})
	r.add("Never mind.")
	r.beforeAndAfterSettling(func() {
		got := r.request(t, "anthropic").Raw
		if strings.Contains(got, pdf(40)) || !strings.Contains(got, "Sum it up.") || !strings.Contains(got, "Ada") {
			t.Errorf("got %.300s", got)
		}
	})
}

func TestImagesTakeTheirRoomInTheWindow(t *testing.T) {
	t.Parallel()
	r := budgeted(8000)
	for n := range 30 {
		r.addRaw("openai", `{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/%d.png"}},{"type":"text","text":"Parcel P-%[1]d00 came."}]}`, n)
	}
	r.settle()
	got := r.request(t, "openai")
	if !strings.Contains(got.Raw, "/29.png") || strings.Contains(got.Raw, "/0.png") || !strings.Contains(got.Get("messages.0").Raw, "Summary") || got.Get("tokens").Int() > 8000 {
		t.Errorf("got %s", got.Raw)
	}
}

func TestWhatRenderingAddsIsCounted(t *testing.T) {
	t.Parallel()
	r := budgeted(0)
	for range 20 {
		r.addMessage(events.Message{Role: "assistant", Text: "Still there?"})
	}
	for budget := 20; budget < 60; budget++ {
		body := gjson.ParseBytes(must(r.reader.Read(ctx, "r", events.ReadContext, events.Query{Format: "anthropic", MaxTokens: budget})))
		plain := must(r.reader.Context(ctx, "r", events.Query{MaxTokens: budget}))
		shown, tokens := strings.Count(body.Raw, "Still there?"), int(body.Get("tokens").Int())
		if tokens > budget || tokens <= shown*plain.Messages[0].Tokens {
			t.Errorf("budget %d: %s", budget, body.Raw)
		}
	}
}

func TestTheModelSeesThatItMadeACallOverTheBudget(t *testing.T) {
	t.Parallel()
	r := budgeted(1000)
	r.add("Use tabs.", "Write the parser.")
	r.addCall("w", "write_file", map[string]string{"path": "parser.go", "content": "package first\n" + strings.Repeat("x := \"a\" + y\n", 3000) + "// last"})
	r.addResult("w", "Wrote 39000 bytes.")
	sees := func(least int64) func() {
		return func() {
			for _, format := range providertest.Formats {
				got := r.request(t, format)
				for _, want := range []string{"Use tabs.", "write_file", "parser.go", "package first", "// last", "Wrote 39000 bytes."} {
					if !strings.Contains(got.Raw, want) {
						t.Errorf("%s lacks %q: %.400s", format, want, got.Raw)
					}
				}
				if tokens := got.Get("tokens").Int(); tokens < least || tokens > 1000 {
					t.Errorf("%s has %d tokens", format, tokens)
				}
			}
		}
	}
	r.beforeAndAfterSettling(sees(850))
	r.addCall("t", "test", map[string]string{})
	r.addResult("t", "ok")
	r.beforeAndAfterSettling(sees(100))
}

func testLog(failAt int) string {
	var log strings.Builder
	for n := range 1200 {
		if fmt.Fprintf(&log, "ok  \tshop/package%d\t0.01s\n", n); n == failAt {
			log.WriteString("FAIL TestRefund\n")
		}
	}
	return log.String()
}

func TestTheNewestResultShowsItsStartEndAndErrorsAndCanBeReadOn(t *testing.T) {
	t.Parallel()
	for _, failAt := range []int{600, 1199} {
		r, whole := budgeted(2000), testLog(failAt)
		r.add("Run the tests.")
		r.addCall("a", "edit", map[string]string{"path": "refund.go"})
		r.addResult("a", "Edited.")
		read := ""
		for step, text := 0, whole; ; step++ {
			id := fmt.Sprint("call", step)
			r.addCall(id, "run", map[string]string{})
			r.addResult(id, text)
			var shown events.ContextMessage
			r.beforeAndAfterSettling(func() {
				c := must(r.context())
				shown = c.Messages[len(c.Messages)-1]
				if step > 0 {
					return
				}
				for _, want := range []string{"package0\t", "package1199\t", "FAIL TestRefund"} {
					if !strings.Contains(shown.Text, want) || shown.Kind != events.KindShortened {
						t.Fatalf("the %s result lacks %q: %s", shown.Kind, want, shown.Text)
					}
				}
				if c.Tokens < 1900 || c.Tokens > 2000 || c.Messages[2].Text != "Edited." {
					t.Fatalf("%d tokens, and the step before is %q", c.Tokens, c.Messages[2].Text)
				}
			})
			// Each recall's result is over the budget again, and yet leads on.
			note := regexp.MustCompile(`\n\[.*\(Archived (\S+)\) from offset (\d+)\]`).FindStringSubmatchIndex(shown.Text)
			if note == nil {
				read += shown.Text
				break
			}
			read += shown.Text[:note[0]]
			original := must(r.reader.Recall(ctx, "r", shown.Text[note[2]:note[3]])).Text
			text = string([]rune(original)[must(strconv.Atoi(shown.Text[note[4]:note[5]])):])
		}
		if read != whole {
			t.Errorf("reading on gave %d of %d bytes", len(read), len(whole))
		}
	}
}

func TestAllOfTheLatestStepIsShownHoweverItWasSent(t *testing.T) {
	t.Parallel()
	log := testLog(600)
	for format, raws := range map[string][]string{
		"anthropic": {
			`{"role":"assistant","content":[{"type":"thinking","thinking":"I will look.","signature":"s"},{"type":"tool_use","id":"a","name":"f","input":{}}]}`,
			fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":%q},{"type":"text","text":"Be brief, it is noon."}]}`, log),
		},
		"responses": {
			fmt.Sprintf(`{"type":"reasoning","id":"rs_1","encrypted_content":%q,"summary":[{"type":"summary_text","text":"I will look."}]}`, strings.Repeat("ab", 6000)),
			`{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{}"}`,
			`{"type":"function_call","id":"fc_2","call_id":"b","name":"f","arguments":"{}"}`,
			fmt.Sprintf(`{"type":"function_call_output","call_id":"a","output":%q}`, log),
			`{"type":"function_call_output","call_id":"b","output":"noon"}`,
		},
	} {
		for _, capacity := range []int{4, 50} {
			r := newRig()
			r.configure(events.Options{Topic: "none", Capacity: &capacity})
			r.add("Run the tests.")
			for _, raw := range raws {
				r.addRaw(format, "%s", raw)
			}
			r.beforeAndAfterSettling(func() {
				got := r.request(t, format)
				for _, want := range []string{"Run the tests.", "I will look.", "FAIL TestRefund", "noon"} {
					if !strings.Contains(got.Raw, want) || got.Get("tokens").Int() < 7500 {
						t.Errorf("%s, capacity %d: no %q in %.300s", format, capacity, want, got.Raw)
					}
				}
			})
		}
	}
}

func TestAStrayStaysWhileItsRepliesAwaitTheirVerdicts(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.configure(events.Options{Topic: "SIMT"})
	r.add("sky", "pizza?")
	r.settle()
	r.addCall("a", "look", map[string]string{})
	r.addResult("a", "Margherita.")
	r.add("sky again")
	r.beforeAndAfterSettling(func() {
		if got := r.request(t, "openai").Raw; !strings.Contains(got, "pizza?") {
			t.Errorf("got %s", got)
		}
	})
}

func TestNewestCallsThatCannotBeShownAreOverBudget(t *testing.T) {
	t.Parallel()
	r := budgeted(60)
	r.add("Look.")
	m := events.Message{Role: "assistant"}
	for n := range 30 {
		m.ToolCalls = append(m.ToolCalls, events.ToolCall{ID: fmt.Sprint("c", n), Name: "look"})
	}
	r.addMessage(m)
	if _, err := r.context(); code(err) != events.CodeOverBudget || !strings.Contains(err.Error(), "newest tool calls") {
		t.Errorf("got %v", err)
	}
}

func TestALatestUserMessageOverTheBudgetIsNeverAStub(t *testing.T) {
	t.Parallel()
	r := budgeted(1000)
	r.add(strings.Repeat(long(""), 10) + " When does the last one leave?")
	r.beforeAndAfterSettling(func() {
		if _, err := r.context(); code(err) != events.CodeOverBudget {
			t.Errorf("got %v, want over_budget", err)
		}
		if c := must(r.reader.Context(ctx, "r", events.Query{MaxTokens: 5000})); !strings.HasSuffix(c.Messages[0].Text, "leave?") {
			t.Errorf("a larger budget gives %.100q", c.Messages[0].Text)
		}
	})
}

func TestTheTurnBeingAnsweredKeepsItsReasoning(t *testing.T) {
	t.Parallel()
	for format, raw := range map[string]string{
		"anthropic": `{"role":"assistant","content":[{"type":"thinking","thinking":"I will look.","signature":"s"},{"type":"text","text":%q},{"type":"tool_use","id":"a","name":"look","input":{}}]}`,
		"openai":    `{"role":"assistant","reasoning_content":"I will look.","content":%q,"tool_calls":[{"id":"a","type":"function","function":{"name":"look","arguments":"{}"}}]}`,
		"gemini":    `{"role":"model","parts":[{"thought":true,"text":"I will look."},{"text":%q},{"functionCall":{"id":"a","name":"look","args":{}},"thoughtSignature":"c2ln"}]}`,
	} {
		for _, textSize := range []int{400, 9000} {
			r := budgeted(8000)
			r.add("Hello.", "I have a question.", "Look it up.")
			r.addRaw(format, raw, words(textSize))
			r.addResult("a", strings.Repeat("found ", 7900))
			r.beforeAndAfterSettling(func() {
				got := r.request(t, format)
				if tokens := got.Get("tokens").Int(); !strings.Contains(got.Raw, "I will look.") || tokens < 7800 || tokens > 8000 {
					t.Errorf("%s, a text of %d: %d tokens in %.500s", format, textSize, tokens, got.Raw)
				}
			})
		}
	}
}

// rawShapes are a reply with a call and its result in each format. They take the reasoning,
// the text, the call's id and its argument; and the id and the result.
var rawShapes = map[string][2]string{
	"anthropic": {
		`{"role":"assistant","content":[{"type":"thinking","thinking":%q,"signature":"s"},{"type":"text","text":%q},{"type":"tool_use","id":%q,"name":"f","input":{"a":%q}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":[{"type":"text","text":%q},{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}]}]}`,
	},
	"openai": {
		`{"role":"assistant","reasoning_content":%q,"content":%q,"tool_calls":[{"id":%q,"type":"function","function":{"name":"f","arguments":"{\"a\":\"%s\"}"}}]}`,
		`{"role":"tool","tool_call_id":%q,"content":%q}`,
	},
	"gemini": {
		`{"role":"model","parts":[{"thought":true,"text":%q},{"text":%q},{"functionCall":{"id":%q,"name":"f","args":{"a":%q}},"thoughtSignature":"c2ln"}]}`,
		`{"role":"user","parts":[{"functionResponse":{"id":%q,"name":"f","response":{"output":%q}}}]}`,
	},
	"responses": {
		`{"output":[{"type":"reasoning","id":"rs_%[3]s","encrypted_content":"e","summary":[{"type":"summary_text","text":%[1]q}]},
		{"type":"message","id":"msg_%[3]s","role":"assistant","status":"completed","content":[{"type":"output_text","text":%[2]q,"annotations":[]}]},
		{"type":"function_call","id":"fc_%[3]s","call_id":%[3]q,"name":"f","arguments":"{\"a\":\"%[4]s\"}"}]}`,
		`{"type":"function_call_output","call_id":%q,"output":%q}`,
	},
}

func TestEveryFormatIsAcceptedAndFitsAndHasTheNewestCall(t *testing.T) {
	t.Parallel()
	checkOnFalseClock(t, func(t *rapid.T) {
		r, options := newRig(), drawOptions(t)
		options.MaxTokens = new(rapid.SampledFrom([]int{150, 600, 2500}).Draw(t, "budget"))
		r.configure(*options)
		some := func() string { return words(rapid.SampledFrom([]int{1, 1, 60, 900}).Draw(t, "words")) }
		for step := range rapid.IntRange(1, 6).Draw(t, "steps") {
			if rapid.Bool().Draw(t, "asks") {
				r.add(rapid.SampledFrom([]string{"sky please", "pizza please"}).Draw(t, "subject"))
			}
			from, id := rapid.SampledFrom(providertest.Formats).Draw(t, "from"), fmt.Sprint("call", step, "x")
			r.addRaw(from, rawShapes[from][0], some(), some(), id, some())
			r.addRaw(from, rawShapes[from][1], id, some())
			if rapid.Bool().Draw(t, "settles") {
				r.settle()
			}
			for _, format := range providertest.Formats {
				got := r.request(t, format)
				sent, reported := strings.Count(got.Raw, "ponder"), int(got.Get("tokens").Int())
				if sent > reported || reported > *options.MaxTokens || !strings.Contains(got.Raw, id) {
					t.Fatalf("%s: %d words are sent in %s", format, sent, brief(got))
				}
			}
		}
	})
}
