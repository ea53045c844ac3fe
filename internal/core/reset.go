package core

// A Loss is what the stream knows of commits that the store has lost.
type Loss struct {
	// Through is the number of their last event.
	Through uint64
	// Removed has the ids of the messages that they removed.
	Removed []string
	// Deleted says that they deleted the record. Newer is then the position of the
	// first message that the store took afterwards, 0 if there is none.
	Deleted bool
	Newer   int
}

// Recover erases again what lost commits had erased. A second call erases nothing.
func (s *State) Recover(loss Loss) {
	log := edit[logHead](s, PartLog)
	if loss.Deleted && loss.Newer == 0 && log.Settings != nil {
		s.delete()
	}
	var erased []*entry
	if loss.Deleted {
		erased = s.entriesAt(span(1, min(loss.Newer-1, log.Count)))
	}
	if log.Settings != nil {
		for _, id := range loss.Removed {
			if target, err := s.find(id); err == nil {
				erased = append(erased, target)
			}
		}
	}
	for _, e := range erased {
		if !s.entry(e.N).Removed {
			s.remove(e)
		}
	}
	// Each lost epoch came with an event. So this one is new, and no search index
	// that was built from lost messages is taken for current.
	s.advanceEpoch(loss.Through)
	s.change.Overdraw = true
}
