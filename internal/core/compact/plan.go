package compact

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// An entry is a message with what a plan would do to it.
type entry struct {
	Message
	// age is how many steps have passed since it was written, and quiet about how many since it was of use.
	age, quiet int
	// edit is nil while the message stays as it is.
	edit *Edit
	// shown and left are its texts and its tokens after the edit.
	shown []string
	left  int
}

func (e *entry) saved() int { return e.Tokens - e.left }

func (e *entry) isDropped() bool { return e.edit != nil && e.edit.Stub == nil }

// A plan has the edits that a compaction could make, and knows what the context would show
// after them.
type plan struct {
	entries  []entry
	names    census
	passages passages
	focus    focus
}

func newPlan(messages []Message, late bool) *plan {
	p := &plan{entries: make([]entry, len(messages)), names: census{}, passages: passages{}, focus: focus{}}
	for i, m := range messages {
		p.entries[i] = entry{Message: m, shown: texts(m.Original, m.Stub), left: m.Tokens}
		p.names.add(p.entries[i].shown, 1)
	}
	measureQuiet(p.entries, late)
	return p
}

// draft makes the edits that do little harm. It goes from the newest message to the oldest,
// so that no edit relies on an edit of an older message, and a compaction may start anywhere.
func (p *plan) draft() {
	p.dropStrays()
	for i := range slices.Backward(p.entries) {
		e := &p.entries[i]
		p.shorten(e, byQuiet(e))
		p.passages.add(e.shown, e.N)
		p.focus.add(e)
	}
}

// dropStrays drops the turns that may leave, each whole or not at all.
func (p *plan) dropStrays() {
	mustStay := func(e entry) bool { return e.Fixed || !e.Droppable }
	end := len(p.entries)
	for start, e := range slices.Backward(p.entries) {
		if e.Original.Role != events.RoleUser {
			continue
		}
		if turn := p.entries[start:end]; !slices.ContainsFunc(turn, mustStay) {
			for i := range turn {
				p.set(&turn[i], nil, nil, 0)
			}
		}
		end = start
	}
}

// squeeze shortens further until so many tokens are saved. It takes the least harmful step
// first, and within a step the oldest message.
func (p *plan) squeeze(need int) {
	missing := need
	for _, e := range p.entries {
		missing -= e.saved()
	}
	isUsers := func(e *entry) bool { return kindOf(e.Original) == asked }
	steps := []struct {
		depth depth
		takes func(*entry) bool
	}{
		{outlined, func(e *entry) bool { return !isUsers(e) && (e.Stray || e.Finished) }},
		{outlined, func(e *entry) bool { return !isUsers(e) && e.quiet >= quietResult }},
		{minimal, func(e *entry) bool { return !isUsers(e) && e.quiet >= quietArguments }},
		{outlined, func(e *entry) bool { return e.Unit != 0 }},
		{outlined, func(e *entry) bool { return !isUsers(e) }},
		{minimal, func(e *entry) bool { return !isUsers(e) }},
		{outlined, isUsers},
	}
	reached := make([]depth, len(p.entries))
	for _, step := range steps {
		for i := 0; i < len(p.entries) && missing > 0; i++ {
			if e := &p.entries[i]; reached[i] < step.depth && step.takes(e) {
				reached[i] = step.depth
				before := e.left
				p.shorten(e, depths{text: step.depth, arguments: step.depth})
				missing -= before - e.left
			}
		}
	}
}

// shorten gives an entry a stub, if that is clearly smaller than what it shows.
func (p *plan) shorten(e *entry, d depths) {
	losesMedia := e.Attached > 0 && e.edit == nil
	if e.Fixed || e.isDropped() || d == (depths{}) || losesMedia && d.keepsMedia() {
		return
	}
	p.names.add(e.shown, -1)
	stub := p.stub(e, d)
	p.names.add(e.shown, 1)

	shown := texts(e.Original, stub)
	if !losesMedia && !isClearlyLess(bytesOf(shown), bytesOf(e.shown)) {
		return
	}
	if left := tokensOf(e.Original, stub); isClearlyLess(left, e.left) {
		p.set(e, stub, shown, left)
	}
}

// keptPercent is the most that a stub may keep. To save less is not worth what is lost.
const keptPercent = 85

func isClearlyLess(after, before int) bool { return after*100 <= before*keptPercent }

func (p *plan) set(e *entry, stub *Stub, shown []string, left int) {
	p.names.add(e.shown, -1)
	p.names.add(shown, 1)
	e.edit, e.shown, e.left = &Edit{N: e.N, Stub: stub}, shown, left
}

// edits returns those of the entries from an index on.
func (p *plan) edits(from int) (edits []Edit) {
	for _, e := range p.entries[from:] {
		if e.edit != nil {
			edits = append(edits, *e.edit)
		}
	}
	return edits
}
