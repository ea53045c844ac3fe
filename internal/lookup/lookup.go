// Package lookup lets a model read what has left its context. The agent's recall and
// search, and the tools that a context offers, both answer with its texts.
package lookup

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// Names that the tools have in Echo's own agent.
const (
	AgentRecall = "recall"
	AgentSearch = "search"
)

const (
	// recallTokens of a message are given at once.
	recallTokens  = 8000
	searchResults = 5
	// searchTokens of each result are shown.
	searchTokens = 200
	// Search asks for fewHits, and for manyHits if it passed over too many of those.
	fewHits, manyHits = 3 * searchResults, 100
)

const nothingFound = "Nothing found."

// History reads a record's messages, in the window or not.
type History interface {
	Recall(ctx context.Context, record, id string) (events.Stored, error)
	Search(ctx context.Context, record string, q events.Query) (events.Messages, error)
}

// A Rememberer is a History that also searches the other records of a record's user, if that has memory.
type Rememberer interface {
	Memories(ctx context.Context, record, query string) ([]Memory, error)
}

// A Result is what a model is told.
type Result struct {
	Text string
	// Quotes are the positions of the messages that Text repeats.
	Quotes []int
	// Remembers says that Text has memories.
	Remembers bool
}

// Recall returns a message's text and then its calls, without the first offset characters.
// The id is an archive id or a message's, bare or as a stub shows it.
func Recall(ctx context.Context, history History, record, id string, offset int) (Result, error) {
	id = bareID(id)
	m, err := history.Recall(ctx, record, id)
	if err != nil {
		return Result{}, err
	}
	if m.Status == events.StatusRewound {
		return Result{}, events.Errorf(events.CodeNotFound, "message %s is no longer part of the conversation", id)
	}
	text, err := page(m.Message, id, offset, recallTokens)
	if err != nil {
		return Result{}, err
	}
	return Result{Text: text, Quotes: []int{m.N}}, nil
}

// page returns as much of a message as is given at once.
func page(m events.Message, id string, offset, tokens int) (string, error) {
	whole := []rune(content(m))
	if offset > 0 && offset >= len(whole) {
		return "", events.Errorf(events.CodeInvalid, "offset %d: the message has %d characters", offset, len(whole))
	}
	offset = max(offset, 0)
	text := tokenizer.Clip(string(whole[offset:]), tokens)
	if end := offset + utf8.RuneCountInString(text); end < len(whole) {
		text += fmt.Sprintf("\n[%d more characters; to read on, recall (Archived %s) from offset %d]", len(whole)-end, id, end)
	}
	return text, nil
}

var archiveMark = regexp.MustCompile(`(?i)\barchived[:\s]\s*([\w-]+)`)

func bareID(text string) string {
	if marks := archiveMark.FindAllStringSubmatch(text, -1); marks != nil {
		return marks[len(marks)-1][1]
	}
	return strings.Trim(text, " \t\r\n()")
}

// content starts with the text, since a context that cuts one names an offset in it.
func content(m events.Message) string {
	var parts []string
	if m.Text != "" {
		parts = append(parts, m.Text)
	}
	for _, call := range m.ToolCalls {
		parts = append(parts, fmt.Sprintf("Called %s with %s", call.Name, provider.ArgumentObject(call.Arguments)))
	}
	return strings.Join(parts, "\n")
}

// Search returns the start of the best matches, one to a line.
func Search(ctx context.Context, history History, record, query string) (Result, error) {
	found, err := find(ctx, history, record, query)
	if err != nil {
		return Result{}, err
	}
	var memories []Memory
	if rememberer, ok := history.(Rememberer); ok {
		if memories, err = rememberer.Memories(ctx, record, query); err != nil {
			return Result{}, err
		}
	}
	var lines []string
	var positions []int
	for _, m := range found {
		text := tokenizer.Clip(m.Text, searchTokens)
		if len(text) < len(m.Text) {
			text += "… (Archived " + cmp.Or(m.ArchiveID, m.ID) + ")"
		}
		lines = append(lines, fmt.Sprintf("%s, %s: %q %s", m.Time.Format("2 January 2006"), m.Role, text, sourceMark(m.ID)))
		positions = append(positions, m.N)
	}
	for _, m := range memories {
		lines = append(lines, m.line())
	}
	return Result{Text: cmp.Or(strings.Join(lines, "\n"), nothingFound), Quotes: positions, Remembers: len(memories) > 0}, nil
}

func find(ctx context.Context, history History, record, query string) (found []events.Stored, _ error) {
	for _, k := range []int{fewHits, manyHits} {
		page, err := history.Search(ctx, record, events.Query{Q: query, K: k})
		if err != nil {
			return nil, err
		}
		isAll := len(page.Messages) < k
		found = slices.DeleteFunc(page.Messages, passedOver)
		if isAll || len(found) >= searchResults {
			break
		}
	}
	return found[:min(len(found), searchResults)], nil
}

// passedOver is also true of the results of earlier lookups, which only repeat others.
func passedOver(m events.Stored) bool {
	isLookup := m.Role == events.RoleTool && slices.Contains([]string{AgentRecall, AgentSearch, events.ToolRecall, events.ToolSearch}, m.Name)
	return m.Text == "" || isLookup
}
