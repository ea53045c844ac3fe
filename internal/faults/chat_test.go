//go:build unix

package faults

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/pkg/events"
)

// providerKey is that of all clients, so that only their words tell them apart.
const providerKey = "sk-" + password

// A chat is a client of the proxy. It sends its whole history, to either gateway, and never twice.
type chat struct {
	*gateways
	check.Chat
	random *rand.Rand
	// named says that it sends Echo-Record, and tools that it offers one.
	named, tools bool
	// record is the latest that an answer named.
	record string
	// pace, if set, is called before each request.
	pace func()
	// only, if set, is the one gateway that it calls.
	only string
}

func (g *gateways) chat(n uint64) *chat {
	c := &chat{gateways: g, Chat: check.Chat{Name: fmt.Sprint("chat-", n)}, random: g.randomOf(1<<32 + n), named: n%3 == 2, tools: n%4 != 3}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.chats = append(g.chats, c)
	return c
}

// text returns so many lines, after a marker that no other message has.
func (c *chat) text(lines int) string {
	text := "My booking code is " + check.Marker(c.markers.Add(1)) + "."
	for at := c.random.IntN(len(c.lines) - lines); lines > 0; at, lines = at+1, lines-1 {
		text += fmt.Sprintf(" %.150s", c.lines[at].Text)
	}
	return strings.TrimSpace(text)
}

func said(role, text string) events.Message { return events.Message{Role: role, Text: text} }

// play has a conversation of some turns, or fewer if over says so. Half open alike.
func (c *chat) play(turns int, over func() bool) {
	if c.random.IntN(2) == 0 {
		c.History = append(c.History, said(events.RoleUser, "Hello, I need a train to the coast."))
		c.ask(said(events.RoleAssistant, "Gladly. Which day would you like to travel, and do you have a booking code?"))
	}
	for turn := 0; turn == 0 || turn < turns && !over(); turn++ {
		c.turn()
		switch c.random.IntN(16) {
		case 0, 1:
			c.regenerate()
		case 2, 3:
			c.edit()
		case 4, 5:
			c.intrude()
		case 6:
			c.command(events.Command{Type: events.CommandDelete})
		}
	}
}

// turn is a user's message, perhaps some calls with long results, and the reply.
func (c *chat) turn() {
	c.History = append(c.History, said(events.RoleUser, c.text(2)))
	for c.tools && c.random.IntN(5) < 2 {
		calls := events.Message{Role: events.RoleAssistant}
		for range 1 + c.random.IntN(2) {
			n := c.markers.Add(1)
			calls.ToolCalls = append(calls.ToolCalls, events.ToolCall{
				ID: fmt.Sprint("call_", n), Name: "timetable", Arguments: []byte(jsonOf(object{"booking": check.Marker(n)})),
			})
		}
		c.ask(calls)
		for _, call := range calls.ToolCalls {
			c.History = append(c.History, events.Message{Role: events.RoleTool, ToolCallID: call.ID, Text: c.text(15)})
		}
	}
	c.ask(said(events.RoleAssistant, c.text(8)))
}

func (c *chat) regenerate() {
	c.History = c.History[:len(c.History)-1]
	c.ask(said(events.RoleAssistant, c.text(8)))
}

// edit rewrites any of the user's messages but the first, often one from before a compaction.
func (c *chat) edit() {
	var places []int
	for i, m := range c.History {
		if i > 0 && m.Role == events.RoleUser {
			places = append(places, i)
		}
	}
	if len(places) > 0 {
		c.History = c.History[:pick(c.random, places)]
		c.turn()
	}
}

// intrude adds messages to the record over NATS, enough to have some of them summarised.
func (c *chat) intrude() {
	batch := events.Command{Type: events.CommandBatch}
	for range 1 + c.random.IntN(8) {
		batch.Messages = append(batch.Messages, said(events.RoleUser, c.text(2)), said(events.RoleAssistant, c.text(12)))
	}
	c.command(batch)
}

// command tries once, and waits only briefly: the next request is to meet it in every state.
func (c *chat) command(command events.Command) {
	if c.record == "" {
		return
	}
	c.intake.RLock()
	defer c.intake.RUnlock()
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(1+c.random.IntN(300))*time.Millisecond)
	defer cancel()
	_, _ = c.client.Do(ctx, c.record, command)
}

// ask sends the history, and has the provider give this reply, which joins it.
func (c *chat) ask(reply events.Message) {
	if c.pace != nil {
		c.pace()
	}
	name := fmt.Sprint(c.markers.Add(1))
	cued := &cue{reply: reply, recalls: c.random.IntN(6) == 0}
	c.provider.cues.Store(name, cued)
	defer c.provider.cues.Delete(name)

	streamed := c.random.IntN(2) == 0
	body := c.body(streamed)
	answer, err := c.post(name, body)
	var got events.Message
	if err == nil {
		got, err = readReply(answer, streamed)
	}

	cued.mu.Lock()
	defer cued.mu.Unlock()
	x := cued.seen
	x.Own, x.Reply, x.Got = check.Markers(body), check.Gist(reply), check.Gist(got)
	if err != nil {
		x.Got = err.Error()
	}
	c.Exchanges, c.History = append(c.Exchanges, x), append(c.History, reply)
}

func (c *chat) body(streamed bool) string {
	messages := []openAIMessage{{Role: events.RoleSystem, Content: "You sell train tickets."}}
	for _, m := range c.History {
		messages = append(messages, toOpenAI(m))
	}
	body := object{"model": "scripted", "messages": messages, "stream": streamed}
	if c.tools {
		body["tools"] = []object{{"type": "function", "function": object{"name": "timetable", "parameters": object{"type": "object"}}}}
	}
	return jsonOf(body)
}

func (c *chat) post(cue, body string) (string, error) {
	c.intake.RLock()
	defer c.intake.RUnlock()
	ctx, cancel := context.WithTimeout(c.ctx, defaultPatience)
	defer cancel()
	url := cmp.Or(c.only, pick(c.random, c.urls)) + "/proxy/scripted/v1/chat/completions"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Close = true // a gateway that was started again has none of its connections
	request.Header = http.Header{"Authorization": {"Bearer " + providerKey}, "Content-Type": {"application/json"}, cueHeader: {cue}}
	if c.named {
		request.Header.Set("Echo-Record", c.Name)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, answer)
	}
	c.record = cmp.Or(response.Header.Get("Echo-Record"), c.record)
	return string(answer), err
}

// compactedSince says whether a request after the first so many went upstream compacted.
func (c *chat) compactedSince(requests int) bool {
	return slices.ContainsFunc(c.Exchanges[requests:], func(x check.Exchange) bool { return x.Compacted })
}
