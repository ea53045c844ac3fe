package search

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// today is a Wednesday.
var today = time.Date(2026, time.June, 17, 15, 0, 0, 0, time.UTC)

// A history is a user's records in a store.
type history struct {
	owner   string
	records map[string][]row
	epochs  map[string]string
	loaded  atomic.Int64
}

func historyOf(owner string, rows ...row) *history {
	return &history{owner: owner, records: byRecord(rows), epochs: map[string]string{}}
}

// said returns a history with a record for each of the user's texts, named a, b and so on, an hour apart.
func said(texts ...string) *history {
	h := historyOf("ann")
	for i, text := range texts {
		h.add(row{Record: string(rune('a' + i)), Role: "user", Text: text, Time: today.Add(time.Duration(i-100) * time.Hour)})
	}
	return h
}

func (h *history) add(r row) { h.records[r.Record] = append(h.records[r.Record], r) }

func (h *history) visit(record string, positions []int, visit func(core.Entry, events.Message)) error {
	for _, n := range positions {
		if n <= len(h.records[record]) {
			r := h.records[record][n-1]
			h.loaded.Add(1)
			visit(core.Entry{N: n}, events.Message{Role: r.Role, Author: r.Author, Text: r.Text, Time: events.Time{Time: r.Time}})
		}
	}
	return nil
}

func (h *history) asking(query string) core.UserSearch {
	q := core.UserSearch{Owner: h.owner, Visit: h.visit, Query: query, K: 10, Now: today}
	for _, record := range slices.Sorted(maps.Keys(h.records)) {
		q.Records = append(q.Records, core.Holding{Record: record, Epoch: h.epochs[record], Count: len(h.records[record])})
	}
	return q
}

func (h *history) saying(message string) core.UserSearch {
	q := h.asking(message)
	q.K, q.Unasked, q.Dialogue = 5, true, true
	return q
}

func hitsFor(t testing.TB, s *Searcher, q core.UserSearch) []core.Hit {
	t.Helper()
	hits, err := s.FindForUser(t.Context(), q)
	if err != nil {
		t.Error(err)
	}
	return hits
}

// found names each hit by its record and position, as in "a1".
func found(t testing.TB, s *Searcher, q core.UserSearch) (names []string) {
	t.Helper()
	for _, hit := range hitsFor(t, s, q) {
		names = append(names, fmt.Sprint(hit.Record, hit.N))
	}
	return names
}

// recall is the share of the evidence among the hits.
func (h *history) recall(hits []core.Hit, evidence []string) (share float64) {
	for _, hit := range hits {
		if slices.Contains(evidence, h.records[hit.Record][hit.N-1].ID) {
			share += 1 / float64(len(evidence))
		}
	}
	return share
}
