package query

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Outline returns the record's course, with the tokens of up to limit messages after a position.
func Outline(s *core.Snapshot, after, limit int) (events.Outline, error) {
	if err := s.Exists(); err != nil {
		return events.Outline{}, err
	}
	o := events.Outline{Topics: []events.TopicStart{}, Compactions: s.Compactions(), Tokens: []int{}}
	for _, band := range s.Bands() {
		o.Topics = append(o.Topics, events.TopicStart{N: band.N, Topic: band.Label})
	}
	after = min(after, s.Log.Count)
	through := min(after+limit, s.Log.Count)
	for _, e := range s.Messages.Entries(core.Range(after+1, through)) {
		o.Tokens = append(o.Tokens, e.HistoryTokens())
	}
	if through < s.Log.Count {
		o.Next = through
	}
	return o, s.Err()
}
