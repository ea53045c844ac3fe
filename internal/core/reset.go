package core

import "cmp"

// A Loss is what the stream knows of commits that the store has lost.
type Loss struct {
	// Through is the number of their last event.
	Through uint64
	// Removed has the ids of the messages that they removed.
	Removed []string
	// Deleted says that they deleted the record, and Resumed that the store has taken
	// messages or options for it since. Newer is then the position of the first such
	// message, 0 if there is none.
	Deleted, Resumed bool
	Newer            int
}

// Recover erases again what lost commits had erased. A second call erases nothing.
func (s *State) Recover(loss Loss) {
	exists := edit[logHead](s, PartLog).Settings != nil
	switch {
	case loss.Deleted && loss.Resumed:
		s.removeBefore(cmp.Or(loss.Newer, s.log().Count+1))
	case loss.Deleted && exists:
		s.delete()
	}
	for _, id := range loss.Removed {
		if s.change.Wipe {
			s.retire(id)
		} else {
			s.removeAgain(id)
		}
	}
	// Each lost epoch came with an event. So this one is new, and no search index
	// that was built from lost messages is taken for current.
	s.advanceEpoch(loss.Through)
	s.change.Overdraw = true
}

// removeBefore does for the messages before position n what a delete would: it erases
// them, and frees their ids.
func (s *State) removeBefore(n int) {
	older := s.entriesAt(span(1, min(n-1, s.log().Count)))
	for _, e := range older {
		if !s.entry(e.N).Removed {
			s.remove(e)
		}
		if used, _ := read[usedID](s, idKey(e.ID)); used.N == e.N {
			s.drop(idKey(e.ID))
		}
	}
}

func (s *State) removeAgain(id string) {
	target, err := s.find(id)
	if err != nil {
		s.retireLost(id)
	} else if !target.Removed {
		s.remove(target)
	}
}

// retireLost retires the id of a removed message that the store has lost. One that was
// only rejected stays free, for the mended message.
func (s *State) retireLost(id string) {
	_, used := read[usedID](s, idKey(id))
	_, rejected := read[bool](s, rejectedKey(id))
	if !used && !rejected {
		s.retire(id)
	}
}

// retire makes any command under an id a duplicate, so that a retry cannot bring back
// erased text.
func (s *State) retire(id string) { s.write(idKey(id), usedID{}) }
