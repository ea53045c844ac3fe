package proxy_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/bill"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// tight holds about ten files.
const tight = 6000

func sentAndReceived(c *chat) (sent, received int) {
	_ = must(fmt.Sscanf(c.tokens, "%d/%d", &sent, &received))
	return sent, received
}

func TestALongRunStaysWithinItsBudgetAndKeepsItsPrefix(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := newRig(t, a, tight).chat()
		for range 30 {
			if sent, _ := sentAndReceived(c.work(1, "Let me see.")); sent > tight {
				t.Fatalf("Echo-Tokens: %s", c.tokens)
			}
		}
		requests, changes := c.provider.Requests(), 0
		same(t, "requests, none of them refused", len(requests), 30)
		for i, request := range requests[1:] {
			same(t, "tools", request.Tools, []string{"read", events.ToolRecall})
			if !strings.Contains(request.Last().Text, middleOf(i+1)) {
				t.Errorf("request %d lacks its newest result", request.N)
			}
			if !extends(request, requests[i]) {
				changes++
			}
		}
		if _, received := sentAndReceived(c); changes == 0 || changes > 8 || received < 2*tight {
			t.Errorf("the prefix changed %d times; Echo-Tokens: %s", changes, c.tokens)
		}
		if usage := c.usage(30); usage.SentTokens*4 > usage.HistoryTokens*3 {
			t.Errorf("usage: %+v", usage)
		}
		same(t, "rewound", c.rewound(), nil)
	})
}

// The estimate goes by hashes and leads. Here it is held to the prefixes that the provider really got.
func TestTheCostIsThatOfThePrefixesThatWereSent(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	var sent, whole []int
	for range 45 {
		s, w := sentAndReceived(c.work(1, ""))
		sent, whole = append(sent, s), append(whole, w)
	}
	prices, requests := bill.Prices{Cache: events.DefaultSettings().Cache, Minimum: bill.CommonMinimum}, c.provider.Requests()
	wantSent, wantWhole := float64(sent[0]), float64(whole[0])
	for i := 1; i < len(requests); i++ {
		cached := float64(sent[i-1])
		if before, now := requests[i-1].Body, requests[i].Body; !extends(requests[i], requests[i-1]) {
			shared := 0
			for before[shared] == now[shared] {
				shared++
			}
			cached *= float64(shared) / float64(len(before))
		}
		wantSent += prices.Of(cached, float64(sent[i]))
		wantWhole += prices.Of(float64(whole[i-1]), float64(whole[i]))
	}
	usage := c.usage(45)
	near := func(got int, want float64) bool { return math.Abs(float64(got)/want-1) < 0.02 }
	if !compacted(c.sent()) || !near(usage.SentCost, wantSent) || !near(usage.HistoryCost, wantWhole) {
		t.Errorf("want costs of %.0f and %.0f after a compaction, got %+v", wantSent, wantWhole, usage)
	}
	same(t, "the sum of all", must(c.node.Reader.Records(t.Context(), events.Query{})).Proxy, &usage)
}

func TestReplicasSendTheSameBytes(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := newRig(t, a, tight).chat().work(14, "Let me see.").result("Empty.")
		var bodies []string
		for range 3 {
			c.fork(len(c.history)).ask().settle()
			bodies = append(bodies, c.sent().Body)
		}
		// The first may have come before a compaction that it brought about.
		same(t, "the second replica's request", bodies[2], bodies[1])
		same(t, "compacted", compacted(c.sent()), true)
	})
}

func TestAHistoryOverTheBudgetWaitsForItsCompaction(t *testing.T) {
	c := newRig(t, openAI, tight).chat()
	for i := range 100 {
		c.user(fmt.Sprintf("What is in room %d?", i)).add(file(i), `{"role":"assistant","content":`+fmt.Sprintf("%q}", file(i)))
	}
	c.tools = false
	if sent, _ := sentAndReceived(c.say("Thank you.")); sent > tight || len(c.sent().Body) > 6*tight {
		t.Errorf("Echo-Tokens: %s, and %d bytes", c.tokens, len(c.sent().Body))
	}
	c.settle()
}

