package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// ReadParts are the heads that a read needs from one moment.
var ReadParts = []Part{PartLog, PartTopic, PartWindow, PartAgent}

// A Hit is a message that search found.
type Hit struct {
	N     int
	Score float64
}

// pageBytes of text end a page of messages early, so that it fits a NATS message.
const pageBytes = 256 << 10

func (s *State) exists() error {
	if s.log().Settings != nil || s.err != nil {
		return s.err
	}
	return events.Errorf(events.CodeNotFound, "there is no record %s", s.Record)
}

// Count returns the position of the latest message.
func (s *State) Count() (int, error) { return s.log().Count, s.exists() }

// Has says whether a message of this id has been accepted.
func (s *State) Has(id string) bool {
	_, err := s.find(id)
	return err == nil
}

// Describe returns the record's description, but for its Seq.
func (s *State) Describe() (events.Record, error) {
	if err := s.exists(); err != nil {
		return events.Record{}, err
	}
	log, t, w := s.log(), s.topic(), s.window()
	r := events.Record{
		Record: s.Record, Topic: t.label(), Anchor: t.Anchor.label(), Options: *log.Settings,
		Messages: log.Count, Settled: w.Cursor, Summary: w.Summary, Elicitations: []events.Elicitation{},
		Tokens:    events.Tokens{History: log.Tokens, Window: costOf(s.summaryMessage())},
		Usage:     events.RecordUsage{Verdicts: t.Verdicts, Labels: t.Labels, Summaries: w.Usage},
		UpdatedAt: log.Updated,
	}
	for _, slot := range w.Slots {
		r.Tokens.Window += slot.Cost
	}
	s.describeRuns(&r)
	return r, s.err
}

// Messages returns up to limit originals after a position. Removed messages
// leave gaps.
func (s *State) Messages(after, limit int) (events.Messages, error) {
	page := events.Messages{Messages: []events.Stored{}}
	count, err := s.Count()
	size, n := 0, min(after, count)
	for err == nil && n < count && len(page.Messages) < limit {
		var stored []events.Stored
		last := min(count, n+min(limit-len(page.Messages), Batch))
		stored, err = s.At(span(n+1, last))
		for _, m := range stored {
			if size += sizeOf(m); size > pageBytes && len(page.Messages) > 0 {
				page.Next = m.N - 1
				return page, err
			}
			page.Messages = append(page.Messages, m)
		}
		n = last
	}
	if n < count {
		page.Next = n
	}
	return page, err
}

func sizeOf(m events.Stored) int {
	const fields = 300
	size := fields + len(m.Text) + len(m.Raw) + len(m.Metadata) + len(m.Author)
	for _, call := range m.ToolCalls {
		size += len(call.Arguments)
	}
	return size
}

// At returns the messages at positions, but for removed ones.
func (s *State) At(positions []int) ([]events.Stored, error) {
	s.fetch(slices.Concat(keysOf(entryKey, positions), keysOf(verdictKey, positions), keysOf(stubKey, positions), keysOf(bodyKey, positions))...)
	stored := []events.Stored{}
	for _, e := range s.entriesAt(positions) {
		if !e.Removed {
			stored = append(stored, s.describeMessage(e))
		}
	}
	return stored, s.err
}

// Recall returns the original behind an archive id, or a message's id.
func (s *State) Recall(id string) (events.Stored, error) {
	if err := s.exists(); err != nil {
		return events.Stored{}, err
	}
	n, ok := read[int](s, archiveKey(id))
	if !ok {
		used, _ := read[usedID](s, idKey(id))
		n = used.N
	}
	if (n == 0 || s.entry(n).Removed) && s.err == nil {
		return events.Stored{}, events.Errorf(events.CodeNotFound, "record %s has no archive or message %.140q", s.Record, id)
	}
	return s.describeMessage(s.entry(n)), s.err
}

func (s *State) describeMessage(e *entry) events.Stored {
	m := events.Stored{
		ID: e.ID, N: e.N, Author: e.Author, Tokens: e.Tokens, Message: s.original(e),
		Status: events.StatusPending,
	}
	held := slices.Contains(s.log().Pinned, e.leader())
	m.Pinned = held && (e.Role != events.RoleSystem || e.Pinned)
	w := s.window()
	at, present := w.find(e.N)
	if made, ok := read[stub](s, stubKey(e.N)); ok {
		if m.ArchiveID = made.ArchiveID; !held && (!present || w.Slots[at].Archived) {
			m.Stub = made.Text
		}
	}
	if e.N > s.topic().Cursor {
		return m
	}
	v := need[verdict](s, verdictKey(e.N))
	v.Held = held
	switch m.Reason = v.reason(); {
	case v.excluded():
		m.Status = events.StatusExcluded
	case held || present || e.N > w.Evicted:
		m.Status = events.StatusIncluded
	default:
		m.Status = events.StatusEvicted
	}
	return m
}

// Originals returns the messages after one position and up to another, for an
// index. Those that are removed, or only repeat another, have no text. The State
// does not hold on to them, so a whole record can be read in pages.
func (s *State) Originals(after, through int) ([]events.Message, error) {
	positions := span(after+1, through)
	page := &State{Record: s.Record, source: s.source, stored: map[string][]byte{}, entries: map[int]*entry{}}
	page.fetch(append(keysOf(entryKey, positions), keysOf(bodyKey, positions)...)...)
	originals := make([]events.Message, len(positions))
	for i, e := range page.entriesAt(positions) {
		if !e.Recalled {
			originals[i] = page.original(e)
		}
	}
	if page.err != nil {
		s.fail(page.err)
	}
	return originals, s.err
}
