package proxy_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy"
	"github.com/echo/echo/pkg/events"
)

const roomy = 100_000

func talk(c *chat) *chat { return c.say("One.").say("Two.").say("Three.") }

func named(c *chat) *chat {
	c.header.Set("Echo-Record", "demo")
	return c
}

// eitherWay tests a conversation that is found by its messages, and one that is named.
func eitherWay(t *testing.T, test func(*testing.T, *chat)) {
	t.Parallel()
	t.Run("found", func(t *testing.T) { test(t, newRig(t, openAI, roomy).chat()) })
	t.Run("named", func(t *testing.T) { test(t, named(newRig(t, openAI, roomy).chat())) })
}

func TestAConversationIsOneRecord(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		c := talk(newRig(t, a, roomy).chat()).settle()
		same(t, "records", c.records(), []string{c.record})
		same(t, "rewound", c.rewound(), nil)
		same(t, "compaction", must(c.node.Reader.Record(t.Context(), c.record)).Options.Compaction, events.CompactionStepped)
		usage := c.usage(3)
		same(t, "usage", [2]int{usage.InputTokens, usage.OutputTokens}, [2]int{3 * llmtest.InputTokens, 3 * llmtest.OutputTokens})
	})
}

func TestARetryAddsNothing(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		for _, text := range []string{"One.", "Two."} {
			c.replies(llmtest.Reply{Status: http.StatusTooManyRequests, Text: "slow down"})
			same(t, "status", c.user(text).post(c.request()), http.StatusTooManyRequests)
			same(t, "error", c.body, `{"error":{"code":429,"message":"slow down"}}`)
			c.ask()
		}
		same(t, "rewound", c.settle().rewound(), nil)
		same(t, "records", c.records(), []string{c.record})
	})
}

func TestARegenerationAndAnEditRewind(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		talk(c).settle()
		again := c.fork(5).ask().settle()
		same(t, "rewound", again.rewound(), []string{"Reply 3."})
		edited := c.fork(2).say("Deux.").say("Trois.").settle()
		same(t, "rewound", edited.rewound(), []string{"Two.", "Reply 2.", "Three.", "Reply 3.", "Reply 4."})
		same(t, "records", c.records(), []string{c.record})
	})
}

func TestAChangedSystemPromptGoesOn(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		for _, prompt := range []string{"It is noon.", "It is one.", "It is two."} {
			c.system = prompt
			c.say("What now? " + prompt)
			same(t, "system", c.sent().System, prompt)
		}
		same(t, "rewound", c.settle().rewound(), nil)
		same(t, "records", c.records(), []string{c.record})
	})
}

func TestUsersWhoOpenAlikeKeepTheirRecords(t *testing.T) {
	for name, replies := range map[string][]string{"one reply": {"Hello.", "Hello."}, "two replies": {"Hello.", "Good day."}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, openAI, roomy)
			r.replies(llmtest.Reply{Text: replies[0]}, llmtest.Reply{Text: replies[1]})
			a, b := r.chat().say("Hi"), r.chat().say("Hi")
			first := [2]string{a.record, b.record}
			for range 2 {
				a.say("Mine is red.")
				b.say("Mine is blue.")
			}
			same(t, "records", [2]string{a.record, b.record}, first)
			same(t, "rewound", append(a.settle().rewound(), b.settle().rewound()...), nil)
		})
	}
}

func TestManyWhoOpenAlikeAtOnce(t *testing.T) {
	r := newRig(t, openAI, roomy)
	var chats []*chat
	for range 4 {
		r.replies(llmtest.Reply{Text: "Hello."})
		chats = append(chats, r.chat().say("Hi"))
	}
	var all sync.WaitGroup
	for i, c := range chats {
		all.Go(func() { c.say(strings.Repeat("Me! ", i+1)).say("And then?") })
	}
	all.Wait()
	for _, c := range chats {
		same(t, "rewound", c.settle().rewound(), nil)
	}
	same(t, "records", len(r.records()), len(chats))
}

func TestExamplesThatAllSendJoinNoOne(t *testing.T) {
	r := newRig(t, openAI, roomy)
	examples := r.chat().user("2+2?").add("4", `{"role":"assistant","content":"4"}`)
	a := examples.fork(2).say("3+3?").say("Why?")
	b, c := examples.fork(2).say("5+5?"), examples.fork(2).say("3+3?")
	for _, one := range []*chat{a, b, c} {
		same(t, "rewound", one.settle().rewound(), nil)
	}
	same(t, "records", len(r.records()), 3)
}

func TestKeysAndUsersAreApart(t *testing.T) {
	c := talk(newRig(t, openAI, roomy).chat())
	for header, value := range map[string]string{"Authorization": "Bearer another", "Echo-User": "another"} {
		other := c.fork(6)
		other.header.Set(header, value)
		if other.say("Four.").settle().record == c.record {
			t.Errorf("a request with another %s has joined the record", header)
		}
	}
	same(t, "rewound", c.settle().rewound(), nil)
}

func TestASideRequestDisturbsNothing(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		record := talk(c).record
		for _, keep := range []int{0, 2} {
			title := c.fork(keep)
			title.system, title.tools = "Write a title.", false
			title.say("A title, please.")
		}
		same(t, "record", c.say("Four.").record, record)
		same(t, "rewound", c.settle().rewound(), nil)
	})
}

