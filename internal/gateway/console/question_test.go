package console_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/tool"
)

// The clinic's test has the other components.
func TestQuestions(t *testing.T) {
	questions := []tool.Question{
		tool.Form("Who is <i>travelling</i>?", json.RawMessage(`{"type":"object","required":["name","seats"],"properties":{
			"name":{"type":"string","title":"Full name","pattern":"^[A-Z]"},
			"seats":{"type":"integer","minimum":1,"default":2},
			"class":{"oneOf":[{"const":1,"title":"First"},{"const":2,"title":"Second"}]},
			"focus":{"type":"string","format":"email","description":"For the tickets"},
			"meals":{"type":"array","items":{"enum":["lunch","dinner"]}},
			"remove":{"type":"boolean","title":"Quiet coach"}}}`)),
		tool.URL("Pay here.", "https://pay.example.com/1"),
		{Component: "seat_map", Input: json.RawMessage(`{"rows":3}`), Schema: json.RawMessage(`{"type":"array"}`)},
		tool.Pills("Insurance?", tool.Options("Yes", "No")...),
	}
	answered := make(chan []tool.Answer, 1)
	ask := tool.Tool{Name: "ask", Description: "Asks.", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
		if len(call.Answers) == 0 {
			return tool.Result{Questions: questions}, nil
		}
		answered <- call.Answers
		return tool.Result{Text: "Noted."}, nil
	}}
	model := llmtest.OpenAI(t, llmtest.Replies(llmtest.Reply{Calls: []llmtest.Call{{Name: "ask"}}}, llmtest.Reply{Text: "All done."}))
	e := (&echo{config: withModel(model.URL), tools: []tool.Tool{ask}}).start(t)
	b := openTab(t, e.url+"/#/r")
	b.write("#composer textarea", "Book a train.\r")
	b.count(".question", 4)
	b.keys("12") // a question takes no focus from the box
	b.expect(`document.activeElement.value`, "12")
	b.do(chromedp.Reload())
	b.see(".question h2", "Who is <i>travelling</i>?")
	b.screen(1280, 1400, "light")
	b.fits("questions")
	b.screen(360, 740, "dark")
	b.fits("questions-narrow")

	b.write(`[data-name="name"]`, "john doe\r")
	b.see(`[data-name="name"] ~ .error`, "does not match pattern")
	b.count(".error:not(:empty)", 1)
	b.expect(`$$(".field [data-name]").map((e) => e.dataset.name)`, "name,seats,class,focus,meals,remove")
	b.fits("refused")
	// What is typed in one question outlasts the answers to the others.
	b.click(`[data-component="pills"] .decline`)
	b.count(".question", 3)
	b.expect(`$(".question a").href`, "https://pay.example.com/1")
	b.click(`[data-component="url"] .primary`)
	b.count(".question", 2)
	b.write(`[data-component="seat_map"] textarea`, "[1, 2")
	b.click(`[data-component="seat_map"] .primary`)
	b.see(`[data-component="seat_map"] .error`, "not JSON")
	b.write(`[data-component="seat_map"] textarea`, kb.End+"]"+kb.Tab+"\r")
	b.count(".question", 1)
	b.write(`[data-name="name"]`, kb.Home+kb.Delete+"J"+kb.Tab+kb.Tab+"S"+kb.Tab+kb.Tab+kb.Tab+" "+kb.Tab+" "+kb.Tab+"\r")
	b.see(".message", "All done.")

	got, err := json.Marshal(<-answered)
	check(t, err)
	const want = `[{"action":"accept","value":{"name":"John doe","seats":2,"class":2,"meals":["dinner"],"remove":true}},` +
		`{"action":"accept"},{"action":"accept","value":[1,2]},{"action":"decline"}]`
	if string(got) != want {
		t.Errorf("the tool got %s, want %s", got, want)
	}
}
