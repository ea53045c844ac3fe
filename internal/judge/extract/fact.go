package extract

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/language"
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
	factor float64
	// The rest is known of a summary's entries, and the last two of a user's alone.
	speaker    uint64
	tokens     int
	durability excerpt.Durability
	plainness  float64
}

type term struct {
	hash   uint64
	weight float64
	// variable marks a name or a number, in which near-repeats differ.
	variable bool
}

func weigh(sentence string) fact {
	var f fact
	personal := strings.ContainsAny(sentence, "我私")
	length := 0
	for word := range words(sentence) {
		lower := strings.ToLower(word)
		hash := maphash.String(seed, lower)
		f.wording = f.wording*31 + hash
		personal = personal || firstPerson[lower]
		if !filler[lower] && !slices.ContainsFunc(f.terms, func(t term) bool { return t.hash == hash }) {
			f.terms = append(f.terms, term{hash, weightOf(word, length == 0), isVariable(word, length == 0)})
		}
		length++
	}
	f.factor = 1 / float64(length+4)
	if personal {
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
	switch {
	case len(word) >= 4 && strings.ContainsFunc(word, unicode.IsDigit):
		return 5
	case isVariable(word, opensSentence):
		return 2
	case language.Unspaced(first):
		return 1
	}
	return math.Min(float64(utf8.RuneCountInString(word)), 10) / 5
}

func isVariable(word string, opensSentence bool) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return strings.ContainsFunc(word, unicode.IsDigit) || unicode.IsUpper(first) && !opensSentence
}

// density is the information in each word, taken alone.
func (f fact) density() float64 {
	sum := 0.0
	for _, t := range f.terms {
		sum += t.weight
	}
	return sum * f.factor
}

// leaning words tie a sentence to its moment, or to the one before.
var leaning = set(`it that this these those them they there here you your so really too just lately today tonight`)

// plainnessOf is near 1 for a short statement that stands by itself, and less for any other.
func plainnessOf(sentence string) float64 {
	plainness := 1.0
	for word := range words(excerpt.MostDurable(sentence)) {
		if leaning[word] {
			plainness *= 0.8
		}
	}
	length := len(slices.Collect(words(sentence)))
	if strings.HasSuffix(sentence, "!") {
		plainness *= 0.7
	}
	return plainness * math.Sqrt(5/float64(length+4))
}

// nearlyRepeats says whether two sentences of one speaker have most of their common words
// in common, as "My order is 4411" and "My new order is 9032" do.
func (f fact) nearlyRepeats(other fact) bool {
	if f.speaker != other.speaker {
		return false
	}
	shared, all := 0, 0
	for _, t := range f.terms {
		if !t.variable {
			all++
		}
		if slices.ContainsFunc(other.terms, func(o term) bool { return o.hash == t.hash && !t.variable }) {
			shared++
		}
	}
	for _, t := range other.terms {
		if !t.variable {
			all++
		}
	}
	return shared > 0 && 3*shared >= all
}
