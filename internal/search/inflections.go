package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/echo/echo/internal/tokenizer"
)

// A query is too short to show its language. So a message's words get the stems of the
// languages that it seems to be in, and a query's words those of every language in the index.

const (
	// sampleBytes of a text show its language.
	sampleBytes = 1000
	// A text of up to unclearWords that shows none may be in any.
	unclearWords = 12
	// The fewest letters in a stem, and in one of an unclear text, where chance matches are likelier.
	leastStem, leastUnclearStem = 3, 4
	// maxInflected bounds the distinct words of one text that are stemmed so.
	maxInflected = 4096
)

// An inflection ties a word of wordsOf to its stem in some of otherLanguages.
type inflection struct {
	word, stem string
	languages  languageSet
	// isClear says that its text is clearly in those.
	isClear bool
}

// accentedWords yields a text's runs of letters in lower case. Stemmers need their accents.
func accentedWords(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(norm.NFKC.String(text)), separator)
}

// languagesOf returns those that have about the most function words in a text, unless English has more.
// They are clear if English has fewer.
func languagesOf(text string) (languages languageSet, isClear bool) {
	var counts [len(otherLanguages)]int
	words, english := 0, 0
	for word := range accentedWords(tokenizer.ClipBytes(text, sampleBytes)) {
		words++
		if stopWords[word] {
			english++
		}
		for i, of := 0, functionWords()[word]; of != 0; i, of = i+1, of>>1 {
			counts[i] += int(of & 1)
		}
	}
	most := slices.Max(counts[:])
	switch {
	case most < english, most == english && words > unclearWords:
		return 0, false
	case most <= 1 && words <= unclearWords:
		return allLanguages, false
	}
	for i, count := range counts {
		if 3*count >= 2*most {
			languages |= 1 << i
		}
	}
	return languages, most > english
}

// stemsOf returns a word's stems in some languages, each once. It is also stemmed as it is
// typed without accents.
func stemsOf(accented string, languages languageSet, isClear bool) []inflection {
	leastLetters := leastStem
	if !isClear {
		leastLetters = leastUnclearStem
	}
	var found []inflection
	word := fold(accented)
	first, _ := utf8.DecodeRuneInString(word)
	if len(accented) > maxWordBytes || strings.ContainsFunc(word, unicode.IsNumber) {
		return nil
	}
	for i, language := range otherLanguages {
		if !languages.has(i) || !unicode.Is(language.script, first) || functionWords()[accented].has(i) {
			continue
		}
		for _, spelling := range slices.Compact([]string{accented, word}) {
			root := fold(language.stem(spelling))
			at := slices.IndexFunc(found, func(other inflection) bool { return other.stem == root })
			if at >= 0 {
				found[at].languages |= 1 << i
			} else if utf8.RuneCountInString(root) >= leastLetters {
				found = append(found, inflection{word, root, 1 << i, isClear})
			}
		}
	}
	return found
}

// inflectionsOf returns those of a message's words. Unless its language is clear, English words have none.
func (l lexicon) inflectionsOf(text string) (found []inflection) {
	languages, isClear := languagesOf(text)
	if languages == 0 {
		return nil
	}
	seen := map[string]bool{}
	for word := range accentedWords(text) {
		if seen[word] || len(seen) == maxInflected {
			continue
		}
		seen[word] = true
		if isClear || !l.isEnglish(word) {
			found = append(found, stemsOf(word, languages, isClear)...)
		}
	}
	return found
}

// isEnglish is true for a function word, and for one that is whole in the table.
func (l lexicon) isEnglish(word string) bool {
	return stopWords[word] || len(l.weigh(word).tokens) == 1
}

// queryStems returns the stems of a query's first words, by the word as wordsOf gives it. An
// English word has them only in the languages that some text is clearly in.
func (l lexicon) queryStems(text string, languages, clearLanguages languageSet) map[string][]inflection {
	if languages == 0 {
		return nil
	}
	stems := map[string][]inflection{}
	for word := range accentedWords(text) {
		folded, wanted := fold(word), languages
		if _, seen := stems[folded]; seen || stopWords[folded] {
			continue
		}
		if l.isEnglish(word) {
			wanted = clearLanguages
		}
		stems[folded] = stemsOf(word, wanted, true)
		if len(stems) == maxAlikeWords {
			break
		}
	}
	return stems
}

// A relative is a term that has a word with a certain stem in some languages.
type relative struct {
	term      int32
	languages languageSet
}

// addInflection notes one of a word that has been posted.
func (x *index) addInflection(in inflection) {
	term, posted := x.forms[in.word]
	if !posted {
		return
	}
	x.languages |= in.languages
	if in.isClear {
		x.clearLanguages |= in.languages
	}
	relatives := x.relatives[in.stem]
	if at := slices.IndexFunc(relatives, func(r relative) bool { return r.term == term }); at >= 0 {
		relatives[at].languages |= in.languages
		return
	}
	if relatives == nil {
		x.bytes += stemBytes + len(in.stem)
	}
	x.relatives[strings.Clone(in.stem)] = append(relatives, relative{term, in.languages})
	x.bytes += relativeBytes
}

// termsOf returns a word's own term, if it has one, and those that share one of its stems.
func (x *index) termsOf(own int32, stems []inflection) (terms []int32) {
	if own != none {
		terms = append(terms, own)
	}
	for _, in := range stems {
		for _, r := range x.relatives[in.stem] {
			if r.languages&in.languages != 0 && !slices.Contains(terms, r.term) {
				terms = append(terms, r.term)
			}
		}
	}
	return terms
}
