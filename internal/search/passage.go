package search

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A spot is a place in a text that has one of the query's words.
type spot struct {
	// from and to bound the piece of text, and sentence is where its line or sentence starts.
	sentence, from, to int
	// word is the word's number in the query, and worth is 1 unless it is only alike.
	word  int
	worth float64
}

// Passage returns the offset of the stretch of so many bytes that best matches the
// query. It is the start of a line or a sentence, or in a very long one that of a
// word. It is 0 if the text is no longer than that, or if nothing matches.
func (s *Searcher) Passage(text, query string, bytes int) (from int) {
	if bytes <= 0 || len(text) <= bytes {
		return 0
	}
	spots, words := spotsOf(text, query)
	weights := weighSpots(spots, words)
	var best float64
	tried := -1
	for i, first := range spots {
		start := first.sentence
		if first.to-start > bytes/2 {
			start = first.from
		}
		if first.to <= bytes && i == 0 {
			best = scoreStretch(spots, weights, bytes) // the text's own start wins a tie
		}
		if start == tried {
			continue
		}
		tried = start
		if score := scoreStretch(spots[i:], weights, start+bytes); score > best {
			best, from = score, start
		}
	}
	return from
}

// weighSpots returns the weight of each word of the query. One that is all over the
// text says little of where to look.
func weighSpots(spots []spot, words int) []float64 {
	weights := make([]float64, words)
	for _, s := range spots {
		weights[s.word]++
	}
	for i, count := range weights {
		weights[i] = 1 / math.Sqrt(max(count, 1))
	}
	return weights
}

// scoreStretch adds up the words of the first spot and of those that end by end, each once.
func scoreStretch(spots []spot, weights []float64, end int) float64 {
	worth := make([]float64, len(weights))
	for i, s := range spots {
		if i > 0 && s.to > end {
			break
		}
		worth[s.word] = max(worth[s.word], s.worth)
	}
	var score float64
	for word, weight := range weights {
		score += float64(weight * worth[word])
	}
	return score
}

// spotsOf returns a text's spots in order, and the number of the query's words.
func spotsOf(text, query string) (spots []spot, words int) {
	numbers := map[string]int{}
	for word := range wordsOf(query) {
		root := stem(word)
		if _, seen := numbers[root]; !seen && len(numbers) < maxAlikeWords {
			numbers[root] = len(numbers)
		}
	}
	sentence := 0
	for from := 0; from < len(text); {
		to, next, ends := nextPiece(text, from)
		for word := range wordsOf(text[from:to]) {
			if number, ok := numbers[stem(word)]; ok {
				spots = append(spots, spot{sentence: sentence, from: from, to: to, word: number, worth: 1})
			}
		}
		if ends {
			sentence = next
		}
		from = next
	}
	return spots, len(numbers)
}

// nextPiece returns the end of the run of text without spaces that starts at from,
// the start of the next, and whether a line or a sentence ends between them.
func nextPiece(text string, from int) (to, next int, ends bool) {
	to = from
	for to < len(text) {
		r, size := utf8.DecodeRuneInString(text[to:])
		if unicode.IsSpace(r) {
			break
		}
		to += size
		if strings.ContainsRune("。！？", r) {
			ends = true
			break
		}
		if to-from >= maxWordBytes && (separator(r) || unspaced(r)) {
			break
		}
	}
	next = len(text) - len(strings.TrimLeftFunc(text[to:], unicode.IsSpace))
	stops := next > to && to > from && strings.ContainsRune(".!?", rune(text[to-1]))
	return to, next, ends || stops || strings.Contains(text[to:next], "\n")
}