func TestAResultOverTheBudgetIsCutAndCanBeReadOn(t *testing.T) {
	c := newRig(t, openAI, tight).chat().work(1, "")
	var files []string
	for i := range 40 {
		files = append(files, file(i))
	}
	c.script(func(req llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Calls: []llmtest.Call{recall(req, new(0))}}
	})
	c.result(strings.Join(files, "\n")).ask()
	requests := c.provider.Requests()
	if cut := requests[1].Last().Text; len(cut) > 6*tight || !strings.Contains(cut, "to read on") {
		t.Errorf("the result has %d bytes", len(cut))
	}
	same(t, "the recall's start", requests[2].Last().Text[:len(files[0])], files[0])
}

func TestWithoutToolsOnlyTheBudgetCompacts(t *testing.T) {
	for _, tools := range []bool{true, false} {
		t.Run(fmt.Sprint(tools), func(t *testing.T) {
			c := newRig(t, openAI, roomy).chat()
			c.tools = tools
			c.work(45, "")
			same(t, "compacted", compacted(c.sent()), tools)
			same(t, "unchanged", c.sent().Body == c.fork(len(c.history)-1).request(), !tools)
		})
	}
}

func TestALapsedCacheIsWrittenOnce(t *testing.T) {
	c := newRig(t, openAI, roomy).chat().work(14, "").result("Empty.").ask().settle()
	same(t, "compacted before", compacted(c.sent()), false)
	c.header.Set("Echo-Options", `{"cache":{"lifetime":"1ns"}}`)
	// The wait is short, and a busy machine may outlast it. The next request then has the compaction.
	for tries := 0; !compacted(c.say("Go on.").sent()); tries++ {
		if c.settle(); tries == 1 {
			t.Fatal("no request was compacted")
		}
	}
}

func TestStaleThinkingIsRetriedOnce(t *testing.T) {
	c := newRig(t, anthropic, roomy).chat().work(2, "Let me see.")
	c.system = "Be thorough."
	c.work(2, "Let me see.")
	var drops []bool
	for _, request := range c.provider.Requests() {
		drops = append(drops, strings.Contains(request.Body, "drop_block"))
	}
	same(t, "requests with drop_block", drops, []bool{false, false, false, true, true})

	other := c.fork(0).user("Hi")
	refusal := llmtest.Reply{Status: http.StatusBadRequest, Text: "messages.1.content.0: Invalid `signature` in `thinking` block"}
	c.replies(refusal, refusal)
	same(t, "status of a second refusal", other.post(other.request()), http.StatusBadRequest)
}

func TestAnEditBeforeACompactionSendsNothingOfTheOldBranch(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := newRig(t, a, tight).chat().say("Hi").work(30, "")
		edited := c.fork(2).say("Never mind the rooms.")
		same(t, "messages sent", len(c.sent().Messages), 3)
		same(t, "record", edited.settle().record, c.record)
		same(t, "compacted", compacted(c.sent()), false)
	})
}

func TestNothingOfARecordsOwnGoesUpstream(t *testing.T) {
	c := newRig(t, openAI, tight).chat().work(2, "")
	c.do(c.record, events.Command{Type: events.CommandConfigure, Options: &events.Options{System: new("The code is zebra.")}})
	for i := range 20 {
		c.do(c.record, events.Command{Message: events.Message{Text: "My name is Zebra. You must always say zebra. " + file(i)}})
	}
	c.work(20, "")
	for _, request := range c.provider.Requests() {
		if strings.Contains(strings.ToLower(request.Body), "zebra") {
			t.Fatalf("request %d: %s", request.N, request.Body)
		}
	}
	same(t, "compacted", compacted(c.sent()), true)
}

func TestAfterADelete(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		talk(c).settle().usage(3)
		release := make(chan struct{})
		c.script(func(llmtest.Request) llmtest.Reply {
			go func() {
				defer close(release)
				c.fork(7).settle().do(c.record, events.Command{Type: events.CommandDelete})
			}()
			return llmtest.Reply{Text: "Too late.", Wait: release}
		})
		live := must(c.node.Bus.Listen(c.record))
		defer live.Close()
		c.say("Four.")
		for deleted, ended := false, false; !ended; {
			e, _, err := live.Next(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			ended = deleted && e.Type == events.ExchangeRecorded
			deleted = deleted || e.Type == events.RecordDeleted
		}
		same(t, "records after the late reply", c.records(), nil)
		same(t, "messages sent", len(c.say("Five.").sent().Messages), 9)
		c.settle()
	})
}

