package history

import (
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A callWriter returns a provider's JSON for a call.
type callWriter func(provider.ShownCall, events.ToolCall) string

// writeCalls keeps ids and names as they are, since the results repeat them.
func writeCalls(m events.Message, write callWriter) []string {
	calls := make([]string, len(m.ToolCalls))
	for i, call := range m.ToolCalls {
		calls[i] = write(provider.ShownCall{ID: call.ID, Name: call.Name}, call)
	}
	return calls
}

// plainBlocks returns a message whose text and calls are blocks.
func (d *dialect) plainBlocks(m events.Message, write callWriter) string {
	var blocks []string
	if m.Text != "" {
		blocks = append(blocks, textBlock(d.textType, rawjson.Quote(m.Text)))
	}
	return d.message(m.Role, rawjson.List(append(blocks, writeCalls(m, write)...)))
}

// plainTurn returns a turn of Echo's own.
func (d *dialect) plainTurn(m events.Message) turn {
	return turn{role: m.Role, items: []string{d.plain(m)}}
}
