package history

import (
	"slices"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A cache mark asks the provider to cache the request up to its block. Longer lifetimes
// must come first, so a mark only ever moves back, and never past another.
var (
	markKeys = []string{"cache_control", "prompt_cache_breakpoint"}
	// markHolders are the fields within which an item or a block may have more marks.
	markHolders = []string{"content", "output", "source", "tool_calls"}
)

// appendMarks adds the marks in an item, a block or a list of blocks. Each knows its key.
func appendMarks(marks []outline.Value, v outline.Value) []outline.Value {
	for child := range v.Children {
		switch {
		case child.IsString():
		case v.IsArray() || slices.Contains(markHolders, child.Key()):
			marks = appendMarks(marks, child)
		case child.IsObject() && slices.Contains(markKeys, child.Key()):
			marks = append(marks, child)
		}
	}
	return marks
}

func (p *Piece) marks() (marks []outline.Value) {
	holders := p.share
	if holders == nil {
		holders = p.items
	}
	for _, holder := range holders {
		marks = appendMarks(marks, holder)
	}
	return marks
}

func (t turn) countMarks() int {
	total := 0
	for _, item := range t.items {
		total += len(appendMarks(nil, outline.Of(item)))
	}
	return total
}

// withoutMarks returns a system message without its own marks and those of its blocks.
func withoutMarks(item outline.Value) string {
	if len(appendMarks(nil, item)) == 0 {
		return item.Raw()
	}
	unmark := func(object string) string { return rawjson.Tidy(object, markKeys...) }
	return rawjson.EditEach(unmark(item.Raw()), "content", unmark)
}

// moveMark saves the mark of a piece that is not sent. Of several, the first lives longest.
func (a *arrangement) moveMark(p *Piece) {
	marks := p.marks()
	if len(marks) > 0 {
		a.markEnd(marks[0])
	}
}

// keepMark saves a mark that the piece's draft, which has just been added, has lost.
func (a *arrangement) keepMark(p *Piece, d draft) {
	t := d[0]
	if t.piece != nil && !t.changed {
		return
	}
	marks := p.marks()
	if len(marks) > 0 && t.countMarks() < len(marks) {
		a.markEnd(marks[len(marks)-1])
	}
}

// markEnd puts a mark on the last block that can have one, unless it has one already.
func (a *arrangement) markEnd(mark outline.Value) {
	open := a.turns[a.unmarkable:]
	a.unmarkable = len(a.turns)
	for i := range slices.Backward(open) {
		t := &open[i]
		last := len(t.items) - 1
		marked := ""
		if t.role != events.RoleSystem {
			marked = a.dialect.withMark(outline.Of(t.items[last]), mark)
		}
		if marked != "" {
			t.change(append(slices.Clone(t.items[:last]), marked))
			return
		}
		if t.countMarks() > 0 {
			return
		}
	}
}

// withMark returns an item with the mark on its last block that can have one, or "".
func (d *dialect) withMark(item, mark outline.Value) string {
	content := item.Get("content")
	switch {
	case d == geminiDialect:
		return ""
	case d != responsesDialect:
	case item.Type() == "function_call_output", item.Type() == "custom_tool_call_output":
		content = item.Get("output")
	case item.Get("role").Str() != events.RoleUser: // only input takes a mark
		return ""
	}
	if content.IsString() && !provider.Blank(content.Str()) {
		block := rawjson.Set(textBlock(d.textType, content.Raw()), mark.Key(), mark.Raw())
		return item.With(content.Replace("[", block, "]"))
	}
	for _, block := range slices.Backward(content.List()) {
		switch {
		case block.First(markKeys...).Has():
			return item.Raw()
		case takesMark(block):
			return item.With(block.Set(mark.Key(), mark.Raw()))
		}
	}
	return ""
}

func takesMark(block outline.Value) bool {
	switch kindOf(block) {
	case textKind:
		return !provider.Blank(block.Get("text").Str())
	case reasoningKind, otherKind:
		return false
	}
	return true
}
