package search

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/echo/echo/internal/embedding/embeddingtest"
)

func TestPassage(t *testing.T) {
	t.Parallel()
	s, filler := New(embeddingtest.Table(t), 1<<20), strings.Repeat("The river runs past the mill. ", 20)
	for _, tc := range []struct{ name, text, query, want string }{
		{"a sentence", filler + "Bake the loaf for an hour. " + filler, "baking loaves", "Bake the loaf"},
		{"a line", filler + "\n- oven: 220 degrees\n" + filler, "degrees", "- oven"},
		{"the most words", filler + "A loaf. " + filler + "Rye loaf. " + filler, "rye loaf", "Rye loaf"},
		{"the rarer word", filler + "One heron. " + filler, "heron river", "One heron"},
		{"a long sentence", strings.Repeat("and so on ", 90) + "until dawn " + filler, "dawn", "dawn"},
		{"like meaning", filler + "The puppy sleeps. " + filler, "dog", "The puppy"},
		{"a subject", filler + longAllergy, "Which antibiotics can I take?", "By the way, I am allergic"},
		{"no spaces", strings.Repeat("今天天气很好。", 30) + "我对青霉素过敏。", "青霉素", "我对青霉素"},
	} {
		from := s.Passage(tc.text, tc.query, 100)
		if from == 0 || !strings.HasPrefix(tc.text[from:], tc.want) {
			t.Errorf("%s: got %d, %.80q; want %q", tc.name, from, tc.text[from:], tc.want)
		}
	}
	for _, tc := range []struct {
		text, query string
		bytes       int
	}{
		{"Short. One heron.", "heron", 100}, {filler, "volcano", 100}, {filler, "", 100},
		{filler + "heron", "heron", 0}, {"Look. A heron. " + filler + "A heron.", "heron", 100},
	} {
		if from := s.Passage(tc.text, tc.query, tc.bytes); from != 0 {
			t.Errorf("%q in %.20q: got %d, want 0", tc.query, tc.text, from)
		}
	}
}

func FuzzPassageAndSearch(f *testing.F) {
	f.Add("  \n I have a cat.\xff and I (sold) it — 猫。\n", "my cat in May 2023, 31st", 7)
	f.Add("I am allergic to İİİ; ﷺ since I moved. .. ", "\xff last 999 years ago", 1)
	s := New(embeddingtest.Table(f), 1<<20)
	f.Fuzz(func(t *testing.T, text, query string, bytes int) {
		from := s.Passage(text, query, bytes)
		if from < 0 || from > len(text) || utf8.ValidString(text) && !utf8.ValidString(text[from:]) {
			t.Errorf("got %d, which starts no character", from)
		}
		h := said(text, query, text)
		hitsFor(t, s, h.saying(query))
		hitsFor(t, s, h.asking(query))
		s.Forget("a")
	})
}