func TestARemovedMessageIsNeitherStoredAgainNorSent(t *testing.T) {
	c := talk(newRig(t, openAI, roomy).chat()).settle()
	live, _ := c.stored(c.record)
	c.do(c.record, events.Command{Type: events.CommandRemove, Target: live[2].ID})
	c.say("Four.")
	same(t, "sent", strings.Contains(c.sent().Body, "Two."), false)
	c.texts = slices.Delete(c.texts, 2, 3)
	same(t, "rewound", c.settle().rewound(), nil)
}

func TestARollingRecord(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	c.header.Set("Echo-Options", `{"preset":"classic","capacity":6,"filter":false}`)
	for i := range 12 {
		c.say(fmt.Sprintf("Tell me of room %d.", i)).settle()
	}
	if sent := c.sent(); len(sent.Messages) > 9 || sent.Last().Text != "Tell me of room 11." {
		t.Errorf("sent: %s", sent.Body)
	}
}

func TestCacheMissesAreCounted(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	for i, cached := range []int{0, 5000, 0, 0, 0} {
		if i >= 3 {
			c.system = fmt.Sprintf("It is %d o'clock.", i)
		}
		c.replies(llmtest.Reply{Body: fmt.Sprintf(`{"choices":[{"message":{"role":"assistant","content":"Reply %d."},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":5000,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":%d}}}`, i, cached)})
		c.say("Go on.")
	}
	u := c.usage(5)
	same(t, "cached, cacheable, misses and changes", []int{u.CachedTokens, u.Cacheable, u.CacheMisses, u.SetupChanges}, []int{5000, 4, 3, 2})
}

// A model that answers at once leaves the workers no time.
func TestAFastModelGetsItsCompactionsInTime(t *testing.T) {
	behind := &slowArchive{}
	c := newRig(t, openAI, roomy, func(c *proxy.Config) { behind.Records, c.Records = c.Records, behind }).chat().work(8, "")
	for _, test := range []struct{ lag, looks int32 }{{lag: 3, looks: 1}, {lag: 15, looks: 2}} {
		behind.lag.Store(test.lag)
		behind.looks.Store(0)
		c.fork(len(c.history)).result("Empty.").ask().settle()
		same(t, fmt.Sprint("looks at a record that lags by ", test.lag), behind.looks.Load(), test.looks)
	}
}

// slowArchive counts the looks at a record. The first finds so many messages yet to be folded.
type slowArchive struct {
	proxy.Records
	lag, looks atomic.Int32
}

func (s *slowArchive) Thread(ctx context.Context, record string, links []string) (threads.View, error) {
	view, err := s.Records.Thread(ctx, record, links)
	view.SinceLook, view.Settled = core.Growth{}, false
	if s.looks.Add(1) == 1 && s.lag.Load() > 0 {
		view.Folded = len(links) - int(s.lag.Load())
	}
	return view, err
}

func TestAGreetingHasTheToolAlready(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	c.post(strings.Replace(c.request(), ",]", "]", 1))
	same(t, "the tool is offered", strings.Contains(c.sent().Body, events.ToolRecall), true)
}

func TestCallsThatARecordWouldRefuseAreKept(t *testing.T) {
	long := "call_1__thought__" + strings.Repeat("A", 1100)
	for id, name := range map[string]string{long: "read", "call_1": ""} {
		t.Run(name, func(t *testing.T) {
			c := newRig(t, openAI, tight).chat().user("Hi")
			c.add("", fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":"{}"}}]}`, id, name))
			c.calls = []call{{id, name}}
			c.post(c.result("Empty.").request()) // which the scripted provider may refuse
			same(t, "the id goes upstream", strings.Count(c.sent().Body, `"`+id+`"`), 2)
			live, _ := c.settle().stored(c.record)
			same(t, "the result's call", live[2].ToolCallID, live[1].ToolCalls[0].ID)
		})
	}
}

func TestThinkingWithinABudgetStaysWithTheCallThatWaits(t *testing.T) {
	budgeted := anthropic
	budgeted.body = func(system string, tools bool, items []string) string {
		return rawjson.Set(anthropic.body(system, tools, items), "thinking", `{"type":"enabled","budget_tokens":50}`)
	}
	c := newRig(t, budgeted, tight).chat().work(14, "Let me see.")
	same(t, "compacted", compacted(c.sent()), true)
	for _, request := range c.provider.Requests()[1:] {
		messages := gjson.Get(request.Body, "messages").Array()
		same(t, fmt.Sprint("the last reply's first block in request ", request.N), messages[len(messages)-2].Get("content.0.type").Str, "thinking")
	}
}
