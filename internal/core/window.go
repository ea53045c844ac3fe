package core

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// WindowHead is the head of the window part.
type WindowHead struct {
	// Cursor and Decisions say how much of the topic stage's work is folded.
	// Controls counts the decisions that came from commands.
	Cursor    int             `json:"cursor,omitempty"`
	Decisions int             `json:"decisions,omitempty"`
	Controls  int             `json:"controls,omitempty"`
	Settings  events.Settings `json:"settings,omitzero"`
	// Slots are the window, in order.
	Slots []Slot `json:"slots,omitempty"`
	// User is the latest user message, in the window or not.
	User int `json:"user,omitempty"`
	// Evicted is the latest position that was ever evicted.
	Evicted int `json:"evicted,omitempty"`
	// Changed is where the cursor stood when the window last did anything but grow. A
	// reply up to there was written from a context that no longer is.
	Changed int `json:"changed,omitempty"`
	// BoundCall is the latest call with bound reasoning, until its turn has its reply.
	// Binds says that there ever was one.
	BoundCall int  `json:"bound_call,omitempty"`
	Binds     bool `json:"binds,omitempty"`

	Summary       string `json:"summary,omitempty"`
	SummaryTokens int    `json:"summary_tokens,omitempty"`
	// Sources has, for each line of the summary, the position of the message that it
	// quotes, or NoSource. Condensed is the latest position that such a line, now or
	// earlier, may have been made from.
	Sources   []int `json:"sources,omitempty"`
	Condensed int   `json:"condensed,omitempty"`
	// LostLines says that the summary has lost lines with a removed message, and has
	// yet to be published again. LostCondensed says that some of them had NoSource.
	LostLines     bool `json:"shortened,omitempty"`
	LostCondensed bool `json:"erased,omitempty"`

	Usage events.Usage `json:"usage,omitzero"`
}

// A Slot is a message in the window.
type Slot struct {
	N    int `json:"n"`
	Unit int `json:"u,omitempty"`
	// Cost is its tokens in a context, without any reasoning: that gets only the room
	// which is left over.
	Cost int `json:"c"`
	// Stubbable is the tokens of a text that a stub could replace, else 0. Attached is
	// the share of Cost that would go with that text.
	Stubbable int  `json:"t,omitempty"`
	Attached  int  `json:"m,omitempty"`
	Archived  bool `json:"a,omitempty"`
	Pinned    bool `json:"p,omitempty"`
}

// A Stub stands for an archived message.
type Stub struct {
	ArchiveID string `json:"id"`
	Text      string `json:"t"`
	Tokens    int    `json:"k"`
}

// CutArgumentTokens of a call's arguments are shown, once the call is no longer the
// newest, if they are too long for any context.
const CutArgumentTokens = 128

// WholeSlot returns the slot of a message that is shown as it was sent.
func WholeSlot(e Entry) Slot {
	s := Slot{N: e.N, Unit: e.Unit, Cost: e.Tokens + e.Attached + MessageOverhead, Attached: e.Attached}
	if e.Stubbable() {
		s.Stubbable = e.TextTokens
	}
	return s
}

// Leader returns the position that stands for the slot's unit.
func (s Slot) Leader() int { return cmp.Or(s.Unit, s.N) }

// Progress is how much of the log is folded, since the last delete.
func (w *WindowHead) Progress() int { return w.Cursor + w.Controls }

// Find returns the index that a message's slot has, or would have.
func (w *WindowHead) Find(n int) (at int, present bool) {
	return slices.BinarySearchFunc(w.Slots, n, func(s Slot, n int) int { return s.N - n })
}

// Slot returns a message's slot, if it is in the window.
func (w *WindowHead) Slot(n int) (Slot, bool) {
	at, present := w.Find(n)
	if !present {
		return Slot{}, false
	}
	return w.Slots[at], true
}

// ShowsStub says that a message which is not pinned is shown by its stub, if it has one.
func (w *WindowHead) ShowsStub(n int) bool {
	slot, present := w.Slot(n)
	return !present || slot.Archived
}

// Put adds or replaces a slot.
func (w *WindowHead) Put(s Slot) {
	at, present := w.Find(s.N)
	if present {
		w.Slots[at] = s
	} else {
		w.Slots = slices.Insert(w.Slots, at, s)
	}
}

// Drop takes a message out of the window, if it is there.
func (w *WindowHead) Drop(n int) {
	if at, present := w.Find(n); present {
		w.Slots = slices.Delete(w.Slots, at, at+1)
	}
}

// Forget drops a removed message, and the lines of the summary that may hold its text.
func (w *WindowHead) Forget(n int) {
	w.Drop(n)
	var kept []string
	var sources []int
	for i, line := range SummaryLines(w.Summary) {
		source := w.Sources[i]
		switch {
		case source == n:
			w.LostLines = true
		case source == NoSource && n <= w.Condensed:
			w.LostLines, w.LostCondensed = true, true
		default:
			kept, sources = append(kept, line), append(sources, source)
		}
	}
	w.Summary, w.Sources = strings.Join(kept, "\n"), sources
	w.SummaryTokens = tokenizer.Count(w.Summary)
}

const (
	// NoSource is the source of a line that quotes no one message.
	NoSource = 0
	// SummaryHeading stands before the summary in a context.
	SummaryHeading = "Summary of the earlier conversation:\n"
)

// SummaryFrame is what a summary costs in a context beside its own tokens. The
// one more is for a token that forms where the two texts meet.
var SummaryFrame = sync.OnceValue(func() int { return tokenizer.Count(SummaryHeading) + 1 + MessageOverhead })

// SummaryLines returns the lines of a summary.
func SummaryLines(summary string) []string {
	if summary == "" {
		return nil
	}
	return strings.Split(summary, "\n")
}

// SummaryCost is what the summary takes of a context, 0 if none is shown.
func (s *Snapshot) SummaryCost() int {
	if s.Window.Summary == "" || !s.Log.Settings.Summary {
		return 0
	}
	return s.Window.SummaryTokens + SummaryFrame()
}

// LeavesRoomForResults says that so many tokens of earlier messages may stay, for the sake
// of bound reasoning, though the newest results must then be cut to fit the room.
func LeavesRoomForResults(earlier, room int) bool { return earlier <= room/4*3 }
