//go:build linux

package main

import (
	"fmt"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// proxiedModel is a name that every peer knows, with a window that all requests fit in.
const proxiedModel = "gpt-4.1"

// A conversation is an agent's history, which grows by a step at a time.
type conversation struct {
	runs     *agentRuns
	number   int
	messages []chatMessage
	// taken counts its steps, and tokens is the size of its request.
	taken, tokens int
}

// newConversation returns one that shares no message with another, and has no step yet.
func (s *site) newConversation(runs *agentRuns) *conversation {
	s.conversations++
	c := &conversation{runs: runs, number: s.conversations, messages: []chatMessage{
		{Role: "system", Content: "You are a coding agent. Use the tools to read and change the repository."},
		{Role: "user", Content: fmt.Sprintf("Go on with task %d.", s.conversations)},
	}}
	c.tokens = tokenizer.Count(string(c.request()))
	return c
}

// conversationOf returns a new one that is within a tenth of a size.
func (s *site) conversationOf(runs *agentRuns, tokens int) (*conversation, error) {
	for range runs.steps {
		c := s.newConversation(runs)
		c.growTo(tokens + tokens/20)
		if max(c.tokens-tokens, tokens-c.tokens) <= tokens/10 {
			return c, nil
		}
	}
	return nil, fmt.Errorf("no stretch of the runs has about %d tokens", tokens)
}

// next is the step that the model's reply to this history begins.
func (c *conversation) next() step {
	const stride = 211 // between the starts of two conversations
	at := (c.number*stride + c.taken) % len(c.runs.steps)
	return c.runs.steps[at].marked(c.mark())
}

// mark is in the text of the next reply.
func (c *conversation) mark() string { return fmt.Sprintf("c%ds%d", c.number, c.taken) }

func (c *conversation) grow() {
	next := c.next()
	c.messages, c.taken, c.tokens = append(c.messages, next...), c.taken+1, c.tokens+next.tokens()
}

// growTo takes as many steps as fit in a size.
func (c *conversation) growTo(tokens int) {
	for c.tokens+c.next().tokens() <= tokens {
		c.grow()
	}
}

func (s step) tokens() (total int) {
	for _, m := range s {
		total += tokenizer.Count(m.Content)
		for _, call := range m.ToolCalls {
			total += tokenizer.Count(call.Function.Arguments)
		}
	}
	return total
}

type object = map[string]any

// request asks for a streamed reply.
func (c *conversation) request() []byte {
	var tools []object
	for _, name := range c.runs.tools {
		tools = append(tools, object{"type": "function", "function": object{"name": name, "parameters": object{"type": "object"}}})
	}
	body, _ := events.Marshal(object{ // strings only
		"model": proxiedModel, "messages": c.messages, "tools": tools,
		"stream": true, "stream_options": object{"include_usage": true},
	})
	return body
}
