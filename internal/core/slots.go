package core

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// A Slot is a message in the window.
type Slot struct {
	N    int `json:"n"`
	Unit int `json:"u,omitempty"`
	// Cost is its tokens in a context.
	Cost int `json:"c"`
	// Stubbable is the tokens of a text that a stub could replace, else 0. Attached is
	// the share of Cost that would go with that text.
	Stubbable int `json:"t,omitempty"`
	Attached  int `json:"m,omitempty"`
	// Extra is the share of Cost that is its reasoning and its Preface. A stepped context has
	// those until a compaction clears this. In a rolling one it is 0, and reasoning gets only
	// the room that is left over.
	Extra    int  `json:"x,omitempty"`
	Archived bool `json:"a,omitempty"`
	Pinned   bool `json:"p,omitempty"`
	// Stray says that it is excluded, and waits for a stepped compaction.
	Stray bool `json:"s,omitempty"`
}

// WholeSlot returns the slot of a message that is shown as it was sent, without any Extra.
func WholeSlot(e Entry) Slot {
	s := Slot{N: e.N, Unit: e.Unit, Cost: e.Tokens + e.Attached + MessageOverhead, Attached: e.Attached}
	if e.Stubbable() {
		s.Stubbable = e.TextTokens
	}
	return s
}

// Leader returns the position that stands for the slot's unit.
func (s Slot) Leader() int { return cmp.Or(s.Unit, s.N) }

// A SlotList is in the order of the positions.
type SlotList []Slot

// find returns the index that a message's slot has, or would have.
func (l SlotList) find(n int) (at int, present bool) {
	return slices.BinarySearchFunc(l, n, func(s Slot, n int) int { return s.N - n })
}

// Get returns a message's slot, if the list has it.
func (l SlotList) Get(n int) (Slot, bool) {
	at, present := l.find(n)
	if !present {
		return Slot{}, false
	}
	return l[at], true
}

// Between returns the part of the list from one position up to another.
func (l SlotList) Between(from, before int) SlotList {
	start, _ := l.find(from)
	end, _ := l.find(max(from, before))
	return l[start:end]
}

// With adds or replaces a slot, in place.
func (l SlotList) With(s Slot) SlotList {
	at, present := l.find(s.N)
	if !present {
		return slices.Insert(l, at, s)
	}
	l[at] = s
	return l
}

func (l SlotList) without(n int) SlotList {
	if at, present := l.find(n); present {
		return slices.Delete(l, at, at+1)
	}
	return l
}

// Positions returns those of the slots.
func (l SlotList) Positions() []int {
	positions := make([]int, len(l))
	for i, s := range l {
		positions[i] = s.N
	}
	return positions
}

// A Load is what some slots take of the limits.
type Load struct {
	// Slots counts them all, and Count those that are not pinned.
	Slots int `json:"slots,omitempty"`
	Count int `json:"count,omitempty"`
	// Tokens is the cost of them all, and Pinned that of the pinned ones.
	Tokens int `json:"tokens,omitempty"`
	Pinned int `json:"pinned,omitempty"`
}

// Load adds up the slots.
func (l SlotList) Load() Load { return Load{}.plus(l, 1) }

func (load Load) plus(l SlotList, sign int) Load {
	for _, s := range l {
		load.Slots += sign
		load.Tokens += sign * s.Cost
		if s.Pinned {
			load.Pinned += sign * s.Cost
		} else {
			load.Count += sign
		}
	}
	return load
}

// End is past every position.
const End = math.MaxInt32

// ErrChanged says that a field is from a later moment than the heads. Load the record again.
var ErrChanged = errors.New("the record has changed while it was read")

// Slots are the window. A small one is all in its head. Of a large one the head has the two
// ends, where messages come and go, and the middle is in pages. So what a message costs does
// not grow with the window.
type Slots struct {
	state *State
	head  *WindowHead
	// pages are those that have been decoded, by their first position.
	pages map[int]SlotList
}

func slotsOf(s *State, head *WindowHead) Slots { return Slots{s, head, map[int]SlotList{}} }

// Load adds up the window.
func (s Slots) Load() Load { return s.head.Paged.plus(s.head.Ends, 1) }

// Get returns a message's slot, if it is in the window.
func (s Slots) Get(n int) (Slot, bool) {
	if s.head.Paged.has(n) {
		return s.page(pageOf(n)).Get(n)
	}
	return s.head.Ends.Get(n)
}

// Has says whether a message is in the window.
func (s Slots) Has(n int) bool {
	_, present := s.Get(n)
	return present
}

// Put adds or replaces a slot.
func (s Slots) Put(slot Slot) {
	if slot.Stubbable > 0 {
		s.head.Swept = min(s.head.Swept, slot.N)
	}
	s.edit(slot.N, func(l SlotList) SlotList { return l.With(slot) })
}

// Drop takes a message out of the window, if it is there.
func (s Slots) Drop(n int) {
	if s.Has(n) {
		s.edit(n, func(l SlotList) SlotList { return l.without(n) })
	}
}

func (s Slots) edit(n int, change func(SlotList) SlotList) {
	if s.head.Paged.has(n) {
		s.setPage(pageOf(n), change(slices.Clone(s.page(pageOf(n)))))
	} else {
		s.head.Ends = change(s.head.Ends)
	}
}

// Between returns a copy of the slots from one position up to another.
func (s Slots) Between(from, before int) SlotList {
	paged := s.head.Paged
	var firsts []int
	for first := max(paged.From, pageOf(from)); first < min(paged.Before, before); first += pageSize {
		firsts = append(firsts, first)
	}
	s.state.fetch(pageFields.table(s.state).Keys(firsts...))
	all := slices.Clone(s.head.Ends.Between(from, min(before, paged.From)))
	for _, first := range firsts {
		all = append(all, s.page(first).Between(from, before)...)
	}
	return append(all, s.head.Ends.Between(max(from, paged.Before), before)...)
}

// All returns a copy of the window.
func (s Slots) All() SlotList { return s.Between(0, End) }

// Oldest returns the first slot that is wanted.
func (s Slots) Oldest(wanted func(Slot) bool) (Slot, bool) {
	for from, span := 0, s.head.Paged.From; from < End; span = 2*span + pageSize {
		before := from + span
		if before >= s.head.Paged.Before {
			before = End
		}
		part := s.Between(from, before)
		if at := slices.IndexFunc(part, wanted); at >= 0 {
			return part[at], true
		}
		from = before
	}
	return Slot{}, false
}

// Newest returns a copy of the last slots, up to so many.
func (s Slots) Newest(count int) SlotList {
	for from, span := s.head.Paged.Before, count; ; from, span = from-span, 2*span {
		part := s.Between(max(from, 0), End)
		if len(part) >= count || from <= 0 {
			return last(part, count)
		}
	}
}
