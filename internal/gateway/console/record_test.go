package console_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/pkg/events"
)

// inView says whether a message is wholly inside the conversation's scroller.
func inView(n int) string {
	return fmt.Sprintf(`((m, s) => m?.top >= s.top && m?.bottom <= s.bottom)($('%s')?.getBoundingClientRect(), $("#scroller").getBoundingClientRect())`, row(n))
}

func TestConversation(t *testing.T) {
	e := (&echo{table: embeddingtest.Table(t)}).start(t)
	b := openTab(t, e.url)
	b.see("#records", "No records yet")
	b.fits("welcome")
	e.add("sourdough", transcript(t, "../../../examples/conversation.jsonl")...)
	e.add("weather", events.Message{Text: "The sky is blue."}, events.Message{Text: "The sun is yellow."})
	b.write("#open input", "trip-to-turin")
	b.click(`#start-named[href="#/trip-to-turin"]`)
	b.see("#no-messages", "echo.in.trip-to-turin")
	b.see("#connection", "Live")
	b.fits("empty")

	const record = "trip-to-turin"
	e.configure(record, events.Options{Capacity: new(8)})
	e.add(record, transcript(t, "testdata/trip.jsonl")...)
	const states = `$$(".message").map((m) => m.dataset.state).join(" ")`
	b.expect(states, "included evicted evicted evicted included pinned archived excluded excluded included included included included included included")
	b.see(row(8), "off topic")
	b.see(".message", "belongs to the new topic")
	b.see("#record-list", record)
	const bands = `$$(".band").map((band) => band.nextElementSibling.dataset.n)`
	b.expect(bands, "2,12")
	b.see(".band", "risotto")

	context, err := e.client.Context(t.Context(), record, events.Query{})
	check(t, err)
	described, err := e.client.Record(t.Context(), record)
	check(t, err)
	b.expect(`$$("#chart b").map((e) => e.innerText)`, fmt.Sprint(described.Tokens.History, ",", context.Tokens))
	// The lines are drawn back from the totals, so they begin at nothing only if every message is counted rightly.
	b.expect(`$$("#chart polyline").map((line) => line.points.length + ":" + line.points[0].y)`, "16:200,16:200")
	b.count("#context-list li", len(context.Messages))

	b.screen(1440, 924, "light", chromedp.EmulateScale(1.25))
	b.fits("wide-light")
	light := b.eval("getComputedStyle(document.body).backgroundColor")
	b.screen(1440, 900, "dark")
	b.expect("getComputedStyle(document.body).backgroundColor !== '"+light+"'", "true")

	for _, format := range []string{"openai", "responses", "anthropic", "gemini", "echo"} {
		want, err := e.client.ContextAs(t.Context(), record, events.Query{Format: format})
		check(t, err)
		var indented bytes.Buffer
		check(t, json.Indent(&indented, want, "", "  "))
		b.click(`#formats [value="` + format + `"]`)
		b.expect(`$("#context-json").textContent`, indented.String())
	}
	const hidden = "the best views are on the left"
	b.expect(fmt.Sprintf(`$('%s').innerText.includes("%s")`, row(7), hidden), "false")
	b.click(row(7) + " summary")
	b.see(row(7), hidden)
	b.fits("wide-dark")

	// By keyboard alone: find the stray, restore it, and let it go again.
	b.keys("/Australia\r")
	b.see("#hits li:first-child", "capital of Australia")
	b.fits("search")
	b.keys(kb.Tab + "\r")
	b.expect("document.activeElement.dataset.n", "8")
	b.keys(kb.Tab + "\r")
	b.see(row(8)+" .state", "pinned")
	b.see("#context-json", "capital of Australia")
	b.keys("\r")
	b.see(row(8)+" .state", "excluded")
	b.keys(kb.ArrowDown + kb.ArrowDown + kb.Tab + "\r")
	b.see(row(10)+" .state", "pinned")
	b.click(row(2) + " .action")
	b.see(row(2)+" .state", "pinned")
	b.click(row(2) + " .action")
	b.see(row(2)+" .state", "included") // pinning message 10 has made room

	b.do(chromedp.Reload())
	b.expect(bands, "2,12")
	b.screen(360, 740, "light")
	b.expect(inView(15), "true")
	b.fits("narrow-conversation")
	b.screen(360, 740, "dark")
	b.click(`#panes [value="records"]`)
	b.fits("narrow-records")
	b.click(`#panes [value="context"]`)
	b.count(".message", 0)
	b.fits("narrow-context")
	b.click("#context-list button")
	b.expect(inView(1), "true")
	b.fits("narrow-dark")

	b.screen(1280, 800, "light")
	e.configure(record, events.Options{MaxTokens: new(5)})
	b.see("#context-note", "the budget is 5")
}

