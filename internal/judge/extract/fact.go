package extract

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// seed changes no result: hashes are only compared for equality.
var seed = maphash.MakeSeed()

// A fact is what is known of a sentence. It holds none of its text, so that a
// cache of facts keeps nothing that a user has erased.
type fact struct {
	terms []term
	// wording is the same for sentences that differ only in case and punctuation.
	wording uint64
	// factor scales the terms by the sentence's form and length.
	factor   float64
	personal bool
	tokens   int
}

type term struct {
	hash   uint64
	weight float64
}

func weigh(sentence string) fact {
	f := fact{personal: strings.ContainsAny(sentence, "我私")}
	length := 0
	for word := range words(sentence) {
		lower := strings.ToLower(word)
		hash := maphash.String(seed, lower)
		f.wording = f.wording*31 + hash
		f.personal = f.personal || firstPerson[lower]
		if !filler[lower] && !slices.ContainsFunc(f.terms, func(t term) bool { return t.hash == hash }) {
			f.terms = append(f.terms, term{hash, weightOf(word, length == 0)})
		}
		length++
	}
	f.factor = 1 / float64(length+4)
	if f.personal {
		f.factor *= 1.5
	}
	if strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "？") {
		f.factor /= 2
	}
	return f
}

// weightOf favours codes, numbers, names and long words, which are rare.
func weightOf(word string, opensSentence bool) float64 {
	first, _ := utf8.DecodeRuneInString(word)
	switch numeric := strings.ContainsFunc(word, unicode.IsDigit); {
	case numeric && len(word) >= 4:
		return 5
	case numeric, unicode.IsUpper(first) && !opensSentence:
		return 2
	case dense(first):
		return 1
	}
	return math.Min(float64(utf8.RuneCountInString(word)), 10) / 5
}

// density is the information in each word, taken alone.
func (f fact) density() float64 { return f.densityAmong(nil) }

// densityAmong shares each term's weight among the sentences that have it.
func (f fact) densityAmong(counts map[uint64]int32) float64 {
	sum := 0.0
	for _, t := range f.terms {
		sum += t.weight / float64(max(counts[t.hash], 1))
	}
	return sum * f.factor
}
