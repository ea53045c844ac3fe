package proxy_test

import (
	"strings"
	"testing"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	narwhal = "My narwhal likes to sleep under the pier."
	whereIs = "Where does my narwhal sleep?"
)

func (r *rig) chatOf(user string) *chat {
	c := r.chat()
	c.header.Set("Echo-User", user)
	c.header.Set("Echo-Options", `{"memory":true}`)
	return c
}

// removeFirst erases the first message of a chat's record.
func (c *chat) removeFirst() {
	live, _ := c.stored(c.record)
	c.do(c.record, events.Command{Type: events.CommandRemove, Target: live[0].ID})
}

func TestAMemoryStaysInItsPlaceUntilItIsErased(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		r := newRig(t, a, 100_000)
		old := r.chatOf("ann").say(narwhal).settle()
		same(t, "user", must(r.node.Reader.Record(t.Context(), old.record)).User, "ann")
		forgetful := r.chat()
		forgetful.header.Set("Echo-User", "ann")
		for name, other := range map[string]*chat{"another user": r.chatOf("bob"), "no user": r.chatOf(""), "no memory": forgetful} {
			same(t, name+" gets it", strings.Contains(other.say(whereIs).settle().sent().Body, "pier"), false)
		}
		r.do(forgetful.record, events.Command{Type: events.CommandDelete})

		c := r.chatOf("ann").say("Good morning!")
		same(t, "messages for a greeting", len(c.sent().Messages), 1)
		c.replies(llmtest.Reply{Reasoning: "Let me see.", Calls: []llmtest.Call{readCall}})
		last := c.say(whereIs).sent()
		if !strings.HasSuffix(last.Last().Text, `the user wrote: "`+narwhal+`"`) {
			t.Fatalf("the request is %s", last.Body)
		}
		for _, next := range []func(){func() { c.result("Empty.").ask() }, func() { c.say(whereIs) }, func() { c.say("Thanks.") }} {
			c.replies(llmtest.Reply{Reasoning: "I see.", Text: "Indeed."})
			next()
			if !extends(c.sent(), last) || strings.Count(c.sent().Body, narwhal) != 1 {
				t.Fatalf("after %s\ncomes %s", last.Body, c.sent().Body)
			}
			last = c.sent()
		}

		c.settle() // which shows that the record has the client's messages, and no memory among them
		old.removeFirst()
		before := len(r.provider.Requests())
		same(t, "it is still sent", strings.Contains(c.say(whereIs).sent().Body, "pier"), false)
		same(t, "requests, since none may be refused for its thinking", len(r.provider.Requests()), before+1)
	})
}

func TestTheModelSearchesItsUsersOtherConversations(t *testing.T) {
	forEachAPI(t, func(t *testing.T, a api) {
		r := newRig(t, a, 100_000)
		old := r.chatOf("ann").say(narwhal).settle()
		same(t, "a search is offered without memory", strings.Contains(r.chat().say("Hello.").sent().Body, "other conversations"), false)
		search := llmtest.Reply{Reasoning: "I will look.", Calls: []llmtest.Call{{Name: events.ToolRecall, Arguments: `{"query":"narwhal"}`}}}
		r.replies(search)
		same(t, "another user's result", r.chatOf("bob").say("What did I tell you?").sent().Last().Text, "Nothing found.")

		r.replies(search, llmtest.Reply{Reasoning: "Now I know.", Text: "Of a pet."})
		c := r.chatOf("ann").say("What did I tell you?")
		round := c.sent()
		if !strings.Contains(round.Last().Text, narwhal) || round.Last().Role != "tool" || !extends(c.say("Thanks.").sent(), round) {
			t.Fatalf("after %s\ncomes %s", round.Body, c.sent().Body)
		}
		old.removeFirst()
		same(t, "it is still sent", strings.Contains(c.say("Bye.").sent().Body, "pier"), false)
	})
}

func TestMemoriesStayWithinTheBudget(t *testing.T) {
	const budget = 600
	r := newRig(t, anthropic, budget)
	for _, name := range []string{"Horn", "Spike", "Lance", "Pike", "Dart"} {
		r.chatOf("ann").say(name + " the narwhal will sleep " + strings.Repeat("here and there, ", 10) + "said " + name).settle()
	}
	sent := r.chatOf("ann").say(whereIs).sent()
	added := tokenizer.Count(sent.Last().Text)
	if quoted := strings.Count(sent.Body, "In another conversation"); quoted == 0 || quoted == 5 || added > budget/4+tokenizer.Count(whereIs) {
		t.Errorf("%d memories take %d tokens: %s", quoted, added, sent.Body)
	}
}

func TestTwoUsersWhoNameOneRecordDoNotShareIt(t *testing.T) {
	r := newRig(t, anthropic, 100_000)
	ann, bob := r.chatOf("ann"), r.chatOf("bob")
	for _, c := range []*chat{ann, bob} {
		c.header.Set("Echo-Record", "chat-1")
		c.say("Hi").settle()
	}
	first := bob.record
	ann.say(narwhal).settle()
	bob.say(whereIs).settle()
	same(t, "records", r.records(), []string{"chat-1", first})
	for user, c := range map[string]*chat{"ann": ann, "bob": bob} {
		same(t, "user", must(r.node.Reader.Record(t.Context(), c.record)).User, user)
		same(t, "rewound", c.rewound(), nil)
	}

	// This is what a replica sends that saw the record before it had a user.
	r.do("chat-1", events.Command{
		Type: events.CommandExchange, Options: &events.Options{User: new("bob")}, Messages: []events.Message{{Text: "Hello"}},
		Exchange: &events.Exchange{Notes: []events.ExchangeNote{{Link: "other"}}},
	})
	same(t, "user", must(r.node.Reader.Record(t.Context(), ann.settle().record)).User, "ann")
}

func TestAskingAgainDoesNotBringBackTheQuestionOrItsAnswer(t *testing.T) {
	r := newRig(t, anthropic, 100_000)
	for range 2 {
		r.chatOf("ann").say(narwhal).settle()
	}
	for range 7 {
		r.replies(llmtest.Reply{Text: "Your narwhal may sleep on the moon."})
		sent := r.chatOf("ann").say(whereIs).settle().sent().Body
		if strings.Count(sent, "In another conversation") != 1 || !strings.Contains(sent, narwhal) {
			t.Fatalf("the request is %s", sent)
		}
	}
}