func TestSubAgentsUnderOneNameGetTheirOwnRecords(t *testing.T) {
	c := named(newRig(t, openAI, roomy).chat()).work(2, "")
	a, b := c.fork(0), c.fork(0)
	for range 3 {
		a.say("Search the cellar.")
		b.say("Search the attic.")
	}
	c.result("Both found nothing.").ask()
	for _, one := range []*chat{a, b, c} {
		same(t, "rewound", one.settle().rewound(), nil)
	}
	if c.record != "demo" || !strings.HasPrefix(a.record, "demo--") || !strings.HasPrefix(b.record, "demo--") || a.record == b.record {
		t.Errorf("records %s, %s and %s", c.record, a.record, b.record)
	}
}

func TestBranchesThatBothGoOnPart(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		record := talk(c).record
		other := c.fork(6)
		for range 3 {
			c.say("Left.").settle()
			other.say("Right.").settle()
		}
		same(t, "the older branch's record", c.settle().record, record)
		same(t, "rewound in the younger's", other.settle().rewound(), nil)
		same(t, "records", len(c.records()), 2)
	})
}

// lagging shows a record to a request of nine messages as it was before a rewind.
type lagging struct{ proxy.Records }

func (l lagging) Thread(ctx context.Context, record string, links []string) (threads.View, error) {
	view, err := l.Records.Thread(ctx, record, links)
	if view.Beyond && len(links) == 9 {
		view.Matched, view.Beyond = 8, false
	}
	return view, err
}

func TestAReturnToABranchDoesNotTrustARecordThatLags(t *testing.T) {
	c := talk(newRig(t, openAI, roomy, func(c *proxy.Config) { c.Records = lagging{c.Records} }).chat())
	other := c.fork(6)
	c.say("Left.").settle()
	other.say("Right.").settle()
	c.say("Left.").settle()
}

func TestAClientsOwnCompactionGoesOnInTheRecord(t *testing.T) {
	t.Parallel()
	t.Run("with a tail", func(t *testing.T) {
		eitherWay(t, func(t *testing.T, c *chat) {
			c.work(4, "")
			short := c.fork(0).user("So far: three rooms are done.").add(c.texts[7], c.history[7]...)
			same(t, "record", short.result("Empty.").ask().settle().record, c.record)
		})
	})
	t.Run("with none, under a name", func(t *testing.T) {
		c := talk(named(newRig(t, openAI, roomy).chat()))
		same(t, "record", c.fork(0).say("So far: we have counted.").say("Go on.").settle().record, "demo")
		same(t, "records", c.records(), []string{"demo"})
	})
}

func TestAClientThatRewritesRepliesKeepsItsRecord(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *chat) {
		for _, text := range []string{"One.", "Two.", "Three."} {
			c = c.say(text)
			c = c.fork(len(c.history)-1).add("Noted.", `{"role":"assistant","content":"Noted."}`)
		}
		c.say("Four.").settle()
		same(t, "records", c.records(), []string{c.record})
	})
}

func TestClaudeCodesSessionsAndAgents(t *testing.T) {
	r := newRig(t, anthropic, roomy)
	main, agent := r.chat(), r.chat()
	main.header.Set("X-Claude-Code-Session-Id", "s1")
	agent.header = main.header.Clone()
	agent.header.Set("X-Claude-Code-Agent-Id", "a1")
	main.say("Hi")
	agent.say("Hi")
	same(t, "record of a regenerated opening", main.fork(1).ask().settle().record, main.record)
	same(t, "rewound in the agent's", agent.settle().rewound(), nil)
	same(t, "records", len(r.records()), 2)
}

// After /compact, Claude Code has a new first message, and a billing line that follows from it.
func TestClaudeCodesOwnCompactionGoesOnInTheRecord(t *testing.T) {
	c := newRig(t, anthropic, roomy).chat()
	c.header.Set("X-Claude-Code-Session-Id", "s1")
	c.system = "x-anthropic-billing-header: cc_version=2.1.358.a1f;\nBe brief."
	short := talk(c).fork(0)
	short.system = strings.Replace(c.system, "a1f", "07c", 1)
	short.say("So far: we have counted.").say("Go on.").settle()
	same(t, "records", c.records(), []string{c.record})
}

func TestARecordOfAnApplicationsOwnIsLeftAlone(t *testing.T) {
	c := named(newRig(t, openAI, roomy).chat())
	c.do("demo", events.Command{Message: events.Message{Text: "Sent over NATS."}})
	talk(c).settle()
	live, _ := c.stored("demo")
	same(t, "the named record", textsOf(live), []string{"Sent over NATS."})
	same(t, "records", len(c.records()), 2)
}

func TestOptionsAreSetOnce(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	c.header.Set("Echo-Options", `{"max_tokens":5000}`)
	talk(c).settle()
	c.header.Set("Echo-Options", `{"max_tokens":6000}`)
	talk(c).settle()
	options := must(c.node.Reader.Record(t.Context(), c.record)).Options
	same(t, "options", []any{options.MaxTokens, options.Capacity}, []any{6000, 0})
	view := must(c.node.Reader.Thread(t.Context(), c.record, nil))
	same(t, "steps of the three stages for 12 messages and 2 controls", view.Progress <= 3*12+2*2, true)
}

func TestAPrefillThatIsJoinedWithItsReplyKeepsTheRecord(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	for range 4 {
		c.user("And then?").add("Then", `{"role":"assistant","content":"Then"}`).ask().settle()
		joined := "Then " + c.texts[len(c.texts)-1]
		c = c.fork(len(c.history)-2).add(joined, `{"role":"assistant","content":"`+joined+`"}`)
	}
	same(t, "records", c.records(), []string{c.record})
}
