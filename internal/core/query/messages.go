package query

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// pageBytes of text end a page of messages early, so that it fits a NATS message.
const pageBytes = 256 << 10

// Messages returns up to limit originals after a position. Removed messages
// leave gaps.
func Messages(s *core.Snapshot, after, limit int) (events.Messages, error) {
	page := events.Messages{Messages: []events.Stored{}}
	if err := s.Exists(); err != nil {
		return page, err
	}
	size, n := 0, min(after, s.Log.Count)
	for n < s.Log.Count && len(page.Messages) < limit {
		wanted := min(limit-len(page.Messages), core.Batch, s.Log.Count-n)
		stored, err := At(s, core.Range(n+1, n+wanted))
		if err != nil {
			return page, err
		}
		for _, m := range stored {
			size += sizeOf(m)
			if size > pageBytes && len(page.Messages) > 0 {
				page.Next = m.N - 1
				return page, nil
			}
			page.Messages = append(page.Messages, m)
		}
		n += wanted
	}
	if n < s.Log.Count {
		page.Next = n
	}
	return page, nil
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
func At(s *core.Snapshot, positions []int) ([]events.Stored, error) {
	prefetch(s, positions...)
	stored := []events.Stored{}
	for _, e := range s.Messages.Entries(positions) {
		if !e.Removed {
			stored = append(stored, describeMessage(s, e))
		}
	}
	return stored, s.Err()
}

// Recall returns the original behind an archive id, or a message's id.
func Recall(s *core.Snapshot, id string) (events.Stored, error) {
	if err := s.Exists(); err != nil {
		return events.Stored{}, err
	}
	n := s.Messages.Recallable(id)
	if n != 0 && !s.Messages.Entry(n).Removed {
		prefetch(s, n)
		return describeMessage(s, s.Messages.Entry(n)), s.Err()
	}
	if s.Err() != nil {
		return events.Stored{}, s.Err()
	}
	return events.Stored{}, events.Errorf(events.CodeNotFound, "record %s has no archive or message %.140q", s.Record(), id)
}

// prefetch loads all that describeMessage needs.
func prefetch(s *core.Snapshot, positions ...int) {
	s.Prefetch(s.Messages.Keys(positions...), s.Messages.BodyKeys(positions...), s.Verdicts.Keys(positions...), s.Stubs.Keys(positions...),
		s.Endings.Keys(positions...))
}

func describeMessage(s *core.Snapshot, e core.Entry) events.Stored {
	m := events.Stored{ID: e.ID, N: e.N, Author: e.Author, Tokens: e.AllTokens(), Message: s.Messages.Original(e)}
	rewound := e.RewoundBy(s.Log.Controls)
	pinned := s.Log.IsPinned(e.Leader()) && !rewound
	slot, inWindow := s.Slots.Get(e.N)
	m.Pinned = pinned && (e.Role != events.RoleSystem || e.SentPinned)
	if stub, ok := s.Stubs.Get(e.N); ok {
		m.ArchiveID = stub.ArchiveID
		if !pinned && !rewound && (slot.Archived || !inWindow) {
			m.Stub = stub.Text
			if core.Stepped(*s.Log.Settings) {
				m.Compacted = stub.At
			}
		}
	}
	ending, _ := s.Endings.Get(e.N)
	m.Stop, m.Failure = ending.Stop, ending.Failure
	if rewound {
		m.Status = events.StatusRewound
		return m
	}
	if e.N > s.Topic.Cursor {
		m.Status = events.StatusPending
		return m
	}
	v := s.Verdicts.Need(e.N)
	v.Pinned = pinned // the log is ahead
	m.Reason, m.Judge = v.ShownReason(), v.Judge
	switch {
	case v.Excluded():
		m.Status = events.StatusExcluded
	case pinned || inWindow || e.N > s.Window.Evicted:
		m.Status = events.StatusIncluded
	default:
		m.Status = events.StatusEvicted
	}
	return m
}
