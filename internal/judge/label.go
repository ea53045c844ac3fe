package judge

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/language"
	"github.com/echo/echo/pkg/events"
)

const (
	// The most phrases in a label, words in a phrase, and characters in a phrase.
	broadPhrases, strictPhrases = 2, 4
	broadWords, strictWords     = 2, 3
	phraseRunes                 = 32
	// A phrase must score this share of the best.
	leastScore = 0.3
	// labelLines is how many lines a label is made from.
	labelLines = 16
	// noLabel names a topic that has no subject.
	noLabel = "small talk"
)

// HasTopic is false for a greeting, an offer of help and the like.
func (l *Local) HasTopic(text string) bool { return hasTopic(l.labelWords(text)) }

// labelWords returns the words of a text that a label may be made of.
func (l *Local) labelWords(text string) []word {
	text = language.WithoutCourtesy(norm.NFKC.String(text[:min(len(text), maxTextBytes)]))
	words := l.reader.cutUnspaced(split(text))
	if !l.reader.multilingual {
		return words
	}
	for i, w := range words {
		if !w.isUnspaced() {
			words[i] = l.reader.glossed(w)
		}
	}
	return words
}

func hasTopic(words []word) bool {
	for i, w := range words {
		if !w.class.has(functional|courtesy|foreign|number) && !isAddressed(words, i) && len(w.key) > 1 {
			return true
		}
	}
	return false
}

// Label names what the lines are about, in their own words. A broad label lists
// one or two key words ("sky, sun"); a strict one keeps whole phrases, and more
// of them ("sky, blue, sun, yellow").
func (l *Local) Label(lines []core.Line, strict bool) string {
	phrases := l.phrases(lines)
	slices.SortStableFunc(phrases, func(a, b phrase) int { return cmp.Compare(b.score, a.score) })
	limit, width := broadPhrases, broadWords
	if strict {
		limit, width = strictPhrases, strictWords
	}
	var chosen []phrase
	used := map[string]bool{}
	for _, p := range phrases {
		p.words = p.words[max(0, len(p.words)-width):]
		if len(chosen) == limit || p.score < leastScore*phrases[0].score {
			break
		}
		if slices.ContainsFunc(p.words, func(w word) bool { return used[stem(w.key)] }) {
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
	for _, line := range lines[:min(len(lines), labelLines)] {
		words := l.labelWords(line.Text)
		if !hasTopic(words) {
			continue
		}
		found := findPhrases(words)
		for i, p := range found {
			p.order = len(phrases)
			p.score *= (1 - 0.55*flag(line.Role == events.RoleAssistant)) * (1 - 0.4*saturate(i, 6))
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
			best = max(best, (0.5+l.reader.term(w).weight)*saturate(mentions[stem(w.key)], 1.5))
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
