package search

import (
	"slices"
	"testing"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding/embeddingtest"
)

func expectFirst(t *testing.T, s *Searcher, q core.UserSearch, want ...string) {
	t.Helper()
	if got := found(t, s, q); !slices.Equal(got[:min(len(got), len(want))], want) {
		t.Errorf("%q: found %v, want %v first", q.Query, got, want)
	}
}

func TestTheSpeakerWhoIsAskedForComesFirst(t *testing.T) {
	t.Parallel()
	s, h := New(nil, 1<<20), historyOf("ann",
		row{Record: "a", Role: "user", Text: "The kettle from the market leaks"},
		row{Record: "b", Role: "assistant", Text: "The kettle from the market leaks"},
		row{Record: "c", Role: "tool", Text: "kettle"})
	for query, want := range map[string]string{
		"kettle":                                "c1",
		"Where did I get my kettle?":            "a1",
		"You told me about a kettle":            "b1",
		"Which kettle did you pick?":            "b1",
		"The kettle from our last chat":         "b1",
		"In our last chat I mentioned a kettle": "a1",
	} {
		expectFirst(t, s, h.asking(query), want)
	}
}

func TestFindsBySubject(t *testing.T) {
	t.Parallel()
	h := said("I tuned the cello and the piano on Sunday", "I repaired the gutter and the roof on Sunday")
	expect(t, New(embeddingtest.Table(t), 1<<20), h.asking("Which musical instruments do I own?"), "a1")
	expect(t, New(nil, 1<<20), h.asking("Which musical instruments do I own?"))
}

