package core

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// descriptionTokens is the most that a stub's description may have.
	descriptionTokens = 48
	// A text must have so many tokens and bytes for a stub to be shorter.
	stubbableTokens, stubbableBytes = 32, 64
)

func wholeSlot(e *entry) slot {
	s := slot{N: e.N, Unit: e.Unit, Cost: e.Tokens + messageOverhead}
	if !e.Recalled && e.TextTokens >= stubbableTokens && e.TextBytes >= stubbableBytes {
		s.Text = e.TextTokens
	}
	return s
}

func orUnlimited(limit int) int {
	if limit == 0 {
		return math.MaxInt32
	}
	return limit
}

// settle archives and evicts until the window is within its limits.
func (f *windowFold) settle() {
	w := f.head
	for i := range w.Slots[:f.firstRecent()] {
		f.archive(&w.Slots[i])
	}
	for f.err == nil {
		count, tokens := f.load(0)
		switch {
		case count <= orUnlimited(w.Settings.Capacity) && tokens <= f.room():
			return
		case tokens > f.room() && f.archiveRecent():
		case !f.evictOldest():
			return
		}
	}
}

// firstRecent returns the index of the first slot that stays whole while it fits.
func (f *windowFold) firstRecent() int {
	w := f.head
	if w.Settings.KeepRecent == 0 {
		return len(w.Slots)
	}
	first := max(0, len(w.Slots)-w.Settings.KeepRecent)
	if turn, _ := w.find(w.User); w.User != 0 {
		return min(first, turn)
	}
	return first
}

// load counts the unpinned slots from index first on, and the tokens of those
// and of all pinned ones.
func (f *windowFold) load(first int) (count, tokens int) {
	for i, s := range f.head.Slots {
		if s.Pinned || i >= first {
			tokens += s.Cost
		}
		if !s.Pinned && i >= first {
			count++
		}
	}
	return count, tokens
}

// room is the budget less a fixed allowance for the summary. Going by the
// summary's real length would make the window depend on when it was written.
func (f *windowFold) room() int {
	w := f.head
	room := orUnlimited(w.Settings.MaxTokens)
	if limit := summaryLimit(w.Settings); w.Evicted > 0 && limit > 0 {
		room -= limit + summaryFrame()
	}
	return room
}

// fitsAlone says whether s fits the budget beside the pinned messages.
func (f *windowFold) fitsAlone(s slot) bool {
	_, pinned := f.load(len(f.head.Slots))
	return pinned+s.Cost <= orUnlimited(f.head.Settings.MaxTokens)
}

// archiveRecent archives one of the newest messages, if they do not fit even by
// themselves: first any that could never fit, and then the oldest. The latest
// user message is what the model must answer, so it stays whole if it can.
func (f *windowFold) archiveRecent() bool {
	w, first := f.head, f.firstRecent()
	if _, tokens := f.load(first); tokens <= f.room() {
		return false
	}
	recent := w.Slots[first:]
	for i := range recent {
		if f.long(recent[i]) && !f.fitsAlone(recent[i]) && f.archive(&recent[i]) {
			return true
		}
	}
	for i := range recent {
		if recent[i].N != w.User && f.archive(&recent[i]) {
			return true
		}
	}
	return false
}

// evictOldest evicts a unit. It spares the latest user message, and the newest
// tool traffic, which the model has yet to see.
func (f *windowFold) evictOldest() bool {
	w, newest := f.head, 0
	if at, ok := w.find(w.Cursor); ok {
		newest = w.Slots[at].Unit
	}
	at := slices.IndexFunc(w.Slots, func(s slot) bool { return !s.Pinned && s.N != w.User && s.leader() != newest })
	if at < 0 {
		return false
	}
	leader := w.Slots[at].leader()
	for i := range w.Slots {
		if w.Slots[i].leader() == leader {
			f.evict(&w.Slots[i])
		}
	}
	w.Slots = slices.DeleteFunc(w.Slots, func(s slot) bool { return s.leader() == leader })
	return true
}

func (f *windowFold) evict(s *slot) {
	f.archive(s)
	f.head.Evicted = max(f.head.Evicted, s.N)
	f.evicted = append(f.evicted, s.N)
	f.emit(events.MessageEvicted, events.Ref{ID: f.entry(s.N).ID})
}

func (f *windowFold) long(s slot) bool {
	return f.head.Settings.Archive && !s.Pinned && s.Text > f.head.Settings.ArchiveOver
}

// archive replaces a long message with its stub, and says whether it did.
func (f *windowFold) archive(s *slot) bool {
	if !f.long(*s) {
		return false
	}
	e := f.entry(s.N)
	s.Text = 0
	if e.More {
		f.fetch(stubKey(e.N), bodyKey(e.N))
	}
	made, ok := read[stub](f.State, stubKey(e.N))
	if !ok {
		if made, ok = f.newStub(e); !ok {
			return false
		}
		f.write(stubKey(e.N), made)
		f.write(archiveKey(made.ArchiveID), e.N)
	}
	s.shrink(e, made)
	f.emit(events.MessageArchived, events.Archived{ID: e.ID, ArchiveID: made.ArchiveID, Text: made.Text})
	f.sign(signText, e.N)
	return true
}

// newStub fails if it cannot be shorter than the text, in tokens and in bytes.
// The archive id has no chance in it, because its tokens bear on the window.
func (f *windowFold) newStub(e *entry) (stub, bool) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", f.Record, f.log().Base, e.N))
	id := fmt.Sprintf("%x", sum[:16])
	suffix := ". (Archived " + id + ")"
	limit := min(descriptionTokens, (e.TextTokens-tokenizer.Count(suffix))/2)
	text := f.original(e).Text
	if limit < 3 || f.err != nil {
		return stub{}, false
	}
	description := tokenizer.ClipBytes(tokenizer.Clip(f.scribe.Describe(e.N, text, limit), limit), len(text)-len(suffix)-1)
	description = strings.TrimRight(strings.Join(strings.Fields(description), " "), ". ")
	made := stub{ArchiveID: id, Text: description + suffix, Tokens: tokenizer.Count(description + suffix)}
	return made, description != "" && made.Tokens < e.TextTokens
}
