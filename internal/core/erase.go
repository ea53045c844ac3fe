package core

import (
	"slices"
	"strconv"
	"time"

	"github.com/echo/echo/pkg/events"
)

// keptDeletes is how many ids of deletes a tombstone remembers.
const keptDeletes = 16

// advanceEpoch makes every commit fail that began before this one, so that nothing
// made from erased text can land. The epoch becomes greater than floor too.
func (s *State) advanceEpoch(floor uint64) {
	epoch, _ := strconv.ParseUint(s.Epoch(), 10, 64) // absent is 0
	s.write(epochKey, max(epoch, floor)+1)
}

// removeByID erases a message with all its pieces. A message that the record does
// not have may yet have left text: in a rejection, or in the events of commits that
// the store has lost.
func (s *State) removeByID(id string, storeIsBehind bool) error {
	target, err := s.find(id)
	if err == nil {
		removed := map[int]bool{}
		for _, piece := range s.pieces(target) {
			if !removed[piece.leader()] {
				removed[piece.leader()] = true
				s.remove(piece)
			}
		}
		return nil
	}
	_, rejected := read[bool](s, rejectedKey(id))
	if !rejected && !storeIsBehind && len(s.stretches(lostKey)) == 0 {
		return err
	}
	s.retireLost(id)
	s.emit(events.MessageRemoved, events.Ref{ID: id})
	s.erasure()
	return nil
}

// pieces returns e and, if a provider's message that begins with e was stored as
// several, the others.
func (s *State) pieces(e *entry) []*entry {
	pieces := []*entry{e}
	if s.continues(e) {
		return pieces
	}
	for n := e.N + 1; n <= s.log().Count && s.continues(s.entry(n)); n++ {
		pieces = append(pieces, s.entry(n))
	}
	return pieces
}

func (s *State) continues(e *entry) bool { return e.Continued || s.original(e).Continues }

// remove erases a message's unit, and at once all that was made from it. The
// control then has the later stages make the label and the summary again.
func (s *State) remove(target *entry) {
	// The heads are taken first. Whatever a stage commits after this, such as a stub
	// that is not there yet, then makes this commit fail.
	log, topic, window := s.log(), edit[topicHead](s, PartTopic), edit[windowHead](s, PartWindow)
	s.advanceEpoch(0)
	log.Pinned = without(log.Pinned, target.leader())
	log.Calls = slices.DeleteFunc(log.Calls, func(c openCall) bool { return c.N == target.leader() })
	for _, e := range s.unit(target, log.Count) {
		s.emit(events.MessageRemoved, events.Ref{ID: e.ID})
		s.eraseEvents(e)
		if e.Removed {
			continue
		}
		erased := s.original(e)
		log.Tokens -= e.Tokens + messageOverhead
		s.dropStub(e.N)
		s.drop(bodyKey(e.N))
		used := need[usedID](s, idKey(e.ID))
		s.write(idKey(e.ID), usedID{N: e.N, Digest: blurred(used.Digest)})
		s.putEntry(&entry{ID: e.ID, N: e.N, Role: e.Role, Turn: e.Turn, Unit: e.Unit, Removed: true, Continued: erased.Continues})
		topic.forget(e.N)
		window.forget(e.N)
		s.forgetInRuns(e, erased.Text)
	}
	s.appendControl(control{Kind: events.CommandRemove, N: target.leader()})
}

func (s *State) dropStub(n int) {
	if archived, ok := read[stub](s, stubKey(n)); ok {
		s.drop(archiveKey(archived.ArchiveID))
		s.drop(stubKey(n))
	}
}

// erasure returns that of this change. It goes with the first event, so that all
// is erased before anything is announced.
func (s *State) erasure() *Erasure {
	note := &s.change.Events[0].Note
	if note.Erasure == nil {
		note.Erasure = &Erasure{Base: s.log().Base}
		s.change.Overdraw = true
	}
	return note.Erasure
}

// eraseEvents has the events erased that hold e's text. The latest event announces it.
func (s *State) eraseEvents(e *entry) {
	erasure := s.erasure()
	erasure.Messages = append(erasure.Messages, Erased{ID: e.ID, N: e.N, Condensed: e.N <= s.window().Condensed})
	s.sign(signErased, e.N)
}

// deleteAs is the delete command.
func (s *State) deleteAs(c events.Command) error {
	log := s.log()
	if slices.Contains(log.Deletes, c.ID) {
		s.emit(events.MessageDuplicate, events.Ref{ID: c.ID})
		return nil
	}
	if !c.IdleSince.IsZero() && (log.Updated.After(c.IdleSince.Time) || !s.AtRest()) {
		return events.Errorf(events.CodeNotIdle, "record %s is kept: it was updated at %s, or has work under way", s.Record, log.Updated.Format(time.RFC3339Nano))
	}
	if c.ID != "" {
		if _, used := read[usedID](s, idKey(c.ID)); used {
			return events.Errorf(events.CodeIDConflict, "id %q was used before, for other content", c.ID)
		}
		log.Deletes = append(log.Deletes, c.ID)
	}
	s.delete()
	return nil
}

// AtRest says that no stage has work on the record, and that no run waits.
func (s *State) AtRest() bool {
	log := s.log()
	settled := log.Base+s.window().position() == log.position()
	return settled && s.Run() == nil && len(s.runs().Queue) == 0
}

// delete erases the record but for its tombstone.
func (s *State) delete() {
	s.endRuns()
	log := edit[logHead](s, PartLog)
	*log = logHead{tombstone: tombstone{
		Marks: log.Marks, Base: log.position(), Deletes: log.Deletes[max(0, len(log.Deletes)-keptDeletes):],
	}}
	s.edited = []Part{PartLog}
	s.change.Wipe, s.change.Overdraw, s.change.Wake, s.change.Secrets = true, true, nil, nil
	clear(s.change.Set)
	for i := range s.change.Events {
		s.change.Events[i].Note = Note{}
	}
	s.advanceEpoch(0)
	s.emit(events.RecordDeleted, struct{}{})
	s.change.Events[len(s.change.Events)-1].Note.Erasure = &Erasure{All: true}
}
