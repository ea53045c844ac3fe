package anthropic

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// rates bill an image by its area, after scaling a large one down.
var rates = provider.Rates{
	Page:  3000,
	Image: func(width, height int) int { return min(4800, 8+width*height/750) },
}

func isThinking(block string) bool {
	kind := rawjson.Type(block)
	return kind == "thinking" || kind == "redacted_thinking"
}

// isUnsigned is true of thinking that another server wrote, which Anthropic refuses.
func isUnsigned(block string) bool { return isThinking(block) && signatureOf(block) == "" }

func signatureOf(thinking string) string {
	return rawjson.First(gjson.Parse(thinking), "signature", "data").Str
}

// Weigh implements [provider.Format].
func (API) Weigh(raw gjson.Result) provider.Weight {
	var w provider.Weight
	for _, block := range raw.Get("content").Array() {
		switch {
		case block.Get("type").Str == "redacted_thinking":
			w.Reasoning += 1 + rates.Field("encrypted", block.Get("data"))
			w.Bound = true
		case isThinking(block.Raw):
			w.Reasoning += 1 + rates.Rest(block)
			w.Bound = true
		default:
			w.Attached += attached(block)
		}
	}
	return w
}

// attached weighs what [blockText] leaves out of a block.
func attached(block gjson.Result) int {
	if !block.IsObject() {
		return 0
	}
	inner := func(path string) int {
		total := 0
		for _, block := range block.Get(path).Array() {
			total += attached(block)
		}
		return total
	}
	source := block.Get("source.type").Str
	switch block.Get("type").Str {
	case "text":
		return rates.Rest(block, "text", "parsed_output")
	case "tool_use":
		return rates.Rest(block, "id", "name", "input", "caller", "partial_json")
	case "tool_result":
		return rates.Rest(block, "tool_use_id", "is_error", "content") + inner("content")
	case "search_result", "compaction":
		return rates.Rest(block, "content") + inner("content")
	case "document":
		if source == "text" || source == "content" {
			return rates.Rest(block, "source") + inner("source.content")
		}
		return rates.Rest(block, "source") + rates.Value(block)
	}
	return rates.Value(block)
}

// WithoutReasoning implements [provider.Format]. The stamp stays, to show the gap.
func (API) WithoutReasoning(raw gjson.Result) string {
	return rawjson.EditEach(raw.Raw, "content", func(block string) string {
		if isThinking(block) {
			return ""
		}
		return block
	})
}

// Rewrite implements [provider.Format]. The text takes the place of the first block
// of text, and each call that of the old one.
func (API) Rewrite(raw gjson.Result, m events.Message) string {
	old := rawjson.Elements(raw.Get("content"))
	if !slices.ContainsFunc(old, isThinking) {
		return ""
	}
	var text, blocks []string
	if !provider.Blank(m.Text) {
		text = []string{textBlock(m.Text)}
	}
	calls := m.ToolCalls
	for _, block := range old {
		switch kind := rawjson.Type(block); {
		case isThinking(block):
			blocks = append(blocks, block)
		case kind == "text":
			blocks = append(blocks, text...)
			text = nil
		case kind == "tool_use" && len(calls) > 0:
			blocks = append(blocks, text...)
			blocks = append(blocks, CallBlock(provider.ShownCall{ID: calls[0].ID, Name: calls[0].Name}, calls[0]))
			text, calls = nil, calls[1:]
		}
	}
	message := `{"role":"assistant","content":` + rawjson.List(append(blocks, text...)) + "}"
	return rawjson.SetText(message, provider.StampField, raw.Get(provider.StampField).Str)
}
