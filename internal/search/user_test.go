package search

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/pkg/events"
)

func expect(t *testing.T, s *Searcher, q core.UserSearch, want ...string) {
	t.Helper()
	if got := found(t, s, q); !slices.Equal(got, want) {
		t.Errorf("%q: found %v, want %v", q.Query, got, want)
	}
}

func TestNeighboursAreOfTheSameRecord(t *testing.T) {
	t.Parallel()
	s, h := New(nil, 1<<20), said("Where did you grow up?")
	hitsFor(t, s, h.asking("grow"))
	h.add(row{Record: "b", Role: "user", Text: "Book a table."})
	hitsFor(t, s, h.asking("grow"))
	h.add(row{Record: "a", Role: "user", Text: "Portland."})
	expect(t, s, h.asking("grow"), "a1", "a2")
	if loaded := h.loaded.Load(); loaded != 3 {
		t.Errorf("loaded %d messages, want each of the three once", loaded)
	}
}

func TestOwnersAndRecordsOfOneNameAreApart(t *testing.T) {
	t.Parallel()
	s, ann, ben := New(nil, 1<<20), said("apple"), said("pear")
	ben.owner = "ben"
	for range 2 {
		expect(t, s, ann.asking("apple pear plum"), "a1")
		expect(t, s, ben.asking("apple"))
		find(t, s, corpusOf("ann", "plum"), "plum")
	}
	if len(s.entries) != 3 || ann.loaded.Load() != 1 {
		t.Errorf("%d indexes after %d loads, want three that stay", len(s.entries), ann.loaded.Load())
	}
}

func TestWordsLeaveWithTheirRecord(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*history){
		"another epoch": func(h *history) { h.records["b"][0].Text, h.epochs["b"] = "", "1" },
		"gone":          func(h *history) { delete(h.records, "b") },
		"replaced":      func(h *history) { delete(h.records, "b"); h.add(row{Record: "c"}) },
	} {
		s, h := New(nil, 1<<20), said("apple", "secret")
		expect(t, s, h.asking("secret"), "b1")
		change(h)
		expect(t, s, h.asking("secret"))
		expect(t, s, h.asking("apple"), "a1")
		if _, kept := s.entries[key{owner: "ann"}].index.forms["secret"]; kept || len(s.holders) != len(h.records) {
			t.Errorf("%s: the word is kept: %v; the holders are %v", name, kept, s.holders)
		}
		clear(h.records)
		expect(t, s, h.asking("apple"))
		if s.bytes+len(s.entries)+len(s.holders) != 0 {
			t.Errorf("%s: without records, %d bytes are kept", name, s.bytes)
		}
	}
}

func TestForgetDropsTheUsersWhoHaveTheRecord(t *testing.T) {
	t.Parallel()
	s := New(nil, 1<<20)
	for owner, h := range map[string]*history{"ann": said("x", "y"), "ben": said("x", "y"), "cy": said("x")} {
		h.owner = owner
		hitsFor(t, s, h.asking("x"))
	}
	find(t, s, corpusOf("b", "y"), "y")
	s.Forget("unknown")
	s.Forget("b")
	if len(s.entries) != 1 || s.entries[key{owner: "cy"}] == nil || len(s.holders["a"]) != 1 {
		t.Errorf("kept %v, want cy's alone", s.entries)
	}
}

func TestForgetDuringALoad(t *testing.T) {
	t.Parallel()
	s, h := New(nil, 1<<20), said("secret")
	q := h.asking("secret")
	q.Visit = func(record string, positions []int, visit func(core.Entry, events.Message)) error {
		defer s.Forget(record)
		return h.visit(record, positions, visit)
	}
	hitsFor(t, s, q)
	if len(s.entries) != 0 {
		t.Error("the index outlived Forget")
	}
}

func TestColdBuildLoadsSeveralRecordsAndKeepsProgress(t *testing.T) {
	t.Parallel()
	s, h := New(nil, 1<<20), said(slices.Repeat([]string{"apple"}, 20)...)
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int32
	q := h.asking("apple")
	q.Visit = func(record string, positions []int, visit func(core.Entry, events.Message)) error {
		if calls.Add(1) == maxLoads {
			cancel()
		}
		<-ctx.Done() // which takes maxLoads calls at once
		return h.visit(record, positions, visit)
	}
	if _, err := s.FindForUser(ctx, q); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want it cancelled", err)
	}
	if got := found(t, s, h.asking("apple")); len(got) != 10 || h.loaded.Load() != 20 {
		t.Errorf("found %v after %d loads, want ten after 20", got, h.loaded.Load())
	}
}

