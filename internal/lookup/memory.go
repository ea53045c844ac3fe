package lookup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// So much of a message is quoted as a memory. MemoryBytes is about the same in English.
const (
	memoryTokens = 160
	MemoryBytes  = 4 * memoryTokens
)

// MostMemories come of one search.
const MostMemories = 5

// messageOverhead is at least what a provider's framing adds to a message's tokens.
const messageOverhead = 4

// A Memory is a passage from another of the user's records.
type Memory struct {
	Source events.Source
	// Message has the whole text.
	Message events.Find
}

// Passage returns the part of the text that is quoted.
func (m Memory) Passage() string {
	text, from := m.Message.Text, m.Source.From
	if from < 0 || from >= len(text) || !utf8.RuneStart(text[from]) {
		from = 0
	}
	passage := tokenizer.Clip(text[from:], memoryTokens)
	if from+len(passage) < len(text) {
		passage += "…"
	}
	if from > 0 {
		passage = "…" + passage
	}
	return passage
}

// Quote tells a model of it. It follows from the source's message alone, so it is the same in
// each request. It is one line, which no text can end.
func (m Memory) Quote() string {
	who := "the " + m.Message.Role
	if m.Message.Author != "" {
		who = strconv.Quote(tokenizer.ClipBytes(m.Message.Author, 64))
	}
	return fmt.Sprintf("%s, on %s, %s wrote: %q", memoryLead, m.Message.Time.Format("2 January 2006"), who, m.Passage())
}

const memoryLead, markStart = "In another conversation with this user", "(Memory "

// Tokens counts its quote, as a message.
func (m Memory) Tokens() int { return tokenizer.Count(m.Quote()) + messageOverhead }

// Fit returns the best memories that fit a room and are not shown already. They come in the order
// of their times, so that a correction follows what it corrects.
func Fit(best []Memory, shown []events.Source, room int) (chosen []Memory) {
	for _, m := range best {
		if tokens := m.Tokens(); tokens <= room && !slices.Contains(shown, m.Source) {
			chosen = append(chosen, m)
			room -= tokens
		}
	}
	slices.SortStableFunc(chosen, func(a, b Memory) int {
		return cmp.Or(a.Message.Time.Compare(b.Message.Time), strings.Compare(a.Source.Record, b.Source.Record), a.Source.N-b.Source.N)
	})
	return chosen
}

// SourcesOf returns those of memories, in their order. It is never nil.
func SourcesOf(memories []Memory) []events.Source {
	sources := make([]events.Source, len(memories))
	for i, m := range memories {
		sources[i] = m.Source
	}
	return sources
}

// Among returns the memories of those sources that can be read, in the order of the sources.
func Among(readable []Memory, sources []events.Source) (memories []Memory) {
	for _, source := range sources {
		if at := slices.IndexFunc(readable, func(m Memory) bool { return m.Source == source }); at >= 0 {
			memories = append(memories, readable[at])
		}
	}
	return memories
}

// line is the memory as a search's result has it.
func (m Memory) line() string {
	return fmt.Sprintf("%s (Memory %s %d %d)", m.Quote(), m.Source.Record, m.Source.N, m.Source.From)
}

// forgotten stands in a search's result for a memory that can no longer be read.
const forgotten = "(A message that is no longer available.)"

var (
	memoryLines = regexp.MustCompile(`(?m)^` + memoryLead + `, on .*" (\(Memory [\w-]+ \d+ \d+\))$`)
	memoryMarks = regexp.MustCompile(`(?m)^\(Memory ([\w-]+) (\d+) (\d+)\)$`)
)

// WithoutMemories returns a search's result with only the mark of each memory, which names its source.
func WithoutMemories(result string) string {
	return editTexts(result, memoryLead, func(text string) string { return memoryLines.ReplaceAllString(text, "$1") })
}

// MemorySources returns what the marks of such a result name.
func MemorySources(result string) (sources []events.Source) {
	editTexts(result, markStart, func(text string) string {
		for _, mark := range memoryMarks.FindAllString(text, MostMemories-len(sources)) {
			sources = append(sources, sourceOf(mark))
		}
		return text
	})
	return sources
}

// WithMemories undoes WithoutMemories, as far as the sources can still be read.
func WithMemories(result string, readable []Memory) string {
	line := func(mark string) string {
		if found := Among(readable, []events.Source{sourceOf(mark)}); len(found) > 0 {
			return found[0].line()
		}
		return forgotten
	}
	return editTexts(result, markStart, func(text string) string { return memoryMarks.ReplaceAllStringFunc(text, line) })
}

var jsonStrings = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// editTexts edits a result that has a part. If that is JSON, as Gemini wants it and many clients make
// it, it edits each of its strings.
func editTexts(result, part string, edit func(string) string) string {
	if !strings.Contains(result, part) {
		return result
	}
	if !json.Valid([]byte(result)) {
		return edit(result)
	}
	return jsonStrings.ReplaceAllStringFunc(result, func(quoted string) string {
		text := gjson.Parse(quoted).Str
		if edited := edit(text); edited != text {
			return rawjson.Quote(edited)
		}
		return quoted
	})
}

func sourceOf(mark string) events.Source {
	parts := memoryMarks.FindStringSubmatch(mark)
	n, _ := strconv.Atoi(parts[2]) // one that is too large names no message
	from, _ := strconv.Atoi(parts[3])
	return events.Source{Record: parts[1], N: n, From: from}
}