func TestMarkupStaysTextUntilItIsErased(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script><b id=bold>bold</b>`
	e := new(echo).start(t)
	arguments := json.RawMessage(fmt.Sprintf(`{"id":12345678901234567891,"html":%q}`, markup))
	e.configure("r", events.Options{Topic: "SIMT"})
	e.add("r",
		events.Message{ID: "first", Author: "<i>name</i>", Text: "Penguins " + markup},
		events.Message{Role: "assistant", ToolCalls: []events.ToolCall{{ID: "c", Name: "render", Arguments: arguments}}},
		events.Message{Role: "tool", ToolCallID: "c", Text: markup},
		events.Message{Role: "assistant", Text: strings.Repeat("w", 5000) + " the end"})
	b := openTab(t, e.url+"/#/r")
	b.write("#search input", "penguins\r")
	for _, selector := range []string{row(1), row(3), "#context-list", "#hits"} {
		b.see(selector, markup)
	}
	b.see(row(1), "<i>name</i>")
	b.see(row(2), "12345678901234567891")
	b.click(row(4) + " .link")
	b.see(row(4), "the end")
	b.fits("markup")
	b.expect(`document.querySelectorAll("main :is(img, script, i, #bold)").length + document.title`, "0r · Echo")

	const penguins = `/penguins/i.test(document.body.textContent)`
	b.expect(penguins, "true")
	e.do("r", events.Command{Type: events.CommandRemove, Target: "first"})
	b.expect(penguins, "false")
	e.do("r", events.Command{Type: events.CommandDelete})
	b.see("#no-messages", "No messages yet")
	b.see("#records", "No records yet")
	e.add("r", events.Message{Text: "A new beginning."})
	b.expect(`$$(".message .text").map((e) => e.innerText)`, "A new beginning.")
}

func TestLongRecord(t *testing.T) {
	e := new(echo).start(t)
	messages := make([]events.Message, 2400)
	for i := range messages {
		messages[i].Text = fmt.Sprint("Entry ", i+1)
	}
	messages[699].Text = "The zebra escaped."
	e.configure("long", events.Options{Topic: "none", Summary: new(false)})
	e.add("long", messages[:2000]...)
	b := openTab(t, e.url+"/#/long")
	const span = `[$(".message")?.dataset.n, $$(".message").at(-1)?.dataset.n]`
	b.expect(span, "1901,2000")
	b.expect(inView(2000), "true")
	b.see(".axis span:first-child", "1")
	b.expect(`$("#chart polyline").points[0].y`, "200")
	b.fits("long")

	for _, want := range []string{"1801,2000", "1701,2000", "1601,1900"} {
		b.click("#earlier")
		b.expect(span, want)
	}
	b.expect(inView(1701), "true")
	b.click("#later")
	b.expect(span, "1701,2000")

	// A reader who has scrolled up stays there while messages pour in.
	e.add("long", messages[2000:]...)
	b.see("#later", "400")
	b.expect(inView(1900), "true")
	b.write("#search input", "zebra\r")
	b.click("#hits button")
	b.expect(inView(700), "true")
	b.click("#latest")
	b.expect(span, "2301,2400")
	b.expect(inView(2400), "true")
}

func TestAMatchDeepInAMessageIsShownAndMarked(t *testing.T) {
	e := new(echo).start(t)
	filler := strings.Repeat("Nothing of note happens here.\n", 194)
	e.add("r", events.Message{Text: filler + "Two Zebras escaped. " + filler}, events.Message{Text: "Hello"})
	b := openTab(t, e.url+"/#/r")
	b.write("#search input", "the zebra\r")
	b.see("#hits mark", "Zebra")
	b.click("#hits button")
	b.expect(`((m, s) => m?.top > s.top && m.bottom < s.bottom)($(".message mark")?.getBoundingClientRect(), $("#scroller").getBoundingClientRect())`, "true")
	b.expect(fmt.Sprintf(`$('%s .text').textContent.length`, row(1)), fmt.Sprint(2*len(filler)+20))
	b.fits("marked")

	// There is no later place to jump to from the last message, though going to it moves nothing.
	b.click("#latest")
	b.eval(`location.hash = "#/r/2"`)
	b.expect("document.activeElement.dataset.n", "2")
	b.count("#latest", 0)
}

func TestTokenAndReconnecting(t *testing.T) {
	const token = "the-token-of-this-test"
	e := (&echo{config: app.Config{Token: token}}).start(t)
	e.add("r", events.Message{Text: "Before the stop."})
	b := openTab(t, e.url+"/#/r")
	b.see("#token", "needs a token")
	b.keys("wrong\r")
	b.see("#token", "refused")
	b.fits("token")
	b.keys(token + "\r")
	b.see(row(1), "Before the stop.")
	b.see("#connection", "Live")

	e.stop()
	b.see("#connection", "Reconnecting")
	b.write("#composer textarea", "During the stop.\r")
	b.see("#outbox", "cannot be reached")
	b.fits("reconnecting")
	e.start(t)
	b.see(row(2), "During the stop.")
	e.add("r", events.Message{Text: "After the stop."})
	b.see(row(3), "After the stop.")
	b.see("#connection", "Live")

	// In another store, the record's events are numbered from 1 again.
	e.stop()
	e.dir = ""
	e.start(t)
	e.add("r", events.Message{Text: "In another store."})
	b.expect(`$$(".message .text").map((e) => e.innerText)`, "In another store.")
	e.add("r", events.Message{Text: "And live."})
	b.see(row(2), "And live.")

	b.click("#forget-token")
	b.see("#token", "needs a token")
	b.count(".message", 0)
}

func TestCompactionsAndRewindsShowLiveAndAfterAReload(t *testing.T) {
	e := (&echo{}).start(t)
	b := openTab(t, e.url+"/#/demo")
	b.see("#connection", "Live")
	e.configure("demo", events.Options{Topic: "none", Compaction: events.CompactionStepped, Capacity: new(4), System: new("Be brief.")})
	for n := 1; n <= 6; n++ {
		e.add("demo", events.Message{ID: fmt.Sprint("m", n), Text: fmt.Sprint("Next, number ", n)})
	}
	b.see(row(6), "included")
	e.do("demo", events.Command{Type: events.CommandRewind, Target: "m5"})
	for range 2 {
		b.expect(`$$('.message[data-state="rewound"]').map((m) => m.dataset.n + " " + m.querySelector(".action").hidden)`, "5 true,6 true")
		b.see(".compaction", "as the window was full. 3 messages left out, from message 1 on.")
		b.see("#messages > :last-child", "Rewound to before message 5")
		b.see("#context-list", "Be brief.")
		b.expect(`$$('#chart .history polyline').map((line) => line.points[4].y)`, "0") // it rises no more after message 4
		b.fits("rewound")
		b.do(chromedp.Reload())
	}
}
