package search

import (
	"context"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Find searches a record.
func (s *Searcher) Find(ctx context.Context, record *core.Snapshot, query string, k int) ([]core.Hit, error) {
	return s.FindAmong(ctx, record, query, k, func(string) bool { return true })
}

// FindAmong searches the messages of some roles, as if the others were empty. A Searcher
// keeps one index for each record, so it must always be given the same roles.
func (s *Searcher) FindAmong(ctx context.Context, record *core.Snapshot, query string, k int, wanted func(role string) bool) ([]core.Hit, error) {
	if err := record.Exists(); err != nil {
		s.Forget(record.Record())
		return nil, err
	}
	count := record.Log.Count
	load := func(_ context.Context, after, limit int) (messages []message, _ error) {
		record.Messages.Visit(core.Range(after+1, min(after+limit, count)), func(e core.Entry, m events.Message) {
			if !wanted(m.Role) {
				m = events.Message{}
			}
			messages = append(messages, messageOf(e, m))
		})
		return messages, record.Err()
	}
	c := corpus{Record: record.Record(), Epoch: record.Epoch(), Count: count, Now: time.Now().UTC(), Load: load}
	for asked := k; ; asked *= 4 { // a rewind leaves the index as it is, so that another reply costs no new one
		hits, err := s.searchRecord(ctx, c, query, asked)
		if err != nil || record.Log.Rewound == 0 {
			return hits, err
		}
		isAll := len(hits) < asked
		hits = withoutRewound(record, hits)
		if isAll || len(hits) >= k || record.Err() != nil {
			return hits[:min(len(hits), k)], record.Err()
		}
	}
}

func messageOf(e core.Entry, m events.Message) message {
	if e.Removed || e.Recalled { // a recalled one only repeats another
		return message{N: e.N}
	}
	return message{N: e.N, Role: m.Role, Author: m.Author, Text: m.Text, Time: m.Time.Time}
}

func withoutRewound(record *core.Snapshot, hits []core.Hit) []core.Hit {
	positions := make([]int, len(hits))
	for i, hit := range hits {
		positions[i] = hit.N
	}
	record.Prefetch(record.Messages.Keys(positions...))
	return slices.DeleteFunc(hits, func(hit core.Hit) bool { return record.Messages.Entry(hit.N).RewoundBy(record.Log.Controls) })
}
