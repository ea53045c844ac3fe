package console_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

func TestSavingsOfARecordAndOfAll(t *testing.T) {
	e := (&echo{}).start(t)
	b := openTab(t, e.url)
	b.see("#base-urls", "OPENAI_BASE_URL="+e.url+"/proxy/openai/v1")
	b.count("#overview", 0)
	use := func(record string, u events.ProxyUsage) {
		e.do(record, events.Command{Type: events.CommandExchange, Exchange: &events.Exchange{Usage: &u}})
	}
	e.add("demo", events.Message{Text: "Hello"})
	e.add("other", events.Message{Text: "Hello"})
	b.write("#open input", "demo\r")
	b.see(row(1), "Hello")
	b.count("#savings", 0)
	const table = `$$("#savings tbody tr").map((tr) => tr.innerText.replace(/\s+/g, " ").trim()).join("; ")`
	use("demo", events.ProxyUsage{Requests: 3, SentTokens: 8800, HistoryTokens: 22000, SentCost: 6000, HistoryCost: 5000, Cacheable: 2, CacheMisses: 2})
	b.expect(table, "estimated Without With Echo; Tokens 22,000 8,800 60% less; Cached cost 5,000 6,000 20% more")
	use("demo", events.ProxyUsage{Requests: 1, InputTokens: 9000, InputCost: 4500, Cacheable: 1, CacheMisses: 1})
	b.see("#savings", "The cache missed 3 of 3 times: nothing was ever cached")
	use("demo", events.ProxyUsage{Requests: 1, CachedTokens: 4000, Cacheable: 1})
	b.see("#savings", "cache.lifetime is too long")
	use("demo", events.ProxyUsage{Requests: 3, Cacheable: 3, CacheMisses: 3, SetupChanges: 3})
	b.see("#savings", "the client changes its model")
	b.fits("usage")

	use("other", events.ProxyUsage{Requests: 2, SentTokens: 200, HistoryTokens: 8000, SentCost: 1000, HistoryCost: 5000})
	b.click("#brand")
	b.see("#overview h1", "2 records")
	b.expect(table, "estimated Without With Echo; Tokens 30,000 9,000 70% less; Cached cost 10,000 7,000 30% less; reported; Tokens 9,000; Cached cost 4,500")
	b.fits("overview")
	b.screen(360, 740, "light")
	b.fits("overview-narrow")
}

func TestMemoriesShowWithTheirSources(t *testing.T) {
	model := llmtest.OpenAI(t, llmtest.Replies(llmtest.Reply{Text: "Under the pier."}))
	e := (&echo{config: app.Config{Upstreams: map[string]app.Upstream{"local": {URL: model.URL}}}}).start(t)
	e.configure("pets", events.Options{User: new("ann"), Title: new("My pets")})
	e.add("pets", events.Message{Text: "Hello"}, events.Message{ID: "fact", Text: "My narwhal sleeps under the pier."})
	_, err := e.client.SearchUser(t.Context(), "", "ann", "narwhal", 1) // so that the request finds the index built
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, e.url+"/proxy/local/chat/completions",
		strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Where does my narwhal sleep?"}]}`))
	check(t, err)
	request.Header = http.Header{"Echo-Record": {"today"}, "Echo-User": {"ann"}, "Echo-Options": {`{"memory":true}`}}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	_, _ = io.Copy(io.Discard, response.Body)
	check(t, response.Body.Close())

	b := openTab(t, e.url+"/#/today")
	b.click(row(2) + " .memories summary")
	b.see(row(2)+" blockquote", "My narwhal sleeps under the pier.\n\nMy pets, message 2")
	b.see("#savings", fmt.Sprint("and ", llmtest.OutputTokens, " of output"))
	b.write("#search input", "narwhal\r")
	b.see("#hits .elsewhere", "My pets, message 2")
	b.fits("memory")
	b.click(row(2) + " blockquote a")
	b.expect("document.activeElement.dataset.n + $('#conversation h1').innerText", "2My pets")

	e.do("pets", events.Command{Type: events.CommandRemove, Target: "fact"})
	b.see("#facts", "1 message · 1 removed")
	b.expect(`$('#record-list [aria-current] .cost').innerText`, "1")
	b.do(chromedp.Navigate(e.url + "/?#/today"))
	b.see(row(2), "Under the pier.")
	b.count(".memories", 0)
}
