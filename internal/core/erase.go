package core

import (
	"slices"
	"strconv"

	"github.com/echo/echo/pkg/events"
)

// keptDeletes is how many ids of deletes a tombstone remembers.
const keptDeletes = 16

// advanceEpoch makes every commit fail that began before this one, so that
// nothing made from erased text can land.
func (s *State) advanceEpoch() {
	epoch, _ := strconv.Atoi(s.Epoch()) // absent is 0
	s.write(epochKey, epoch+1)
}

// remove erases a message's unit, and at once all that was made from it. The
// control then has the later stages make the label and the summary again.
func (s *State) remove(target *entry) {
	log := s.log()
	unit := s.unit(target, log.Count)
	s.advanceEpoch()
	log.Pinned = without(log.Pinned, target.leader())
	log.Calls = slices.DeleteFunc(log.Calls, func(c openCall) bool { return c.N == target.leader() })
	for _, e := range unit {
		s.emit(events.MessageRemoved, events.Ref{ID: e.ID})
		if e.Removed {
			continue
		}
		log.Tokens -= e.Tokens + messageOverhead
		if archived, ok := read[stub](s, stubKey(e.N)); ok {
			s.drop(archiveKey(archived.ArchiveID))
			s.drop(stubKey(e.N))
		}
		s.drop(bodyKey(e.N))
		s.write(idKey(e.ID), usedID{N: e.N})
		s.putEntry(&entry{ID: e.ID, N: e.N, Role: e.Role, Turn: e.Turn, Unit: e.Unit, Removed: true})
		edit[topicHead](s, PartTopic).forget(e.N)
		edit[windowHead](s, PartWindow).forget(e.N)
		s.forgetInRuns(e)
	}
	s.appendControl(control{Kind: events.CommandRemove, N: target.leader()})
}

// delete erases the record but for its tombstone.
func (s *State) delete(id string) error {
	log := s.log()
	if slices.Contains(log.Deletes, id) {
		s.emit(events.MessageDuplicate, events.Ref{ID: id})
		return nil
	}
	if id != "" {
		if _, used := read[usedID](s, idKey(id)); used {
			return events.Errorf(events.CodeIDConflict, "id %q was used before, for other content", id)
		}
		log.Deletes = append(log.Deletes, id)
	}
	s.endRuns()
	*log = logHead{tombstone: tombstone{
		Marks: log.Marks, Base: log.position(), Deletes: log.Deletes[max(0, len(log.Deletes)-keptDeletes):],
	}}
	s.edited = []Part{PartLog}
	s.change.Wipe, s.change.Wake, s.change.Secrets = true, nil, nil
	clear(s.change.Set)
	s.advanceEpoch()
	s.emit(events.RecordDeleted, struct{}{})
	return nil
}

// An Eraser finds the events that repeat a removed message's text.
type Eraser struct {
	id string
	// run is the run in progress among the events seen, if any.
	run string
	// seen says that the message has been accepted, so later events may quote it.
	seen bool
	// labels were made from the message, and runs answered it or wrote it.
	labels, runs map[string]bool
	events       []traces
}

// traces are the fields by which an event can lead to a message.
type traces struct {
	kind     string
	later    bool
	ID       string   `json:"id"`
	Topic    string   `json:"topic"`
	Previous string   `json:"previous"`
	From     []string `json:"from"`
	Run      string   `json:"run"`
	Message  string   `json:"message"`
}

// NewEraser returns an Eraser for the message of this id.
func NewEraser(id string) *Eraser {
	return &Eraser{id: id, labels: map[string]bool{}, runs: map[string]bool{}}
}

// See takes the record's events in order, up to the removal.
func (r *Eraser) See(e events.Event) {
	t, _ := events.DataOf[traces](e) // what cannot be read leads nowhere
	t.kind, t.later = e.Type, r.seen
	switch {
	case e.Type == events.RunStarted:
		r.run = t.Run
	case e.Type == events.RunFinished || e.Type == events.RunFailed:
		r.run = ""
	case e.Type == events.MessageAccepted && t.ID == r.id:
		r.seen, r.runs[r.run] = true, true
	}
	if t.Message == r.id {
		r.runs[t.Run] = true
	}
	if slices.Contains(t.From, r.id) {
		r.labels[t.Topic] = true
	}
	r.events = append(r.events, t)
}

// Tainted returns the indexes, among the events seen, of those to erase. Erase
// them in this order: the events that lead to others come last, so an erasure
// that was cut short finds the rest again.
func (r *Eraser) Tainted() []int {
	var tainted []int
	for i, t := range slices.Backward(r.events) {
		if r.taints(t) {
			tainted = append(tainted, i)
		}
	}
	slices.SortStableFunc(tainted, func(a, b int) int {
		return r.leads(r.events[a]) - r.leads(r.events[b])
	})
	return tainted
}

func (r *Eraser) leads(t traces) int {
	if t.kind == events.MessageAccepted {
		return 1
	}
	return 0
}

func (r *Eraser) taints(t traces) bool {
	switch t.kind {
	case events.MessageAccepted, events.MessageArchived:
		return t.ID == r.id
	case events.SummaryUpdated:
		return t.later || !r.seen // the stream may have aged out the message itself
	case events.ToolStarted, events.ToolFinished, events.ElicitationRequested, events.RunFinished, events.RunFailed:
		return t.Run != "" && r.runs[t.Run]
	}
	return (t.Topic != "" && r.labels[t.Topic]) || (t.Previous != "" && r.labels[t.Previous])
}
