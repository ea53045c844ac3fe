package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// Definitions returns the tools that a context offers. They lead every request, so a
// change to one byte of them empties each user's prompt cache.
func Definitions() []events.ToolDefinition {
	return []events.ToolDefinition{{
		Name:        events.ToolRecall,
		Description: `Read the original of a message that is shortened and marked "(Archived <archive_id>)".`,
		Parameters: json.RawMessage(`{"type":"object","properties":{"archive_id":{"type":"string"},` +
			`"offset":{"type":"integer","description":"Characters to skip"}},"required":["archive_id"]}`),
	}, {
		Name:        events.ToolSearch,
		Description: "Search the earlier messages of this conversation, including those no longer shown.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
	}}
}

// Tokens estimates what the Definitions add to a request.
var Tokens = sync.OnceValue(func() (total int) {
	for _, tool := range provider.ToolsOf(Definitions()) {
		total += tool.Tokens()
	}
	return total
})

// Offered returns c with the Definitions, and with their tokens counted.
func Offered(c events.Context) events.Context {
	c.Tools, c.Tokens = Definitions(), c.Tokens+Tokens()
	return c
}

// Answer returns the result of a model's call, given as [events.ToolCallOf] takes it.
// What the model got wrong is told to it in the result, and is no error.
func Answer(ctx context.Context, history History, record string, given any) (events.Message, error) {
	call, err := events.ToolCallOf(given)
	if err != nil {
		return events.Message{}, err
	}
	result, err := run(ctx, history, record, call)
	m := events.Message{Role: events.RoleTool, Text: result.Text, ToolCallID: call.ID, Name: call.Name}
	if e, ok := errors.AsType[*events.Error](err); ok && (e.Code == events.CodeInvalid || e.Code == events.CodeNotFound) {
		m.Text, m.IsError = "Error: "+e.Message, true // not every format has a flag for it
		return m, nil
	}
	return m, err
}

func run(ctx context.Context, history History, record string, call events.ToolCall) (Result, error) {
	arguments := gjson.Parse(provider.ArgumentObject(call.Arguments))
	switch call.Name {
	case events.ToolRecall:
		id := arguments.Get("archive_id").String()
		if strings.TrimSpace(id) == "" {
			return Result{}, provider.Invalid(`want arguments such as {"archive_id":"<the id after the word Archived>"}`)
		}
		return Recall(ctx, history, record, id, int(arguments.Get("offset").Int()))
	case events.ToolSearch:
		query := arguments.Get("query").String()
		if strings.TrimSpace(query) == "" {
			return Result{}, provider.Invalid(`want arguments such as {"query":"booking code"}`)
		}
		return Search(ctx, history, record, query)
	}
	return Result{}, provider.Invalid("there is no tool %.80q", call.Name)
}
