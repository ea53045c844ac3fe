package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
)

// A kind is what a block is, in any of the APIs.
type kind int

const (
	// otherKind is what no edit changes: whatever Echo does not know.
	otherKind kind = iota
	textKind
	reasoningKind
	callKind
	resultKind
	mediumKind
	// attachmentKind is a search result, or the traffic of a tool that the provider runs.
	attachmentKind
)

// omitted is the text of a stub that has none, where a message cannot be empty.
const omitted = "[omitted]"

func kindOf(block outline.Value) kind {
	name := block.Type()
	switch name {
	case "":
		return kindOfPart(block)
	case "text", "input_text", "output_text", "refusal":
		return textKind
	case "thinking", "redacted_thinking":
		return reasoningKind
	case "tool_use":
		return callKind
	case "tool_result":
		return resultKind
	case "search_result":
		return attachmentKind
	}
	if mediumTexts[name] != "" {
		return mediumKind
	}
	// A search for tools declares what it finds, and later calls need that.
	findsTools := strings.HasPrefix(name, "tool_search") || strings.HasPrefix(block.Get("name").Str(), "tool_search")
	if isServerTraffic(name) && !findsTools {
		return attachmentKind
	}
	return otherKind
}

func isServerTraffic(blockType string) bool {
	return strings.HasSuffix(blockType, "_tool_use") || strings.HasSuffix(blockType, "_tool_result")
}

func isResult(block outline.Value) bool { return kindOf(block) == resultKind }

func isCall(block outline.Value) bool { return kindOf(block) == callKind }

// textBlock returns a block of this type for a JSON string.
func textBlock(blockType, quoted string) string {
	switch blockType {
	case "":
		return `{"text":` + quoted + "}"
	case "output_text":
		return `{"type":"output_text","text":` + quoted + `,"annotations":[]}`
	}
	return `{"type":"` + blockType + `","text":` + quoted + "}"
}

// stubText returns the text to send for a stub of a message with so many calls.
func stubText(s Stub, calls int) string {
	switch {
	case !provider.Blank(s.Text):
		return s.Text
	case calls > 0:
		return ""
	}
	return omitted
}

// stubArguments returns the arguments for each of so many calls, nil for those that stay.
func stubArguments(s Stub, calls int) []json.RawMessage {
	if len(s.Arguments) != calls {
		return make([]json.RawMessage, calls)
	}
	return s.Arguments
}

// stubContent returns a content, which is a string or a list of blocks, with this text
// for its own text and attachments.
func stubContent(content outline.Value, text, textType string) string {
	if !content.IsArray() {
		return rawjson.Quote(text)
	}
	return rawjson.List(stubBlocks(content.List(), text, nil, textType))
}

// stubBlocks returns blocks with one text for their texts and attachments, or none if it
// is "". Arguments has one element for each call, or none.
func stubBlocks(blocks []outline.Value, text string, arguments []json.RawMessage, textType string) []string {
	out := make([]string, 0, len(blocks)+1)
	place := placeOfText(blocks)
	for i, block := range blocks {
		k := kindOf(block)
		hasText := i == place && text != ""
		if hasText && k == textKind && block.Get("text").Has() {
			out = append(out, withText(block, text))
			continue
		}
		if hasText {
			out = append(out, textBlock(textType, rawjson.Quote(text)))
		}
		switch {
		case k == textKind && isSigned(block):
			out = append(out, withText(block, ""))
		case k == callKind && len(arguments) > 0:
			out = append(out, withArguments(block, arguments[0]))
			arguments = arguments[1:]
		case !isReplaced(k):
			out = append(out, block.Raw())
		}
	}
	if place == len(blocks) && text != "" {
		out = append(out, textBlock(textType, rawjson.Quote(text)))
	}
	return out
}

func isReplaced(k kind) bool { return k == textKind || k == mediumKind || k == attachmentKind }

// placeOfText returns where a stub's text goes: in place of the last block before the
// calls that it replaces, or else before the calls. An earlier place could leave thinking
// at the end, which Anthropic refuses.
func placeOfText(blocks []outline.Value) int {
	end := slices.IndexFunc(blocks, isCall)
	if end < 0 {
		end = len(blocks)
	}
	for i, block := range slices.Backward(blocks[:end]) {
		if isReplaced(kindOf(block)) {
			return i
		}
	}
	return end
}

// withText returns a block of text with another, and without what pointed into the old.
func withText(block outline.Value, text string) string {
	patches := []outline.Patch{block.Set("text", rawjson.Quote(text))}
	for field := range block.Children {
		key := field.Key()
		if field.IsArray() && (key == "annotations" || key == "logprobs") {
			patches = append(patches, field.Replace("[]"))
		}
	}
	changed := block.With(patches...)
	if block.Get("citations").Has() {
		return rawjson.Unset(changed, "citations")
	}
	return changed
}

// withArguments changes a block that is a call, of Anthropic's or of Gemini's.
func withArguments(block outline.Value, arguments json.RawMessage) string {
	if len(arguments) == 0 {
		return block.Raw()
	}
	call := block.First(callKeys...)
	if call.IsObject() {
		return block.With(call.Set("args", provider.ArgumentObject(arguments)))
	}
	return block.With(block.Set("input", provider.ArgumentObject(arguments)))
}

// stubMessage returns the one item for a stubbed piece whose calls and result are blocks.
// stubResult changes the block of a result.
func (d *dialect) stubMessage(p Piece, s Stub, stubResult func(block outline.Value, text string) string) string {
	stub := func(blocks []outline.Value) string {
		if len(blocks) == 1 && isResult(blocks[0]) {
			return "[" + stubResult(blocks[0], stubText(s, 0)) + "]"
		}
		calls := count(blocks, isCall)
		return rawjson.List(stubBlocks(blocks, stubText(s, calls), stubArguments(s, calls), d.textType))
	}
	if p.share != nil {
		return d.message(p.Role, stub(p.share))
	}
	first := p.items[0]
	content := first.Get(d.blocksKey)
	if content.IsString() {
		return first.With(content.Replace(rawjson.Quote(stubText(s, 0))))
	}
	blocks := content.List()
	for _, item := range p.items[1:] {
		blocks = append(blocks, item.Get(d.blocksKey).List()...)
	}
	return first.With(first.Set(d.blocksKey, stub(blocks)))
}

func count(values []outline.Value, counts func(outline.Value) bool) int {
	total := 0
	for _, v := range values {
		if counts(v) {
			total++
		}
	}
	return total
}
