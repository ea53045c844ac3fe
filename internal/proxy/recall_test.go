package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

func TestRecall(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := newRig(t, a, 3*tight).chat()
		for c.work(1, "Let me see."); !compacted(c.sent()); {
			c.work(1, "Let me see.")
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

func TestRecallsFitTheBudget(t *testing.T) {
	c := newRig(t, openAI, tight).chat().work(20, "")
	many := func(beside ...llmtest.Call) llmtest.Script {
		return func(req llmtest.Request) llmtest.Reply {
			return llmtest.Reply{Calls: append(slices.Repeat([]llmtest.Call{recall(req, new(0))}, 8), beside...)}
		}
	}
	c.script(many(), many(), many(readCall))
	c.result("Empty.").ask().settle()
	last := c.sent()
	c.result("Empty.").ask()
	for _, request := range c.provider.Requests() {
		tokens := 0
		for _, m := range request.Messages {
			tokens += tokenizer.Count(m.Text)
		}
		if tokens > tight {
			t.Errorf("request %d has %d tokens of text", request.N, tokens)
		}
	}
	same(t, "some was given, and then no more", []bool{strings.Contains(last.Body, "to read on"), strings.Contains(last.Body, "no room")}, []bool{true, true})
}

func TestARemovedMessageIsNotRecalledAgain(t *testing.T) {
	c, room := newRig(t, openAI, tight).chat().work(14, ""), 0
	c.script(func(req llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Calls: []llmtest.Call{recall(req, &room)}}
	})
	c.result("Empty.").ask().settle()
	same(t, "it is recalled", strings.Contains(c.sent().Body, middleOf(room)), true)
	live, _ := c.stored(c.record)
	c.do(c.record, events.Command{Type: events.CommandRemove, Target: live[2*room].ID})
	c.say("Go on.")
	same(t, "it is sent", strings.Contains(c.sent().Body, middleOf(room)), false)
}
