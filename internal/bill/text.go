package bill

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// Sizes do not go by Echo's tokenizer, so that the measure is independent of what it measures.
const bytesPerToken, tokensPerMessage = 4, 4

// A block is a message as a model reads it: its text, and its calls' names and values.
type block struct {
	text string
	// hash is equal for messages that a cache would take for the same.
	hash uint64
	time time.Time
}

func (b block) tokens() float64 { return tokensPerMessage + float64(len(b.text))/bytesPerToken }

func blocksOf(messages []events.Message) []block {
	blocks := make([]block, len(messages))
	for i, m := range messages {
		lines, ids := []string{m.Text}, m.ToolCallID
		for _, call := range m.ToolCalls {
			lines, ids = append(append(lines, call.Name), valuesOf(call)...), ids+" "+call.ID
		}
		text := strings.Join(lines, "\n")
		blocks[i] = block{text: text, hash: maphash.Comparable(seed, [3]string{m.Role, ids, text}), time: m.Time.Time}
	}
	return blocks
}

// valuesOf returns a call's arguments without their keys and JSON's escapes, as a result
// or a user would spell them.
func valuesOf(call events.ToolCall) []string {
	return appendLeaves(nil, gjson.Parse(provider.ArgumentObject(call.Arguments)))
}

func appendLeaves(leaves []string, v gjson.Result) []string {
	switch v.Type {
	case gjson.Null:
		return leaves
	case gjson.JSON:
		for _, inner := range v.ForEach {
			leaves = appendLeaves(leaves, inner)
		}
		return leaves
	}
	return append(leaves, v.String())
}

// latestWith returns the index of the last block that has the text, or -1.
func latestWith(blocks []block, text string) int {
	for i, b := range slices.Backward(blocks) {
		if strings.Contains(b.text, text) {
			return i
		}
	}
	return -1
}

var (
	word = regexp.MustCompile(`\w[\w./@-]{2,}\w`)
	// identifierMark is what a word of prose does not have.
	identifierMark = regexp.MustCompile(`[0-9_/@]|[a-z][A-Z]|\w\.\w`)
)

// shortestLine is in characters. A shorter line may well be written twice by chance.
const shortestLine = 30

// needsOf returns, in order and once each, what a model could not have written from
// memory: the identifiers and the long lines of a reply. Of a reply that makes calls
// with arguments only those count, since they are what it does.
func needsOf(reply []events.Message) (needs []string) {
	var values, texts []string
	for _, m := range reply {
		texts = append(texts, m.Text)
		for _, call := range m.ToolCalls {
			values = append(values, valuesOf(call)...)
		}
	}
	used := strings.Join(values, "\n")
	if used == "" {
		used = strings.Join(texts, "\n")
	}
	for _, w := range word.FindAllString(used, -1) {
		if identifierMark.MatchString(w) {
			needs = append(needs, w)
		}
	}
	for line := range strings.Lines(used) {
		line = strings.TrimSpace(line)
		if utf8.RuneCountInString(line) >= shortestLine {
			needs = append(needs, line)
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}
