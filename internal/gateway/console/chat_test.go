package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/tool"
)

func TestStreamedReply(t *testing.T) {
	// Each piece is a chunk of the reply. An empty one ends it.
	pieces := make(chan string, 3)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for http.NewResponseController(w).Flush() == nil {
			select {
			case <-r.Context().Done():
				return
			case piece := <-pieces:
				if piece == "" {
					fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
					return
				}
				fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%q}}]}`+"\n\n", piece)
			}
		}
	}))
	t.Cleanup(model.Close)
	e := (&echo{config: withModel(model.URL)}).start(t)
	b := openTab(t, e.url)
	b.click("#start")
	b.see("#connection", "Live")
	b.write("#composer textarea", "Why is the sky blue?\r")
	b.see("#run", "The agent is working")
	pieces <- "Air scatters "
	b.see("#draft", "Air scatters")
	pieces <- "<b>blue</b> light."
	b.see("#draft", "Air scatters <b>blue</b> light.")
	b.fits("streaming")
	pieces <- ""
	b.see(row(2), "Air scatters <b>blue</b> light.")
	b.count("#run", 0)

	b.keys("And sunsets?\r")
	pieces <- "At dusk"
	b.expect(`$("#draft")?.innerText`, "At dusk")
	b.click("#stop")
	b.see("#ending", "stopped")
	b.count("#run", 0)
}

// The clinic's test has the other components.
func TestQuestions(t *testing.T) {
	questions := []tool.Question{
		tool.Form("Who is <i>travelling</i>?", json.RawMessage(`{"type":"object","required":["name","seats"],"properties":{
			"name":{"type":"string","title":"Full name","pattern":"^[A-Z]"},
			"seats":{"type":"integer","minimum":1,"default":2},
			"class":{"oneOf":[{"const":1,"title":"First"},{"const":2,"title":"Second"}]},
			"email":{"type":"string","format":"email","description":"For the tickets"},
			"meals":{"type":"array","items":{"enum":["lunch","dinner"]}},
			"quiet":{"type":"boolean","title":"Quiet coach"}}}`)),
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
	b.do(chromedp.Reload())
	b.see(".question h2", "Who is <i>travelling</i>?")
	b.screen(1280, 1400, "light")
	b.fits("questions")
	b.screen(360, 740, "dark")
	b.fits("questions-narrow")

	b.write(`[name="name"]`, "john doe\r")
	b.see(`[data-component="form"] .error`, "stays open")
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
	b.write(`[name="name"]`, kb.Home+kb.Delete+"J"+kb.Tab+kb.Tab+"S"+kb.Tab+kb.Tab+kb.Tab+" "+kb.Tab+" "+kb.Tab+"\r")
	b.see(".message", "All done.")

	got, err := json.Marshal(<-answered)
	check(t, err)
	const want = `[{"action":"accept","value":{"name":"John doe","seats":2,"class":2,"meals":["dinner"],"quiet":true}},` +
		`{"action":"accept"},{"action":"accept","value":[1,2]},{"action":"decline"}]`
	if string(got) != want {
		t.Errorf("the tool got %s, want %s", got, want)
	}
}
