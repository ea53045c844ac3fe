package lookup

import (
	"cmp"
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
func Definitions(remembers bool) []events.ToolDefinition {
	return []events.ToolDefinition{{
		Name:        events.ToolRecall,
		Description: `Read the original of a message that is shortened and marked "(Archived <archive_id>)".`,
		Parameters: json.RawMessage(`{"type":"object","properties":{"archive_id":{"type":"string"},` +
			`"offset":{"type":"integer","description":"Characters to skip"}},"required":["archive_id"]}`),
	}, {
		Name:        events.ToolSearch,
		Description: SearchDescription(remembers),
		Parameters:  json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
	}}
}

// SearchDescription is that of the tool, for a record with memory or without.
func SearchDescription(remembers bool) string {
	if remembers {
		return "Search the earlier messages of this conversation, including those no longer shown, and this user's other conversations."
	}
	return "Search the earlier messages of this conversation, including those no longer shown."
}

// Tokens estimates what the definitions add to a request.
func Tokens(remembers bool) int { return definitionTokens()[remembers] }

var definitionTokens = sync.OnceValue(func() map[bool]int {
	totals := map[bool]int{}
	for _, remembers := range []bool{false, true} {
		for _, tool := range provider.ToolsOf(Definitions(remembers)) {
			totals[remembers] += tool.Tokens()
		}
	}
	return totals
})

// Offered returns c with the tools, and with their tokens counted.
func Offered(c events.Context, remembers bool) events.Context {
	c.Tools, c.Tokens = Definitions(remembers), c.Tokens+Tokens(remembers)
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
	if e, ok := errors.AsType[*events.Error](err); ok && (e.Code == events.CodeInvalid || e.Code == events.CodeNotFound) {
		return Failure(call, e.Message), nil
	}
	return success(call, result.Text), err
}

// AnswerRecall is Answer for a call of [events.ToolRecall] whose originals are at hand. It gives up to
// so many tokens of one. The errors of original must be [*events.Error]s.
func AnswerRecall(call events.ToolCall, tokens int, original func(archiveID string) (events.Message, error)) events.Message {
	text, err := recallFrom(original, call, min(tokens, recallTokens))
	if e, ok := errors.AsType[*events.Error](err); ok {
		return Failure(call, e.Message)
	}
	return success(call, text)
}

func recallFrom(original func(archiveID string) (events.Message, error), call events.ToolCall, tokens int) (string, error) {
	id, offset, err := recallArguments(call)
	if err != nil {
		return "", err
	}
	m, err := original(id)
	if err != nil {
		return "", err
	}
	return page(m, id, offset, tokens)
}

// RecallOrSearch is the one tool that the proxy offers to a user with memory.
func RecallOrSearch() events.ToolDefinition {
	tool := Definitions(false)[0]
	tool.Description += " Or give a query, to search this user's other conversations."
	tool.Parameters = json.RawMessage(`{"type":"object","properties":{"archive_id":{"type":"string"},` +
		`"offset":{"type":"integer","description":"Characters to skip"},"query":{"type":"string"}}}`)
	return tool
}

// QueryOf returns what a call of RecallOrSearch searches for, or "" if it recalls.
func QueryOf(call events.ToolCall) string {
	if _, _, err := recallArguments(call); err == nil {
		return ""
	}
	return strings.TrimSpace(gjson.Get(provider.ArgumentObject(call.Arguments), "query").String())
}

// AnswerSearch gives such a call as many of the memories as fit so many tokens.
func AnswerSearch(call events.ToolCall, tokens int, found []Memory) events.Message {
	var quotes []string
	for _, m := range Fit(found, nil, tokens) {
		quotes = append(quotes, m.Quote())
	}
	return success(call, cmp.Or(strings.Join(quotes, "\n"), nothingFound))
}

func recallArguments(call events.ToolCall) (id string, offset int, _ error) {
	arguments := gjson.Parse(provider.ArgumentObject(call.Arguments))
	id = arguments.Get("archive_id").String()
	if strings.TrimSpace(id) == "" {
		return "", 0, provider.Invalid(`want arguments such as {"archive_id":"<the id after the word Archived>"}`)
	}
	return bareID(id), int(arguments.Get("offset").Int()), nil
}

func success(call events.ToolCall, text string) events.Message {
	return events.Message{Role: events.RoleTool, Text: text, ToolCallID: call.ID, Name: call.Name}
}

// Failure returns the result of a call that the model got wrong.
func Failure(call events.ToolCall, cause string) events.Message {
	m := success(call, "Error: "+cause) // not every format has a flag for it
	m.IsError = true
	return m
}

func run(ctx context.Context, history History, record string, call events.ToolCall) (Result, error) {
	switch call.Name {
	case events.ToolRecall:
		id, offset, err := recallArguments(call)
		if err != nil {
			return Result{}, err
		}
		return Recall(ctx, history, record, id, offset)
	case events.ToolSearch:
		query := gjson.Get(provider.ArgumentObject(call.Arguments), "query").String()
		if strings.TrimSpace(query) == "" {
			return Result{}, provider.Invalid(`want arguments such as {"query":"booking code"}`)
		}
		return Search(ctx, history, record, query)
	}
	return Result{}, provider.Invalid("there is no tool %.80q", call.Name)
}
