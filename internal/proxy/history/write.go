package history

import (
	"slices"
	"strings"

	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
)

// Write returns the body to send for a plan. What the plan does not touch keeps its bytes,
// and a provider that takes the request also takes this. For one plan, a request that has
// grown gives messages that extend the earlier ones.
func (r *Request) Write(plan Plan) string {
	var patches []outline.Patch
	var recall []outline.Patch
	if r.CanRecall {
		recall = []outline.Patch{r.tools.Append(declarations()[plan.Searches].byFormat[r.Format])}
	}
	if plan.touchesPieces() {
		leading := outline.Raws(r.leading)
		holder := slices.IndexFunc(r.leading, func(item outline.Value) bool { return item.Get("tools") == r.tools })
		if r.CanRecall && holder >= 0 {
			leading[holder], recall = r.leading[holder].With(recall...), nil
		}
		patches = append(patches, r.list.Replace(r.dialect.listOf(leading, r.arrange(plan))...))
	}
	if plan.NoCalls && r.tools.Has() {
		patches = append(patches, r.dialect.forbidCalls(r.body))
	}
	if plan.DropStale && r.canDropStale() {
		patches = append(patches, dropStale(r.body))
	}
	return r.body.TextWith(append(patches, recall...)...)
}

func (p Plan) touchesPieces() bool {
	return p.Summary != "" || len(p.Pending) > 0 || slices.ContainsFunc(p.Edits, func(e Edit) bool {
		return e.Drop || e.Stub != nil || e.NoReasoning || len(e.Rounds) > 0 || e.After != ""
	})
}

// listOf returns the JSON of the conversation, in stretches.
func (d *dialect) listOf(leading []string, turns []turn) []string {
	list := append(make([]string, 0, 3*(len(leading)+len(turns))+2), "[")
	add := func(items ...string) {
		for _, item := range items {
			if len(list) > 1 {
				list = append(list, ",")
			}
			list = append(list, item)
		}
	}
	add(leading...)
	for len(turns) > 0 {
		size := 1
		for size < len(turns) && turns[size].joins {
			size++
		}
		switch group := turns[:size]; {
		case d.isWholeItem(group):
			add(group[0].piece.items[0].Raw())
		case size == 1 && !group[0].isShare():
			add(group[0].items...)
		default:
			add(d.join(group))
		}
		turns = turns[size:]
	}
	return append(list, "]")
}

// isWholeItem reports whether the turns are all the shares of one item, unchanged.
func (d *dialect) isWholeItem(turns []turn) bool {
	blocks := 0
	for _, t := range turns {
		if !t.isShare() || t.changed {
			return false
		}
		blocks += len(t.piece.share)
	}
	return blocks == len(turns[0].piece.items[0].Get(d.blocksKey).List())
}

// join returns one message for several turns. It has the other fields of the client's last.
func (d *dialect) join(turns []turn) string {
	var items []outline.Value
	var frame outline.Value
	for _, t := range turns {
		for _, item := range t.items {
			items = append(items, outline.Of(item))
		}
		switch {
		case t.isShare():
			frame = t.piece.items[0]
		case t.piece != nil || !frame.Has():
			frame = items[len(items)-1]
		}
	}
	return frame.With(frame.Set(d.blocksKey, d.joinContents(items)))
}

// joinContents keeps strings a string, since some templates take nothing else.
func (d *dialect) joinContents(items []outline.Value) string {
	var texts, blocks []string
	for _, item := range items {
		content := item.Get(d.blocksKey)
		if content.IsString() {
			texts = append(texts, unquoted(content))
		}
	}
	if len(texts) == len(items) {
		return `"` + strings.Join(texts, `\n\n`) + `"`
	}
	for _, item := range items {
		blocks = append(blocks, d.blocksOf(item)...)
	}
	return rawjson.List(blocks)
}
