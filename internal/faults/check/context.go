package check

import (
	"slices"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/echo/echo/pkg/events"
)

var encoding = sync.OnceValue(codec.NewO200kBase)

// counter counts tokens, each text once.
type counter struct {
	codec *codec.Codec
	known map[string]int
}

func newCounter() *counter { return &counter{encoding(), map[string]int{}} }

func (c *counter) count(text string) int {
	if _, ok := c.known[text]; !ok {
		c.known[text], _ = c.codec.Count(text) // fails only on a timeout, and none is set
	}
	return c.known[text]
}

// contexts checks those that were read during the run, and the last.
func (c *checker) contexts() {
	for _, s := range c.Samples {
		c.context(s)
	}
	c.context(Sample{c.Final.Record.Options.MaxTokens, c.Final.Context})
	var user string
	must := map[string]bool{}
	shows := func(id string) bool {
		return slices.ContainsFunc(c.Final.Context.Messages, func(m events.ContextMessage) bool { return m.ID == id })
	}
	for _, m := range c.Final.Messages {
		if m.Status == events.StatusRewound {
			if shows(m.ID) {
				c.fail(ValidContext, "the context has %s, which was rewound", m.ID)
			}
			continue
		}
		if m.Role == events.RoleUser {
			user = m.ID
		}
		must[m.ID] = m.Pinned || m.Role == events.RoleSystem
	}
	must[user] = user != ""
	for id, needed := range must {
		if needed && !shows(id) {
			c.fail(ValidContext, "the context lacks %s, a system, pinned or latest user message", id)
		}
	}
}

func (c *checker) context(s Sample) {
	var claimed, counted, position int
	var open []string
	used := map[string]bool{}
	for i, m := range s.Context.Messages {
		claimed, counted = claimed+m.Tokens, counted+c.tokens.count(m.Text)
		if original, ours := c.originals[m.ID]; ours && m.Kind == "" && m.Text != original.Text {
			c.fail(ValidContext, "a context shows %s as whole, with another text", m.ID)
		}
		if m.Role == events.RoleTool {
			if at := slices.Index(open, m.ToolCallID); at >= 0 {
				open = slices.Delete(open, at, at+1)
			} else {
				c.fail(ValidContext, "item %d of a context is a result without its call", i+1)
			}
			continue
		}
		if len(open) > 0 {
			break
		}
		if m.N != 0 && m.Kind != events.KindFound {
			if m.N <= position {
				c.fail(ValidContext, "a context has position %d after %d", m.N, position)
			}
			position = m.N
		}
		for _, call := range m.ToolCalls {
			if used[call.ID] {
				c.fail(ValidContext, "a context has two calls of the id %q", call.ID)
			}
			used[call.ID], open, counted = true, append(open, call.ID), counted+c.tokens.count(string(call.Arguments))
		}
	}
	if len(open) > 0 {
		c.fail(ValidContext, "a context parts call %s from its result", open[0])
	} else if claimed != s.Context.Tokens || max(claimed, counted) > s.Budget {
		c.fail(ValidContext, "a context says %d tokens, its messages say %d and have %d, and the budget is %d", s.Context.Tokens, claimed, counted, s.Budget)
	}
}
