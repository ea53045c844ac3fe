package history

import (
	"iter"
	"slices"

	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// A turn is one message on its way upstream.
type turn struct {
	role string
	// items is empty if nothing is left of the turn. It may share its array with other turns.
	items []string
	// piece is where the turn comes from, and nil if that is not the request.
	piece *Piece
	// changed says that the items are not the piece's own.
	changed bool
	// joins says that the turn is sent as part of the message before it.
	joins bool
	// follows marks an edit's After.
	follows bool
	// isRecall marks a result of echo_recall. It goes behind so many of the client's results.
	isRecall bool
	behind   int
}

func (t *turn) change(items []string) {
	t.changed = t.changed || !slices.Equal(items, t.items)
	t.items = items
}

func (t turn) isShare() bool { return t.piece != nil && t.piece.share != nil }

// A draft is what an edit makes of one piece, whatever its neighbours become.
type draft []turn

func (d draft) isEmpty() bool {
	return !slices.ContainsFunc(d, func(t turn) bool { return len(t.items) > 0 })
}

// turnsOf yields the turns that are not empty.
func turnsOf(drafts []draft) iter.Seq[*turn] {
	return func(yield func(*turn) bool) {
		for _, d := range drafts {
			for i := range d {
				if len(d[i].items) > 0 && !yield(&d[i]) {
					return
				}
			}
		}
	}
}

// drafts returns one for each piece, and a last one for the pending rounds.
func (r *Request) drafts(plan Plan) []draft {
	drafts := make([]draft, len(r.Pieces)+1)
	turns := make([]turn, len(r.Pieces))
	takesAway := false
	for i := range r.Pieces {
		p := &r.Pieces[i]
		var edit Edit
		if i < len(plan.Edits) && p.Role != events.RoleSystem {
			edit = plan.Edits[i]
		}
		takesAway = takesAway || edit.Drop || edit.Stub != nil || edit.NoReasoning
		if edit.Drop {
			continue
		}
		if p.Role == events.RoleAssistant {
			drafts[i] = r.roundTurns(r.dialect.withClientIDs(edit.Rounds, p), edit.NoReasoning)
		}
		if len(drafts[i]) == 0 {
			turns[i] = r.dialect.editedTurn(p, edit)
			drafts[i] = turns[i : i+1]
		}
		if edit.After != "" {
			after := r.dialect.plainTurn(events.Message{Role: events.RoleUser, Text: edit.After})
			after.follows = true
			drafts[i] = append(slices.Clip(drafts[i]), after)
		}
	}
	drafts[len(r.Pieces)] = r.roundTurns(plan.Pending, false)
	if takesAway {
		r.dialect.mend(r, drafts)
	}
	return drafts
}

func (d *dialect) editedTurn(p *Piece, edit Edit) turn {
	t := turn{role: p.Role, piece: p}
	switch {
	case edit.Stub != nil:
		t.items, t.changed = d.stub(*p, *edit.Stub), true
	case p.share != nil:
		t.items = []string{p.Raw}
	default:
		t.items = outline.Raws(p.items)
	}
	if edit.NoReasoning && p.Role == events.RoleAssistant {
		t.change(d.withoutReasoning(t.items))
	}
	return t
}
