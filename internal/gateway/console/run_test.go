package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/echo/echo/internal/llm/llmtest"
)

// What a piece may be, beside a chunk of the reply.
const finish, breakOff, tooMany = "<finish>", "<break off>", "<429>"

// piecewise starts Echo with a model that does nothing but what the channel says.
func piecewise(t *testing.T) (*echo, chan<- string) {
	pieces := make(chan string, 3)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice that the client has left
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			var piece string
			select {
			case <-r.Context().Done():
				return
			case piece = <-pieces:
			}
			switch piece {
			case finish:
				fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
				return
			case breakOff:
				panic(http.ErrAbortHandler)
			case tooMany:
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%q}}]}`+"\n\n", piece)
			_ = http.NewResponseController(w).Flush()
		}
	}))
	t.Cleanup(model.Close)
	return (&echo{config: withModel(model.URL)}).start(t), pieces
}

func TestStreamedReply(t *testing.T) {
	e, pieces := piecewise(t)
	b := openTab(t, e.url)
	b.click("#start")
	b.see("#connection", "Live")
	b.write(box, "Why is the sky blue?\r")
	b.see("#run", "The agent is working")
	pieces <- "Air scatters "
	b.see("#draft", "Air scatters")
	pieces <- "<b>blue</b> light."
	b.see("#draft", "Air scatters <b>blue</b> light.")
	b.fits("streaming")

	// A long reply that the reader has scrolled into stays open, and where it is.
	pieces <- strings.Repeat(" And more of that.", 340) + " The end."
	b.see("#draft", "The end.")
	b.expect(`$$("#latest").length || ($("#scroller").scrollTop -= 100, 0)`, "1")
	top := b.eval(`Math.round($("#draft").getBoundingClientRect().top)`)
	pieces <- finish
	b.see(row(2), "The end.")
	b.count("#run", 0)
	b.expect(fmt.Sprintf(`Math.trunc(($('%s .text').getBoundingClientRect().top - %s) / 3)`, row(2), top), "0")

	b.keys("And sunsets?\rAnd rain?\r")
	pieces <- "At dusk"
	b.expect(`$("#draft")?.innerText`, "At dusk")
	b.see(row(4), "And rain?")
	b.do(chromedp.Reload())
	b.see("#connection", "Live")
	pieces <- " it is red"
	b.expect(`$("#draft")?.innerText`, "[…]  it is red")
	b.click("#stop")
	b.see("#run", "it is red\n\nThis unfinished reply was not kept.")
	b.expect(`$$(".ending").map((e) => e.dataset.of + " " + e.innerText)`, "3 No reply: the agent was stopped. Retry,4 No reply: the agent was stopped. Retry")
	b.fits("stopped")
}

func TestRetriesAndSilenceAreToldAsTheyHappen(t *testing.T) {
	e, pieces := piecewise(t)
	b := openTab(t, e.url+"/#/r")
	b.see("#connection", "Live")
	b.write(box, "Hello?\r")
	pieces <- tooMany
	b.see("#run", "The provider is getting too many requests. Trying again (attempt 2).")
	pieces <- "Hal"
	b.see("#draft", "Hal")
	pieces <- breakOff
	b.see("#run", "The connection to the model broke, or its server failed. Trying again (attempt 3).")
	b.eval(`(Date.now = ((now) => () => now() + 30_000)(Date.now))`)
	b.see("#run", "Nothing from the model for 3")
	b.fits("retrying")
	pieces <- "Hal"
	pieces <- breakOff
	b.see(".ending", "The connection to the model broke, or its server failed. Check that the server is up. Retry")
	b.expect(`/EOF/.test(document.body.innerText)`, "false")
}

func TestAFailureStaysBesideItsMessageUntilARetry(t *testing.T) {
	model := llmtest.OpenAI(t, llmtest.Replies(llmtest.Reply{Status: http.StatusUnauthorized, Text: "Wrong key."}, llmtest.Reply{Text: "Here I am."}))
	e := (&echo{config: withModel(model.URL)}).start(t)
	b := openTab(t, e.url+"/#/r")
	b.see("#connection", "Live")
	b.write(box, "Hello?\r")
	failure := row(1) + " + .ending"
	b.see(failure, "The provider refused the key. Check the agent's api_key")
	b.click(failure + " summary")
	b.see(failure, "Wrong key.")
	b.fits("failure")

	e.stop() // as after the key has been mended
	e.start(t)
	b.do(chromedp.Reload())
	b.write(box, "Anyone?\r")
	b.see(row(3), "Here I am.")
	b.click("#brand")
	b.click("#record-list a")
	b.see(failure, "The provider refused the key.")
	b.click(failure + " .retry")
	b.expect(texts, "Hello?,Anyone?,Here I am.,Here I am.")
	b.count(".ending", 0)
}
