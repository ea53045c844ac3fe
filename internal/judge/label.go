package judge

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/pkg/events"
)

const (
	// A label has at most labelPhrases phrases, each of at most phraseWords
	// words and phraseRunes characters.
	labelPhrases = 3
	phraseWords  = 3
	phraseRunes  = 32
	// noLabel names a topic that has no subject.
	noLabel = "small talk"
)

// HasSubject is false for a greeting, an offer of help and the like.
func (*Local) HasSubject(text string) bool {
	return slices.ContainsFunc(cutUnspaced(split(text)), func(w word) bool {
		return !w.class.has(functional | courtesy | foreign | filler | number)
	})
}

// A phrase is a run of words that tell of a subject, such as "car insurance".
type phrase struct {
	words []word
	order int
	score float32
}

// Label names what the lines are about, in their own words. A broad label lists
// one or two key words ("sky, sun"); a strict one keeps whole phrases, and more
// of them ("sky, blue, sun").
func (l *Local) Label(lines []core.Line, strict bool) string {
	phrases := l.phrases(lines)
	slices.SortStableFunc(phrases, func(a, b phrase) int { return cmp.Compare(b.score, a.score) })
	limit, width := labelPhrases-1, phraseWords-1
	if strict {
		limit, width = labelPhrases, phraseWords
	}
	var chosen []phrase
	used := map[string]bool{}
	for _, p := range phrases {
		p.words = p.words[max(0, len(p.words)-width):]
		if len(chosen) == limit || slices.ContainsFunc(p.words, func(w word) bool { return used[stem(w.key)] }) {
			continue
		}
		for _, w := range p.words {
			used[stem(w.key)] = true
		}
		chosen = append(chosen, p)
	}
	slices.SortFunc(chosen, func(a, b phrase) int { return cmp.Compare(a.order, b.order) })
	texts := make([]string, len(chosen))
	for i, p := range chosen {
		texts[i] = p.String()
	}
	return cmp.Or(strings.Join(texts, ", "), noLabel)
}

// phrases lists and scores the lines' phrases. The user's come before the
// assistant's, and what a line is about before what it says of it.
func (l *Local) phrases(lines []core.Line) []phrase {
	var phrases []phrase
	var all []string
	mentions := map[string]int{}
	for _, line := range lines {
		if !l.HasSubject(line.Text) {
			continue
		}
		found := findPhrases(line.Text)
		for i, p := range found {
			p.order = len(phrases)
			p.score *= (1 - 0.35*flag(line.Role == events.RoleAssistant)) * (1 - 0.4*saturate(i, 4))
			phrases = append(phrases, p)
			for _, w := range p.words {
				mentions[stem(w.key)]++
				all = append(all, w.key)
			}
		}
	}
	centre := l.embed(strings.Join(all, " "))
	for i := range phrases {
		p := &phrases[i]
		var best float32
		for _, w := range p.words {
			t, _, _ := l.reader.term(w)
			best = max(best, (0.5+t.weight)*saturate(mentions[stem(w.key)], 1.5))
		}
		p.score *= best * (1 + embedding.Dot(l.embed(p.String()), centre))
	}
	return phrases
}

func (l *Local) embed(text string) []float32 {
	if l.reader.table == nil {
		return nil
	}
	return l.reader.table.Embed(text)
}

// findPhrases scores each phrase by the word before it, which hints at whether
// it is a noun.
func findPhrases(text string) []phrase {
	var phrases []phrase
	var previous word
	open := false
	for _, w := range cutUnspaced(split(text)) {
		switch {
		case w.class.has(functional|weak|foreign|filler) || len(w.key) == 1:
			open = false
		case open && w.joined:
			p := &phrases[len(phrases)-1]
			p.words = append(p.words, w)
		default:
			open = true
			phrases = append(phrases, phrase{words: []word{w}, score: nounLikelihood(previous, w)})
		}
		previous = w
	}
	return phrases
}

func nounLikelihood(previous, w word) float32 {
	switch {
	case !w.joined:
		return 0.8
	case previous.class.has(definite|indefinite|own) || previous.key == "about":
		return 1
	case w.isName():
		return 0.8
	case previous.class.has(self|we|you|auxiliary) || previous.key == "to":
		return 0.5
	}
	return 0.75
}

func (p phrase) String() string {
	texts := make([]string, len(p.words))
	for i, w := range p.words {
		texts[i] = w.text
		// A capital that only starts a sentence is dropped.
		_, size := utf8.DecodeRuneInString(w.text)
		if w.opens && !strings.ContainsFunc(w.text[size:], unicode.IsUpper) && (i+1 == len(p.words) || !p.words[i+1].isName()) {
			texts[i] = strings.ToLower(w.text)
		}
	}
	runes := []rune(strings.Join(texts, " "))
	return strings.TrimSpace(string(runes[:min(len(runes), phraseRunes)]))
}