func TestAFailedVisitFailsTheSearch(t *testing.T) {
	t.Parallel()
	q, down := said("apple", "pear").asking("apple"), errors.New("down")
	q.Visit = func(string, []int, func(core.Entry, events.Message)) error { return down }
	if _, err := New(nil, 1<<20).FindForUser(t.Context(), q); !errors.Is(err, down) {
		t.Errorf("got %v, want the store's error", err)
	}
}

func TestRemovedRecalledAndDeletedAreNotFound(t *testing.T) {
	t.Parallel()
	q := core.UserSearch{Owner: "ann", Query: "apple", K: 10, Records: []core.Holding{{Record: "a", Count: 3}, {Record: "deleted", Count: 2}}}
	q.Visit = func(record string, _ []int, visit func(core.Entry, events.Message)) error {
		for _, e := range []core.Entry{{N: 1, Removed: true}, {N: 2, Traits: core.Traits{Recalled: true}}, {N: 3}} {
			if record == "a" {
				visit(e, events.Message{Role: "user", Text: "apple"})
			}
		}
		return nil
	}
	expect(t, New(nil, 1<<20), q, "a3")
}

func TestExcept(t *testing.T) {
	t.Parallel()
	s, h := New(nil, 1<<20), said("apple", "apple")
	q := h.asking("apple")
	q.Except = "b"
	expect(t, s, q, "a1")
	expect(t, s, h.asking("apple"), "b1", "a1")
}

func TestDialogueTellsNothingOfOtherMessages(t *testing.T) {
	t.Parallel()
	var results [][]core.Hit
	for _, hidden := range []string{"the code is tango", "nothing much, and at greater length"} {
		h := said("Shall we dance?", "A tango")
		h.add(row{Record: "a", Role: "tool", Text: hidden})
		h.add(row{Record: "b", Role: "tool", Text: hidden})
		q := h.asking("tango")
		q.Dialogue = true
		results = append(results, hitsFor(t, New(nil, 1<<20), q))
	}
	if len(results[0]) != 1 || !slices.Equal(results[0], results[1]) {
		t.Errorf("found %v, want one hit whatever the tool said", results)
	}
}

func TestReplicasAgree(t *testing.T) {
	t.Parallel()
	random, h, table := rand.New(rand.NewPCG(1, 1)), historyOf("ann"), embeddingtest.Table(t)
	grown := New(table, 1<<30)
	for i := range 1200 { // more than a search looks at, and many that are equal
		pair := pairs[random.IntN(len(pairs))]
		text := []string{pair.fact, pair.message, "Actually, " + pair.fact}[random.IntN(3)]
		h.add(row{Record: fmt.Sprint(random.IntN(40)), Role: "user", Text: text, Time: today.AddDate(0, 0, -random.IntN(3))})
		if i%10 == 0 {
			hitsFor(t, grown, h.asking("x"))
		}
	}
	fresh := New(table, 1<<30)
	for _, pair := range pairs {
		for _, q := range []core.UserSearch{h.asking(pair.message), h.saying(pair.message), h.asking(pair.fact + " yesterday")} {
			want := hitsFor(t, grown, q)
			slices.Reverse(q.Records)
			if got := hitsFor(t, fresh, q); len(got) == 0 || !slices.Equal(got, want) {
				t.Fatalf("%q: one replica found %v, and the other %v", q.Query, got, want)
			}
		}
	}
}

func TestConcurrentUsers(t *testing.T) {
	t.Parallel()
	s := New(nil, 8*indexBytes)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 50 {
				h := said(append([]string{"apple"}, make([]string, i%7)...)...)
				h.owner, h.epochs["a"] = fmt.Sprint((worker+i)%5), fmt.Sprint(i/20)
				expect(t, s, h.asking("apple"), "a1")
				s.Forget(string(rune('a' + i%26)))
			}
		})
	}
	group.Wait()
	s.Forget("a")
	if s.bytes+len(s.entries)+len(s.holders) != 0 {
		t.Errorf("%d bytes in %d indexes are left, and the holders %v", s.bytes, len(s.entries), s.holders)
	}
}
