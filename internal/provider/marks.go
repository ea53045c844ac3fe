package provider

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// A cache mark is Anthropic's cache_control, which gateways also take in Chat
// Completions. Each was right in the request that it came with, but a context
// gathers them from many requests.
const (
	markField = "cache_control"
	// MaxMarks is the most that a request may have.
	MaxMarks = 4
)

// LimitMarks leaves at most limit cache marks in a request, and no mark of an hour
// behind a shorter one. It keeps the last mark of the system prompt, which all
// requests share, and then the latest. It changes the elements of its arguments,
// which are the request's blocks or messages in their order.
func LimitMarks(limit int, system []string, others ...[]string) {
	inSystem := countMarks(system)
	total := inSystem
	for _, blocks := range others {
		total += countMarks(blocks)
	}
	latest := limit
	if inSystem > 0 && inSystem <= total-limit {
		latest = limit - 1
	}
	seen, afterShort := 0, false
	mend := func(mark string) string {
		seen++
		kept := seen > total-latest || seen == inSystem && limit > 0
		if !kept {
			return ""
		}
		if afterShort && gjson.Get(mark, "ttl").Str == "1h" {
			return rawjson.Unset(mark, "ttl")
		}
		afterShort = gjson.Get(mark, "ttl").Str != "1h"
		return rawjson.Tidy(mark)
	}
	for _, blocks := range append([][]string{system}, others...) {
		for i, block := range blocks {
			blocks[i] = editMarks(block, mend)
		}
	}
}

func countMarks(blocks []string) int {
	count := 0
	for _, block := range blocks {
		editMarks(block, func(mark string) string {
			count++
			return mark
		})
	}
	return count
}

// editMarks changes the marks within a block, and then its own. A mark that is
// changed to "" is removed.
func editMarks(block string, change func(mark string) string) string {
	if !strings.Contains(block, markField) {
		return block
	}
	for _, path := range []string{"content", "source.content"} {
		block = rawjson.EditEach(block, path, func(inner string) string { return editMarks(inner, change) })
	}
	mark := gjson.Get(block, markField)
	if !mark.IsObject() {
		return block
	}
	switch changed := change(mark.Raw); changed {
	case mark.Raw:
		return block
	case "":
		return rawjson.Unset(block, markField)
	default:
		return rawjson.Set(block, markField, changed)
	}
}
