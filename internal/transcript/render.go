package transcript

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

// opener is the user's turn before a context that starts with the model's,
// which Anthropic and Gemini refuse.
const opener = "(continued)"

// Render returns c as {"tokens":N, ...} with the request fields of a provider.
// For the format "echo" or "" it returns c itself.
//
// A context that ends with the model's text still does: the caller adds the
// user's next message.
func Render(c events.Context, format string) (json.RawMessage, error) {
	var fields string
	switch format {
	case "", events.FormatEcho:
		if c.Messages == nil {
			c.Messages = []events.ContextMessage{}
		}
		return events.Marshal(c)
	case events.FormatOpenAI:
		fields = renderOpenAI(c.Messages)
	case events.FormatAnthropic:
		fields = renderAnthropic(c.Messages)
	case events.FormatGemini:
		fields = renderGemini(c.Messages)
	default:
		return nil, invalid("format %.40q: want echo, openai, anthropic or gemini", format)
	}
	out, err := events.Marshal(json.RawMessage(fmt.Sprintf(`{"tokens":%d,%s}`, c.Tokens, fields)))
	if err != nil {
		return nil, events.Errorf(events.CodeInternal, "render the context for %s: %v", format, err)
	}
	return out, nil
}

// original returns the message as its provider wrote it, if that is format.
func original(m events.ContextMessage, format string) (gjson.Result, bool) {
	if m.Format != format {
		return gjson.Result{}, false
	}
	v := gjson.ParseBytes(m.Raw)
	return v, v.IsObject()
}

// A shownCall is a call as it was rendered. Its result must repeat it.
type shownCall struct {
	id, name string
	// legacy marks OpenAI's function_call, which the role function answers.
	legacy bool
}

// shownCalls is keyed by the ids in the context.
type shownCalls map[string]shownCall

// maxCallIDBytes is OpenAI's limit, the lowest.
const maxCallIDBytes = 40

// add notes a call that Echo writes, in a form that all providers take.
func (s shownCalls) add(call events.ToolCall) shownCall {
	s[call.ID] = shownCall{id: safeID(call.ID, maxCallIDBytes), name: safeName(call.Name)}
	return s[call.ID]
}

// keep notes a call in a provider's own message, which names it id. That id
// stays unless the context has changed it.
func (s shownCalls) keep(call events.ToolCall, id string) shownCall {
	if id != call.ID {
		id = safeID(call.ID, maxCallIDBytes)
	}
	s[call.ID] = shownCall{id: id, name: call.Name}
	return s[call.ID]
}

// safeName fits a tool's name to ^[A-Za-z_][A-Za-z0-9_-]{0,63}$.
func safeName(name string) string {
	name = plain(name)
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	return name[:min(len(name), 64)]
}

// A turn is one Anthropic message or Gemini content in the making.
type turn struct {
	role  string
	parts []string
	// raw is the provider's own message, or empty if Echo wrote the turn.
	raw string
	// edited says that parts are no longer those in raw.
	edited bool
	// results says that the turn starts with a tool's result.
	results bool
}

func (t *turn) join(next turn) {
	t.parts, t.edited = append(t.parts, next.parts...), true
}

func (t *turn) replace(i int, part string) {
	t.edited = t.edited || part != t.parts[i]
	t.parts[i] = part
}

// ownTurn returns the turn of a provider's message, with its parts under key.
func ownTurn(role string, message gjson.Result, key string) turn {
	t := turn{role: role, raw: setText(message.Raw, "role", role)}
	for _, p := range message.Get(key).Array() {
		t.parts = append(t.parts, p.Raw)
	}
	return t
}

// belongs reports whether next must be part of last: all results of one turn's
// calls come in one turn, and the pieces of a message are one again.
func belongs(last, next turn, m events.ContextMessage) bool {
	if next.results {
		return last.results
	}
	return m.Continues && next.raw != "" && last.results && last.raw != ""
}

// renderTurns writes the turns with their parts under key. The first is the
// user's, with textPart(opener) if need be.
func renderTurns(turns []turn, key string, textPart func(string) string) string {
	if len(turns) > 0 && turns[0].role != events.RoleUser {
		turns = slices.Insert(turns, 0, turn{role: events.RoleUser, parts: []string{textPart(opener)}})
	}
	out := make([]string, len(turns))
	for i, t := range turns {
		switch {
		case t.raw == "":
			out[i] = fmt.Sprintf(`{"role":%q,%q:%s}`, t.role, key, list(t.parts))
		case t.edited:
			out[i] = set(t.raw, key, list(t.parts))
		default:
			out[i] = t.raw
		}
	}
	return list(out)
}

// turnRole returns model for the assistant's messages, and user for the rest.
func turnRole(m events.ContextMessage, model string) string {
	if m.Role == events.RoleAssistant {
		return model
	}
	return events.RoleUser
}
