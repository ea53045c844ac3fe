package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/language"
)

// A spot is a place in a text that matches a part of a query: one of its words, or its subject.
type spot struct {
	// from and to bound the place, and sentence is where its line or sentence starts.
	sentence, from, to int
	// part is the word's place in the query, or subjectPart. worth is at most 1.
	part  int
	worth float32
}

const subjectPart = maxAlikeWords

// A spotter finds a query's spots in a text.
type spotter struct {
	lexicon lexicon
	// roots are the stems of the query's words, and alike has a part and a worth for each word of like meaning.
	roots []string
	alike map[int32]spot
	gists []*gist
	// query and its words serve to find their inflections.
	query string
	words []word
	// statements counts those that have been compared with gists.
	statements int
	spots      []spot
}

func newSpotter(l lexicon, query string) *spotter {
	s := &spotter{lexicon: l, alike: map[int32]spot{}, query: query}
	for text := range wordsOf(query) {
		if root := stem(text); !slices.Contains(s.roots, root) {
			s.roots, s.words = append(s.roots, root), append(s.words, l.weigh(text))
		}
		if len(s.words) == maxAlikeWords {
			break
		}
	}
	for part, w := range s.words {
		for token, cosine := range w.alike() {
			s.alike[token] = spot{part: part, worth: alikeWeight * cosine}
		}
	}
	if g := l.gistOf(s.words); g != nil {
		s.gists = append(l.gistsOfSentences(query), g)
	}
	return s
}

// scan returns a text's spots, in order.
func (s *spotter) scan(text string) []spot {
	sentence, inflected := 0, s.inflectedIn(text)
	for from := 0; from < len(text); {
		to, next, endsSentence := nextPiece(text, from)
		for word := range wordsOf(text[from:to]) {
			found, ok := inflected[word]
			if !ok {
				found, ok = s.match(word)
			}
			if ok {
				found.sentence, found.from, found.to = sentence, from, to
				s.spots = append(s.spots, found)
			}
		}
		if endsSentence || next == len(text) {
			s.scanStatements(text[sentence:to], sentence)
			sentence = next
		}
		from = next
	}
	slices.SortStableFunc(s.spots, func(a, b spot) int { return a.from - b.from })
	return s.spots
}

// inflectedIn returns a spot for each word of a text that shares a stem with the query, in another language than English.
func (s *spotter) inflectedIn(text string) map[string]spot {
	inflections := s.lexicon.inflectionsOf(text)
	if inflections == nil {
		return nil
	}
	found, stems := map[string]spot{}, s.lexicon.queryStems(s.query, allLanguages, allLanguages)
	for part, w := range s.words {
		for _, asked := range stems[w.text] {
			for _, in := range inflections {
				if in.stem == asked.stem && in.languages&asked.languages != 0 {
					found[in.word] = spot{part: part, worth: 1}
				}
			}
		}
	}
	return found
}

func (s *spotter) match(word string) (spot, bool) {
	// To stem is slow, and in English changes a word's end only.
	mayMatch := word[0] >= utf8.RuneSelf || slices.ContainsFunc(s.roots, func(root string) bool { return strings.HasPrefix(word, root[:(len(root)+1)/3]) })
	if mayMatch {
		if part := slices.Index(s.roots, stem(word)); part >= 0 {
			return spot{part: part, worth: 1}, true
		}
	}
	if len(s.alike) == 0 {
		return spot{}, false
	}
	tokens := s.lexicon.weigh(word).tokens
	if len(tokens) != 1 {
		return spot{}, false
	}
	found, ok := s.alike[tokens[0]]
	return found, ok
}

// scanStatements notes those of a sentence that are on the query's subject. A message
// may have been found by one of them alone.
func (s *spotter) scanStatements(sentence string, start int) {
	if len(s.gists) == 0 || s.statements >= maxStatements {
		return
	}
	for text := range clausesOf(sentence) {
		c, _ := s.lexicon.readClause(text, false)
		if c.gist == nil {
			continue
		}
		s.statements++
		if cosine := closest(s.gists, c.gist); cosine >= traitCosine {
			text = strings.TrimSpace(text)
			from := start + max(strings.Index(sentence, text), 0)
			s.spots = append(s.spots, spot{start, from, from + len(text), subjectPart, min(cosine/closeCosine, 1)})
		}
	}
}

// nextPiece returns the end of the run of text without spaces that starts at from,
// the start of the next, and whether a line or a sentence ends between them.
func nextPiece(text string, from int) (to, next int, endsSentence bool) {
	var last rune
	for to = from; to < len(text); {
		r, size := utf8.DecodeRuneInString(text[to:])
		if unicode.IsSpace(r) {
			break
		}
		to, last = to+size, r
		isLong := to-from >= maxWordBytes && (separator(r) || language.Unsplit(r))
		if isLong || strings.ContainsRune(wideStops, r) {
			break
		}
	}
	next = len(text) - len(strings.TrimLeftFunc(text[to:], unicode.IsSpace))
	stops := strings.ContainsRune(wideStops, last) || next > to && strings.ContainsRune(".!?", last)
	return to, next, stops || strings.Contains(text[to:next], "\n")
}