func TestPeriods(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"today":                    "2026-06-17 2026-06-18",
		"Yesterday's lunch":        "2026-06-16 2026-06-17",
		"the day before yesterday": "2026-06-15 2026-06-16",
		"last night":               "2026-06-16 2026-06-17",
		"last Wednesday":           "2026-06-10 2026-06-11",
		"on Monday":                "2026-06-15 2026-06-16",
		"3 days ago":               "2026-06-14 2026-06-15",
		"two weeks ago":            "2026-05-31 2026-06-07",
		"a couple of months ago":   "2026-04-02 2026-05-02",
		"last week":                "2026-06-08 2026-06-15",
		"last month":               "2026-05-01 2026-06-01",
		"this year":                "2026-01-01 2027-01-01",
		"in the past ten days":     "2026-06-07 2026-06-18",
		"last March":               "2026-03-01 2026-04-01",
		"last June":                "2025-06-01 2025-07-01",
		"in October":               "2025-10-01 2025-11-01",
		"in March last year":       "2025-03-01 2025-04-01",
		"in May 2023":              "2023-05-01 2023-06-01",
		"the last week of May":     "2026-05-01 2026-06-01",
		"May 14th, 2023":           "2023-05-14 2023-05-15",
		"the 2nd of April":         "2026-04-02 2026-04-03",
		"2023-05-14":               "2023-05-14 2023-05-15",
		"in 2021":                  "2021-01-01 2022-01-01",
		"May I march on?":          "",
		"How many days ago?":       "",
		"my last name":             "",
		"order 2021":               "",
	} {
		got := ""
		if p, ok := periodOf(phraseOf(query), today); ok {
			got = p.start.Format(time.DateOnly) + " " + p.end.Format(time.DateOnly)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestANamedPeriodComesFirst(t *testing.T) {
	t.Parallel()
	s, h := New(nil, 1<<20), historyOf("ann")
	for record, days := range map[string]int{"a": 90, "b": 14, "c": 1, "d": 0} {
		h.add(row{Record: record, Role: "user", Text: "I saw a film", Time: today.AddDate(0, 0, -days)})
	}
	expectFirst(t, s, h.asking("Which film did I see?"), "d1")
	expectFirst(t, s, h.asking("Which film did I see last March?"), "a1")
	expectFirst(t, s, h.asking("Which film did I see yesterday?"), "c1")
	expect(t, s, h.asking("What did we talk about two weeks ago?"), "b1")
	expect(t, s, h.asking("How was the weather yesterday?"))
	imported := h.asking("Which film did I see two weeks ago?")
	imported.Now = today.AddDate(3, 0, 0)
	expectFirst(t, s, imported, "b1")
	if hits := hitsFor(t, s, imported); len(hits) != 4 || hits[2].Score <= hits[3].Score {
		t.Errorf("found %v, want what follows the guessed period above what precedes it", hits)
	}
}

var errands = []string{"Please book a table for four.", "I now have a bicycle.", "Actually, I prefer the window seat."}

// corrected are model-written.
var corrected = []struct{ earlier, later, query string }{
	{"I live in Berlin", "I moved from Berlin to Lisbon", "Where do I live?"},
	{"I live in Berlin", "Big news! I moved from Berlin to Lisbon last month, and the flat is full of boxes.", "Which city do I live in?"},
	{"I live in Berlin", "I live in Lisbon now, near the river and the old tram line", "Where do I live?"},
	{"I live in Berlin with my two cats", "I moved from Berlin to Lisbon", "Where do I live?"},
	{"I am allergic to penicillin", "Actually I'm not allergic to penicillin after all", "What am I allergic to?"},
	{"I am allergic to penicillin", "Actually I'm not allergic to penicillin after all", "Which antibiotics can I take?"},
	{"I am allergic to penicillin", "The test shows that I'm not allergic after all.", "Is penicillin safe for me?"},
	{"I work at Siemens", "I quit Siemens and joined a bakery", "Where do I work?"},
	{"I drive a Volvo", "I sold the Volvo", "What do I drive?"},
	{"I am a vegetarian", "I'm no longer vegetarian, I eat fish and chicken", "Am I a vegetarian?"},
	{"My dentist is Dr Okafor", "I switched to a new dentist, Dr Lindqvist in the high street", "Who is my dentist?"},
}

func TestACorrectionComesBeforeWhatItCorrects(t *testing.T) {
	t.Parallel()
	for _, tc := range corrected {
		h := said(slices.Concat([]string{tc.earlier}, errands, []string{tc.later})...)
		s := New(embeddingtest.Table(t), 1<<20)
		expectFirst(t, s, h.asking(tc.query), "e1", "a1")
		expectFirst(t, s, h.saying(tc.query), "e1", "a1")
	}
}

func TestALaterRemarkDoesNotHideACorrection(t *testing.T) {
	t.Parallel()
	h := said("I live in Berlin", "I moved from Berlin to Lisbon", "I miss Berlin now")
	expect(t, New(embeddingtest.Table(t), 1<<20), h.asking("Where do I live?"), "c1", "b1", "a1")
}

func TestWhatIsNoCorrection(t *testing.T) {
	t.Parallel()
	for _, later := range []string{"I have known Berlin for ten years now", "I'm not sure about Berlin", "Is Berlin cold now, for my trip?", "I sold the piano"} {
		h := said("I live in Berlin. I have a piano.", later)
		expect(t, New(embeddingtest.Table(t), 1<<20), h.asking("Where do I live?"), "a1")
	}
}

func TestTheOpeningMessageComesFirst(t *testing.T) {
	t.Parallel()
	h := said("My kettle leaks", "Hello")
	h.add(row{Record: "b", Role: "user", Text: "My kettle leaks", Time: today})
	expectFirst(t, New(nil, 1<<20), h.asking("my kettle"), "a1", "b2")
}

func TestCorrectionsChainForwardsOnly(t *testing.T) {
	t.Parallel()
	s := New(embeddingtest.Table(t), 1<<20)
	h := said("I moved to Berlin", "I live in Berlin", "I moved from Berlin to Lisbon", "I visited Berlin", "I left Lisbon for Porto")
	expect(t, s, h.asking("Where do I live?"), "e1", "c1", "b1")
	q := h.asking("Where do I live?")
	q.K, q.Except = 1, "e"
	expect(t, s, q, "c1")
	if got := find(t, s, corpusOf("r", "I live in Berlin", "", "", "I moved from Berlin to Lisbon"), "Where do I live?"); !slices.Equal(got, []int{4, 1}) {
		t.Errorf("in one record: found %v, want 4 and 1", got)
	}
}
