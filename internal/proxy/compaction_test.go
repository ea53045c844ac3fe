package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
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

func TestRecall(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := newRig(t, a, 3*tight).chat()
		for !compacted(c.work(1, "Let me see.").sent()) {
		}
		for name, beside := range map[string][]llmtest.Call{"alone": nil, "beside": {{Name: "read", Arguments: `{"room":0}`}}} {
			room, before := 0, len(c.provider.Requests())
			c.script(func(req llmtest.Request) llmtest.Reply {
				return llmtest.Reply{Reasoning: "I need the original.", Calls: append([]llmtest.Call{recall(req, &room)}, beside...)}
			})
			rounds := 1
			if beside == nil {
				rounds = 2
				c.replies(llmtest.Reply{Reasoning: "Now I know.", Calls: []llmtest.Call{{Name: "read", Arguments: `{"room":0}`}}})
			}
			c.result("Empty.").ask()
			same(t, name+": rounds", len(c.provider.Requests())-before, rounds)
			same(t, name+": the client's calls", len(c.calls), 1)
			same(t, name+": output tokens", int(gjson.Get(c.body, a.outputTokens).Int()), rounds*llmtest.OutputTokens)

			last := c.sent()
			c.replies(llmtest.Reply{Calls: []llmtest.Call{{Name: "read", Arguments: `{"room":0}`}}})
			c.result("Empty.").ask().settle()
			isRecalled := func(m llmtest.Message) bool { return m.Name == events.ToolRecall && m.Text == file(room) }
			if !slices.ContainsFunc(c.sent().Messages, isRecalled) || !extends(c.sent(), last) {
				t.Errorf("%s: the next request does not have the recall of room %d in its place: %s", name, room, c.sent().Body)
			}
			same(t, name+": requests, none of them refused", len(c.provider.Requests())-before, rounds+1)
		}
		same(t, "rewound", c.rewound(), nil)
	})
}

func TestAModelThatOnlyRecallsIsStopped(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := newRig(t, a, roomy).chat()
		for range 5 {
			c.replies(llmtest.Reply{Text: "Wait. ", Calls: []llmtest.Call{{Name: events.ToolRecall, Arguments: `{"archive_id":"none"}`}}})
		}
		c.say("Hi")
		same(t, "requests", len(c.provider.Requests()), 5)
		same(t, "tools of the last", c.sent().Tools, nil)
		same(t, "its result", c.sent().Last().Text, `Error: this conversation has no archive "none"`)
		same(t, "the client's calls", c.calls, nil)
		same(t, "recalls", c.say("Well?").usage(2).Recalls, 5)
	})
}

func TestAFailedLaterRoundIsTheClientsError(t *testing.T) {
	c := newRig(t, openAI, roomy).chat().user("Hi")
	c.replies(llmtest.Reply{Calls: []llmtest.Call{{Name: events.ToolRecall}}}, llmtest.Reply{Status: http.StatusServiceUnavailable})
	same(t, "status", c.post(c.request()), http.StatusServiceUnavailable)
	same(t, "rewound", c.ask().settle().rewound(), nil)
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
	same(t, "misses often", u.MissesOften(), true)
}

func TestAGreetingHasTheToolAlready(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	c.post(strings.Replace(c.request(), ",]", "]", 1))
	same(t, "the tool is offered", strings.Contains(c.sent().Body, events.ToolRecall), true)
}
