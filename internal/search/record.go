package search

import (
	"context"

	"github.com/echo/echo/internal/core"
)

// Find searches the record that state views.
func (s *Searcher) Find(ctx context.Context, state *core.State, query string, k int) ([]core.Hit, error) {
	count, err := state.Count()
	if err != nil {
		s.Forget(state.Record)
		return nil, err
	}
	load := func(_ context.Context, after, limit int) ([]Doc, error) {
		originals, err := state.Originals(after, min(after+limit, count))
		docs := make([]Doc, len(originals))
		for i, m := range originals {
			docs[i] = Doc{N: after + i + 1, Role: m.Role, Author: m.Author, Text: m.Text, Time: m.Time.Time}
		}
		return docs, err
	}
	found, err := s.Search(ctx, Corpus{Record: state.Record, Version: state.Epoch(), Count: count, Load: load}, query, k)
	hits := make([]core.Hit, len(found))
	for i, hit := range found {
		hits[i] = core.Hit(hit)
	}
	return hits, err
}
