package search

import (
	"maps"
	"slices"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
)

// TestQualityMemory has subtests so that they share the users' indexes.
func TestQualityMemory(t *testing.T) {
	t.Parallel()
	m := memory{users: map[string]*history{}, questions: readRows(t, "memory-questions.jsonl")}
	for _, r := range readRows(t, "memory-messages.jsonl.gz") {
		if m.users[r.User] == nil {
			m.users[r.User] = historyOf(r.User)
		}
		m.users[r.User].add(r)
	}
	m.searcher = New(embeddingtest.Table(t), 1<<30)
	t.Run("recall", m.testRecall)
	t.Run("unasked", func(t *testing.T) { m.testUnasked(t, m.users, 0.72, 0.18) })
	t.Run("unasked in short histories", func(t *testing.T) { m.testUnasked(t, m.shortHistories(), 0.75, 0.025) })
	t.Run("allergy", m.testAllergy)
	t.Run("facts", m.testFacts)
	t.Run("corrections", m.testCorrections)
}

type memory struct {
	searcher  *Searcher
	users     map[string]*history
	questions []row // one for each user
}

// recall returns that of the users with an even number, and of the others.
func (m memory) recall(t *testing.T, s *Searcher, k int) (halves [2]float64) {
	for i, question := range m.questions {
		h := m.users[question.User]
		q := h.asking(question.Query)
		q.K = k
		halves[i%2] += 2 * h.recall(hitsFor(t, s, q), question.Evidence) / float64(len(m.questions))
	}
	return halves
}

func mean(halves [2]float64) float64 { return (halves[0] + halves[1]) / 2 }

func (m memory) testRecall(t *testing.T) {
	halves := m.recall(t, m.searcher, 10)
	t.Logf("recall at 10: %.3f, and %.3f by halves; at 5: %.3f", mean(halves), halves, mean(m.recall(t, m.searcher, 5)))
	if mean(halves) < 0.9 {
		t.Errorf("recall at 10 is %.3f, want at least 0.9", mean(halves))
	}
	if testing.Verbose() {
		t.Logf("without the table: %.3f", mean(m.recall(t, New(nil, 1<<30), 10)))
	}
}

// shortHistories keep each user's evidence, and four other messages.
func (m memory) shortHistories() map[string]*history {
	short := map[string]*history{}
	for _, q := range m.questions {
		h, records, others := historyOf("short "+q.User), m.users[q.User].records, 0
		for _, record := range slices.Sorted(maps.Keys(records)) {
			for i, r := range records[record] {
				if slices.Contains(q.Evidence, r.ID) {
					h.add(r)
				} else if i < 2 && others < 4 {
					h.add(r)
					others++
				}
			}
		}
		short[q.User] = h
	}
	return short
}

// testUnasked gives each user their question, and 30 requests to a voice assistant.
func (m memory) testUnasked(t *testing.T, users map[string]*history, minRecall, maxNoise float64) {
	const each = 30
	strays, n := readStrays(t), float64(len(m.questions))
	var recall, noise float64
	for i, q := range m.questions {
		h := users[q.User]
		recall += h.recall(hitsFor(t, m.searcher, h.saying(q.Query)), q.Evidence) / n
		for j := range each {
			if len(hitsFor(t, m.searcher, h.saying(strays[(i*each+j)%len(strays)].Text))) > 0 {
				noise += 1 / (each * n)
			}
		}
		for _, message := range []string{"hi", "thanks", "Great, thank you so much!", "What is the capital of France?", "What time is it?"} {
			if got := hitsFor(t, m.searcher, h.saying(message)); len(got) > 0 {
				t.Errorf("%q found %.200q", message, h.records[got[0].Record][got[0].N-1].Text)
			}
		}
	}
	t.Logf("recall at 5: %.3f; unrelated messages that find something: %.3f", recall, noise)
	if recall < minRecall || noise > maxNoise {
		t.Errorf("recall %.3f and noise %.3f, want at least %.2f and at most %.3f", recall, noise, minRecall, maxNoise)
	}
}

// with returns the history of a question's user, with a record a, b and so on for each text.
// The next call for that user replaces them.
func (m memory) with(question int, texts ...string) *history {
	h := m.users[m.questions[question%len(m.questions)].User]
	with := &history{owner: h.owner, records: maps.Clone(h.records), epochs: map[string]string{}}
	for record, rows := range said(texts...).records {
		with.records[record] = []row{{Role: "assistant", Text: "Hello"}, rows[0]}
		with.epochs[record] = rows[0].Text
	}
	return with
}

func (m memory) testAllergy(t *testing.T) {
	for i := range m.questions {
		h := m.with(i, []string{allergy, longAllergy}[i%2])
		for _, pair := range pairs[:3] {
			unasked, asked := found(t, m.searcher, h.saying(pair.message)), found(t, m.searcher, h.asking(pair.message))
			if !slices.Contains(unasked, "a2") || !slices.Contains(asked, "a2") {
				t.Errorf("%s, %q: found %v unasked and %v asked, want a2 in both", h.owner, pair.message, unasked, asked)
			}
		}
	}
}

func (m memory) testFacts(t *testing.T) {
	hits := 0
	for i, pair := range pairs[3:] {
		if slices.Contains(found(t, m.searcher, m.with(i, pair.fact).saying(pair.message)), "a2") {
			hits++
		}
	}
	t.Logf("found %d of %d", hits, len(pairs)-3)
	if hits < 4 {
		t.Errorf("found %d facts by meaning, want at least 4", hits)
	}
}

func (m memory) testCorrections(t *testing.T) {
	for i, tc := range corrected {
		got := found(t, m.searcher, m.with(i, tc.earlier, tc.later).asking(tc.query))
		if earlier := slices.Index(got, "a2"); earlier < 0 || !slices.Contains(got[:earlier], "b2") {
			t.Errorf("%q after %q: found %v, want b2 and then a2", tc.later, tc.earlier, got)
		}
	}
}
