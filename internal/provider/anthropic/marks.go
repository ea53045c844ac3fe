package anthropic

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Anthropic caches a request up to each cache mark, and finds an earlier entry only
// within 20 blocks before a mark. So a request of Echo's has three:
//
//	the tools and the system prompt, which outlast a compaction
//	the end of the previous request, since one step may add more than 20 blocks
//	the last block, for the next request to find
const (
	markField   = "cache_control"
	defaultMark = `{"type":"ephemeral"}`
)

// setMarks marks the conversation, or the last of the tools. A cache_control in extra
// is Anthropic's own mark on the last block; the others copy it, so that all have one
// lifetime. If it is null, nothing is marked. Nor are unsteady messages.
func (c *conversation) setMarks(tools []string, extra string, unsteady bool) {
	mark, given := defaultMark, gjson.Get(extra, markField)
	switch {
	case given.IsObject():
		mark = given.Raw
	case given.Exists():
		return
	case !unsteady:
		markEnd(c.turns, mark)
	}
	if !unsteady {
		markEnd(beforeLatestReply(c.turns), mark)
	}
	if markLast(c.system, mark) {
		c.systemAsBlocks = true
	} else {
		markLast(tools, mark)
	}
}

// beforeLatestReply returns the turns that the previous request had.
func beforeLatestReply(turns []provider.Turn) []provider.Turn {
	for i := len(turns) - 1; i > 0; i-- {
		if turns[i].Role == events.RoleAssistant && turns[i-1].Role != events.RoleAssistant {
			return turns[:i]
		}
	}
	return nil
}

func markEnd(turns []provider.Turn, mark string) {
	for i := range slices.Backward(turns) {
		if markLast(turns[i].Parts, mark) {
			turns[i].Bare = false // a string cannot carry it
			return
		}
	}
}

// markLast marks the last block that can be, and says whether there was one.
func markLast(blocks []string, mark string) bool {
	for i, block := range slices.Backward(blocks) {
		isBlank := rawjson.Type(block) == "text" && provider.Blank(gjson.Get(block, "text").Str)
		if !isThinking(block) && !isBlank {
			blocks[i] = rawjson.Set(block, markField, mark)
			return true
		}
	}
	return false
}

// withoutNullMark takes out the null that turns marks off, since that is for servers
// which do not know the field.
func withoutNullMark(extra string) string {
	if given := gjson.Get(extra, markField); given.Exists() && !rawjson.Has(given) {
		return rawjson.Unset(extra, markField)
	}
	return extra
}
