package history

import (
	"math"
	"slices"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// An arrangement puts drafts in a row that the provider takes. It mends only the seams
// that the plan has made: what the client had side by side stays so.
//
// Where a turn goes depends on nothing behind the plan's last edit. That is why a request
// that has grown extends the earlier one, and finds it in the provider's cache.
type arrangement struct {
	dialect *dialect
	turns   []turn
	// seam says that the next turn did not follow the last one in the request.
	seam bool
	// lastRole is that of the last turn that is no system message.
	lastRole string

	// recalls wait for the client's results to earlier calls, of which answered have come.
	recalls  []turn
	answered int

	// moved are the system messages that wait for a place, and wasMoved all that ever did.
	moved    []turn
	wasMoved map[string]bool

	// unmarkable is the number of leading turns to which no cache mark can move any more.
	unmarkable int
}

func (r *Request) arrange(plan Plan) []turn {
	drafts := r.drafts(plan)
	a := arrangement{dialect: r.dialect, turns: make([]turn, 0, len(drafts)+1), wasMoved: map[string]bool{}}
	if !provider.Blank(plan.Summary) {
		a.push(a.dialect.plainTurn(events.Message{Role: events.RoleUser, Text: plan.Summary}))
		a.seam = true
	}
	for i := range r.Pieces {
		p, d := &r.Pieces[i], drafts[i]
		switch {
		case p.Role == events.RoleSystem && isCompaction(p.items[0]):
			a.push(d[0]) // the server ignores all before it, so it may not move
		case p.Role == events.RoleSystem && (a.seam || r.losesReply(drafts, i)):
			a.moveSystem(p)
		case d.isEmpty():
			a.seam = true
			a.moveMark(p)
		default:
			a.addDraft(d)
			a.keepMark(p, d)
		}
	}
	a.addDraft(drafts[len(r.Pieces)])
	a.addRecalls(math.MaxInt)
	a.addMoved()
	return a.turns
}

// losesReply reports whether what follows the system piece at i is dropped. Anthropic
// takes a system message only before a reply or at the end.
func (r *Request) losesReply(drafts []draft, i int) bool {
	if r.dialect != anthropicDialect || i > 0 && r.Pieces[i-1].Role == events.RoleSystem {
		return false // the first of a run decides for all
	}
	for i < len(r.Pieces) && r.Pieces[i].Role == events.RoleSystem {
		i++
	}
	return i < len(r.Pieces) && drafts[i].isEmpty()
}

// moveSystem leaves the piece's cache mark behind, where its lifetime is in order.
func (a *arrangement) moveSystem(p *Piece) {
	a.seam = true
	a.moveMark(p)
	item := withoutMarks(p.items[0])
	if !a.wasMoved[item] {
		a.wasMoved[item] = true
		a.moved = append(a.moved, turn{role: events.RoleSystem, items: []string{item}})
	}
}

func (a *arrangement) addMoved() {
	a.turns = append(a.turns, a.moved...)
	a.moved = nil
}

func (a *arrangement) addDraft(d draft) {
	for _, t := range d {
		switch {
		case len(t.items) == 0:
		case t.isRecall:
			a.recalls = append(a.recalls, t)
		case t.role == events.RoleTool:
			a.add(t)
			a.answered++
		default:
			a.addRecalls(math.MaxInt)
			a.add(t)
			a.answered = 0
		}
		a.addRecalls(a.answered)
	}
}

// addRecalls adds the results that wait for at most so many of the client's. Without ids,
// Gemini tells results by the order of their calls.
func (a *arrangement) addRecalls(answered int) {
	for len(a.recalls) > 0 && a.recalls[0].behind <= answered {
		a.add(a.recalls[0])
		a.recalls = a.recalls[1:]
	}
}

func (a *arrangement) add(t turn) {
	switch {
	case t.role == events.RoleAssistant:
		a.prepareReply()
	case t.role == events.RoleSystem:
		a.addMoved() // they are older
	case t.role == events.RoleUser && a.needsFiller():
		a.push(a.dialect.plainTurn(events.Message{Role: events.RoleAssistant, Text: provider.Filler}))
	}
	t.joins = len(a.turns) > 0 && a.joins(a.turns[len(a.turns)-1], t)
	a.push(t)
	a.seam = false
}

func (a *arrangement) push(t turn) {
	a.turns = append(a.turns, t)
	if t.role != events.RoleSystem {
		a.lastRole = t.role
	}
}

// needsFiller reports whether the plan would put the user's message directly behind a
// result, which Mistral refuses.
func (a *arrangement) needsFiller() bool {
	return a.dialect == chatDialect && a.lastRole == events.RoleTool && (a.seam || a.turns[len(a.turns)-1].isRecall)
}

// prepareReply gives the next reply something to answer, and the moved system messages their place.
func (a *arrangement) prepareReply() {
	isPrompted := a.lastRole == events.RoleUser || a.lastRole == events.RoleTool
	if a.seam && !isPrompted {
		a.push(a.dialect.plainTurn(events.Message{Role: events.RoleUser, Text: provider.Opener}))
	}
	if a.seam || isPrompted {
		a.addMoved()
	}
}

// joins reports whether t must be one message with the last turn.
func (a *arrangement) joins(last, t turn) bool {
	d := a.dialect
	if d.templated {
		bothUsers := last.role == events.RoleUser && t.role == events.RoleUser
		return (a.seam || t.follows) && bothUsers && canJoin(last, t)
	}
	bothResults := last.role == events.RoleTool && t.role == events.RoleTool
	switch {
	case bothResults && (last.isRecall || t.isRecall):
		return true
	case last.role == events.RoleAssistant && t.role == events.RoleAssistant:
		return d == geminiDialect && t.piece == nil // a call must be in the content after the user's
	case !t.isShare():
		return false
	}
	return t.piece.items[0] == a.lastShared()
}

// lastShared returns the client's item that the last message is made from, if any.
func (a *arrangement) lastShared() outline.Value {
	for _, t := range slices.Backward(a.turns) {
		if t.piece != nil {
			return t.piece.items[0]
		}
		if !t.joins {
			break
		}
	}
	return outline.Value{}
}

// canJoin is true of two messages with content, by one author.
func canJoin(last, t turn) bool {
	author := func(t turn) (name string, hasContent bool) {
		if t.piece == nil {
			return "", true
		}
		item := t.piece.items[0]
		return item.Get("name").Str(), item.Get("content").Has()
	}
	lastName, lastHas := author(last)
	name, has := author(t)
	return lastHas && has && lastName == name
}
