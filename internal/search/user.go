package search

import (
	"context"
	"fmt"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// FindForUser searches all of a user's records, and returns up to q.K messages, the
// best first. It loads only the messages that it has not seen, and keeps its progress
// if loading fails. Rewound messages are among the hits.
func (s *Searcher) FindForUser(ctx context.Context, q core.UserSearch) ([]core.Hit, error) {
	k := key{owner: q.Owner}
	if len(q.Records) == 0 {
		s.dropKey(k)
		return nil, nil
	}
	load := func(_ context.Context, record string, after, limit int) ([]message, error) {
		messages := make([]message, 0, limit)
		err := q.Visit(record, core.Range(after+1, after+limit), func(e core.Entry, m events.Message) {
			messages = append(messages, messageOf(e, m))
		})
		return messages, err
	}
	r := request{text: q.Query, k: q.K, now: q.Now, except: q.Except, dialogue: q.Dialogue, unasked: q.Unasked}
	hits, err := s.search(ctx, k, q.Records, load, r)
	if err != nil {
		return nil, fmt.Errorf("search the records of %s: %w", q.Owner, err)
	}
	return hits, nil
}
