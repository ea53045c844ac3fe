// Package threads says what a record's window means for a request to the proxy. It loads no
// message's body: the request has those.
package threads

import (
	"encoding/json"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// A View is a record as it bears on one request.
type View struct {
	// Settings is nil if there is no record. Base changes when it is deleted.
	Settings *events.Settings
	Base     int
	// Progress grows with each step of any stage.
	Progress int
	// Matched counts the request's first messages that the record has. Beyond says that it has
	// others after those, and Foreign that none of its messages came through the proxy.
	Matched         int
	Beyond, Foreign bool
	// Folded counts the matched messages that the archive stage has taken, and SinceLook is what it
	// has taken since it last considered a compaction.
	Folded    int
	SinceLook core.Growth
	Settled   bool
	// Applies says that the window's compactions cover nothing but matched messages. Only then
	// does the view have the fields below, which is what keeps other text from going upstream.
	Applies bool
	// Summary has its heading, and SummaryCost is its tokens.
	Summary     string
	SummaryCost int
	// Fates are those of the matched messages.
	Fates []Fate
}

// A Fate is what the window has made of a message. The zero value leaves it as it is.
type Fate struct {
	// Gone says that it has left the window. Paired says that it stays, with its unit.
	Gone, Paired bool
	// Removed says that it was erased.
	Removed bool
	// Stub stands for it, if it is archived.
	Stub *core.Stub
	// Bare says that it has lost its reasoning.
	Bare bool
	// Cost is its tokens in the window, or 0 if it has yet to get there.
	Cost int
	// Rounds are the replies that it stands for, as long as those are sent. Their recalls share RoundRoom.
	Rounds    []json.RawMessage
	RoundRoom int
	// Memories and Searches are those of its preface, for as long.
	Memories []events.Source
	Searches [][]events.Source
}

// Of returns the view for a request whose messages have these links.
func Of(s *core.Snapshot, links []string) (View, error) {
	log, w := &s.Log, &s.Window
	v := View{Settings: log.Settings, Base: log.Base, SinceLook: w.Steps.SinceLook, Settled: !s.Unsettled()}
	if !log.Exists() {
		v.Applies = true
		return v, s.Err()
	}
	v.Progress = log.Progress() + s.Topic.Cursor + w.Progress()
	v.Matched = match(s, links)
	positions := log.Thread.Positions(v.Matched)
	v.Folded, _ = slices.BinarySearch(positions, w.Cursor+1)
	beyond := log.Beyond(s.Messages, v.Matched)
	v.Beyond = beyond != core.End
	v.Foreign = v.Beyond && log.Thread.Len() == 0
	v.Applies = max(w.Changed, w.EvictedAt) < min(beyond, s.PendingRewind())
	if !v.Applies {
		return v, s.Err()
	}
	v.SummaryCost = s.SummaryCost()
	if v.SummaryCost > 0 {
		v.Summary = core.SummaryHeading + w.Shown()
	}
	var err error
	v.Fates, err = fates(s, positions)
	return v, err
}

// match counts the links that the thread has too. A request that extends the thread costs no
// call to the store, and an edit near its end one.
func match(s *core.Snapshot, links []string) int {
	thread := &s.Log.Thread
	end := min(len(links), thread.Len())
	if end == 0 || (end == thread.Len() && links[end-1] == thread.Link) {
		return end
	}
	positions := thread.Positions(end)
	for span := 8; end > 0 && s.Err() == nil; span *= 4 {
		start := max(0, end-span)
		for i, e := range slices.Backward(s.Messages.Entries(positions[start:end])) {
			if e.Link == links[start+i] {
				return start + i + 1
			}
		}
		end = start
	}
	return 0
}

func fates(s *core.Snapshot, positions []int) ([]Fate, error) {
	w, window := &s.Window, s.Slots.All()
	stepped := core.Stepped(w.Settings)
	keepsRounds := func(n int) bool {
		slot, _ := window.Get(n)
		inOpenTurn := !stepped && n > w.User
		return !slot.Archived && (n > w.Cursor || slot.Extra > 0 || inOpenTurn)
	}
	recalls := s.Log.Thread.Recalls
	kept := slices.DeleteFunc(slices.Clone(recalls), func(n int) bool { return !keepsRounds(n) })
	archived := slices.DeleteFunc(slices.Clone(window), func(slot core.Slot) bool { return !slot.Archived })
	s.Prefetch(s.Stubs.Keys(archived.Positions()...), s.Messages.Keys(kept...))

	all := make([]Fate, len(positions))
	for i, n := range positions {
		slot, present := window.Get(n)
		openStray := !stepped && n >= w.User && n > w.Evicted
		f := Fate{Gone: !present && n <= w.Cursor && !openStray, Paired: slot.Unit != 0, Cost: slot.Cost}
		f.Removed = f.Gone && slices.Contains(s.Log.Thread.Removed, n)
		f.Bare = stepped && present && slot.Extra == 0 && n <= w.Changed
		if slot.Archived {
			f.Stub = new(s.Stubs.Need(n))
			if f.Stub.At > w.Cursor {
				return nil, core.ErrChanged // of a later compaction, which may cover more
			}
		}
		if slices.Contains(kept, n) {
			preface := s.Messages.Entry(n).Preface
			f.Rounds, f.RoundRoom = preface.Rounds, preface.Limit
			f.Memories, f.Searches = preface.Memories, preface.Searches
		} else if slices.Contains(recalls, n) {
			f.Bare = true // its reasoning belongs to rounds or memories that are gone
		}
		all[i] = f
	}
	return all, s.Err()
}
