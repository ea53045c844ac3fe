package provider

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A Part is one block of an Anthropic message or one part of a Gemini content.
type Part struct {
	Raw  string
	Text string
	Call *events.ToolCall
	// Result is the tool message that the part stands for, if it is a result.
	Result *events.Message
}

// Split makes a message of each result and of each run of other parts. The parts
// are those under key in message.
func Split(message gjson.Result, key, role string, parts []Part) ([]events.Message, error) {
	var groups [][]Part
	for i, p := range parts {
		switch {
		case p.Result != nil && role != events.RoleUser:
			return nil, Invalid("%s[%d]: a tool's result belongs in a user message", key, i)
		case p.Call != nil && role != events.RoleAssistant:
			return nil, Invalid("%s[%d]: only the model can call a tool", key, i)
		case i == 0 || p.Result != nil || parts[i-1].Result != nil:
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], p)
	}
	if len(groups) > events.MaxBatch {
		return nil, TooManyPieces(len(groups))
	}
	if len(groups) <= 1 {
		whole, _ := gather(role, parts)
		whole.Raw = json.RawMessage(message.Raw)
		return []events.Message{whole}, nil
	}
	// The first piece alone keeps the message's other fields.
	frame := message.Raw
	bare := fmt.Sprintf(`{"role":%s}`, rawjson.Quote(cmp.Or(message.Get("role").Str, events.RoleUser)))
	pieces := make([]events.Message, len(groups))
	for i, group := range groups {
		piece, raws := gather(role, group)
		piece.Raw = json.RawMessage(rawjson.Set(frame, key, rawjson.List(raws)))
		pieces[i] = piece
		frame = bare
	}
	return pieces, nil
}

// TooManyPieces is the error for a message that makes more than a batch may have.
func TooManyPieces(n int) error {
	return events.Errorf(events.CodeLimit, "it makes %d messages; the limit is %d", n, events.MaxBatch)
}

func gather(role string, parts []Part) (m events.Message, raws []string) {
	m.Role = role
	var texts []string
	for _, p := range parts {
		if p.Result != nil {
			return *p.Result, []string{p.Raw}
		}
		if p.Call != nil {
			m.ToolCalls = append(m.ToolCalls, *p.Call)
		}
		texts = append(texts, p.Text)
		raws = append(raws, p.Raw)
	}
	m.Text = JoinTexts(texts)
	return m, raws
}
