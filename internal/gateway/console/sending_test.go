package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/echo/echo/pkg/events"
)

const (
	box   = "#composer textarea"
	texts = `$$(".message .text").map((e) => e.innerText)`
)

// A front stands before a gateway. While it has a handler, that gets the commands.
type front struct {
	url     string
	gateway http.Handler
	handler atomic.Pointer[http.HandlerFunc]
}

func newFront(t *testing.T, gateway string) *front {
	target, err := url.Parse(gateway)
	check(t, err)
	f := &front{gateway: httputil.NewSingleHostReverseProxy(target)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := f.handler.Load(); handler != nil && r.Method == http.MethodPost {
			(*handler)(w, r)
			return
		}
		f.gateway.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *front) intercept(handler http.HandlerFunc) { f.handler.Store(&handler) }

func TestMessagesWaitInOrderUnderTheirOwnIDs(t *testing.T) {
	e := new(echo).start(t)
	f, stalled := newFront(t, e.url), make(chan struct{})
	b := openTab(t, f.url+"/#/r")
	b.see("#connection", "Live")
	f.intercept(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-stalled:
		case <-t.Context().Done():
		}
		http.Error(w, "", http.StatusGatewayTimeout)
	})
	b.write(box, "one\rtwo\r")
	const outbox = `$$("#outbox li").map((li) => li.querySelector(".text").innerText + " " + li.querySelector(".state").innerText)`
	b.expect(outbox, "one sending,two sending")
	close(stalled)
	b.see("#outbox", "status 504. Trying again.")
	b.fits("sending")
	b.do(chromedp.Reload())
	b.expect(outbox, "one sending,two sending")

	// Now each arrives, and its answer is lost.
	f.intercept(func(w http.ResponseWriter, r *http.Request) {
		f.gateway.ServeHTTP(httptest.NewRecorder(), r)
		http.Error(w, "", http.StatusBadGateway)
	})
	b.expect(texts, "one")
	b.expect(outbox, "two sending")
	f.handler.Store(nil)
	b.expect(texts, "one,two")
	b.expect(`sessionStorage.length + $("#composer textarea").value`, "0")
	// No model is configured, which is no error.
	b.see("#composer label", "The agent has no model")
	b.count(".ending, .error:not(:empty)", 0)
}

func TestAMessageThatFailsInAnotherRecordIsKept(t *testing.T) {
	e := new(echo).start(t)
	e.add("other", events.Message{Text: "Hello"})
	f, left := newFront(t, e.url), make(chan struct{})
	f.intercept(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-left:
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"code":"limit","error":"It is too long."}`)
	})
	b := openTab(t, f.url+"/#/r")
	b.write(box, "Keep this.\r")
	b.click("#record-list a")
	b.see(row(1), "Hello")
	close(left)
	b.see("#unsent", "Not sent to r: “Keep this.”. It is too long.")
	b.fits("unsent")
	b.click("#unsent a")
	b.see("#outbox", "It is too long.")
	b.count("#unsent p", 0)
	f.handler.Store(nil)
	b.click("#outbox .edit")
	b.keys(" Please.\r")
	b.expect(texts, "Keep this. Please.")
}

func TestADraftBelongsToItsRecord(t *testing.T) {
	e := new(echo).start(t)
	e.add("a", events.Message{Text: "In a."})
	e.add("b", events.Message{Text: "In b."})
	b := openTab(t, e.url+"/#/a")
	b.write(box, "Half a tho")
	b.click(`#record-list [title="b"]`)
	b.see(row(1), "In b.")
	b.expect(`$("#composer textarea").value`, "")
	b.click(`#record-list [title="a"]`)
	b.see(row(1), "In a.")
	b.keys("ug")
	b.do(chromedp.Reload())
	b.see(row(1), "In a.")
	b.keys("ht")
	b.click("#send")
	b.secondClick("#send")
	b.expect(texts, "In a.,Half a thought")
	b.click(row(1) + " .action")
	b.see(row(1)+" .state", "pinned")
	b.secondClick(row(1) + " .action")
	b.write(box, "Last.\r")
	b.expect(texts, "In a.,Half a thought,Last.")
	b.see(row(1)+" .state", "pinned")
}

func TestErrorsClearAndCopyWaitsWhileTheServerIsAway(t *testing.T) {
	e := new(echo).start(t)
	e.add("r", events.Message{Text: "Hello"})
	b := openTab(t, e.url+"/#/r")
	b.click(`#formats [value="openai"]`)
	b.see("#context-json", `"messages"`)
	b.count("#copy", 1)
	e.stop()
	b.click(row(1) + " .action")
	b.see(row(1), "cannot be reached")
	b.write("#search input", "hello\r")
	b.see("#hits", "cannot be reached")
	b.write("#open input", "r")
	b.see("#records-note", "cannot be reached")
	b.click(`#formats [value="gemini"]`)
	b.expect(`$$("#copy").length + document.querySelector("#context-json").textContent`, "0")
	e.start(t)
	b.see("#context-json", `"contents"`)
	b.count("#copy", 1)
	b.expect(`/cannot be reached/.test(document.body.innerText) + $("#connection").innerText`, "falseLive")
}
