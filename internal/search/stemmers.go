package search

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/ar"
	"github.com/blevesearch/bleve/v2/analysis/lang/ckb"
	"github.com/blevesearch/bleve/v2/analysis/lang/da"
	"github.com/blevesearch/bleve/v2/analysis/lang/de"
	"github.com/blevesearch/bleve/v2/analysis/lang/es"
	"github.com/blevesearch/bleve/v2/analysis/lang/fi"
	"github.com/blevesearch/bleve/v2/analysis/lang/fr"
	"github.com/blevesearch/bleve/v2/analysis/lang/ga"
	"github.com/blevesearch/bleve/v2/analysis/lang/hi"
	"github.com/blevesearch/bleve/v2/analysis/lang/hr"
	"github.com/blevesearch/bleve/v2/analysis/lang/hu"
	"github.com/blevesearch/bleve/v2/analysis/lang/it"
	"github.com/blevesearch/bleve/v2/analysis/lang/nl"
	"github.com/blevesearch/bleve/v2/analysis/lang/no"
	"github.com/blevesearch/bleve/v2/analysis/lang/pl"
	"github.com/blevesearch/bleve/v2/analysis/lang/pt"
	"github.com/blevesearch/bleve/v2/analysis/lang/ro"
	"github.com/blevesearch/bleve/v2/analysis/lang/sv"
	"github.com/blevesearch/bleve/v2/analysis/lang/tr"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/echo/echo/internal/language"
)

// A stemmer takes a word in lower case.
type stemmer func(word string) string

func snowball(cut func(*snowballstem.Env) bool) stemmer {
	return func(word string) string {
		env := snowballstem.NewEnv(word)
		cut(env)
		return env.Current()
	}
}

func filters(all ...analysis.TokenFilter) stemmer {
	return func(word string) string {
		tokens := analysis.TokenStream{{Term: []byte(word)}}
		for _, filter := range all {
			tokens = filter.Filter(tokens)
		}
		return string(tokens[0].Term)
	}
}

var (
	stemEnglish = snowball(english.Stem)
	byScript    = map[*unicode.RangeTable]stemmer{
		unicode.Arabic:     filters(ar.NewArabicNormalizeFilter(), ar.NewArabicStemmerFilter()),
		unicode.Cyrillic:   snowball(russian.Stem),
		unicode.Devanagari: filters(hi.NewHindiNormalizeFilter(), hi.NewHindiStemmerFilter()),
		unicode.Tamil:      snowball(tamil.Stem),
	}
	// polish reads a table of some megabytes.
	polish = sync.OnceValue(func() stemmer {
		filter, err := pl.NewPolishStemmerFilter()
		if err != nil {
			panic("search: the Polish stemmer's embedded table is damaged: " + err.Error())
		}
		return filters(filter)
	})
)

// stem gives a word of wordsOf the stem of its script's main language. For Latin letters that is English.
func stem(word string) string {
	r, _ := utf8.DecodeRuneInString(word)
	if r < utf8.RuneSelf {
		return stemEnglish(word)
	}
	if language.Unsplit(r) {
		return word
	}
	for script, cut := range byScript {
		if unicode.Is(script, r) {
			return cut(word)
		}
	}
	return stemEnglish(word)
}

// otherLanguages share their script with a main one, and are told from it by their function words.
var otherLanguages = [...]struct {
	script        *unicode.RangeTable
	functionWords []byte
	stem          stemmer
}{
	{unicode.Arabic, ckb.SoraniStopWords, filters(ckb.NewSoraniNormalizeFilter(), ckb.NewSoraniStemmerFilter())},
	{unicode.Latin, da.DanishStopWords, snowball(danish.Stem)},
	{unicode.Latin, de.GermanStopWords, snowball(german.Stem)},
	{unicode.Latin, es.SpanishStopWords, snowball(spanish.Stem)},
	{unicode.Latin, fi.FinnishStopWords, snowball(finnish.Stem)},
	{unicode.Latin, fr.FrenchStopWords, snowball(french.Stem)},
	{unicode.Latin, ga.IrishStopWords, snowball(irish.Stem)},
	{unicode.Latin, hr.CroatianStopWords, filters(hr.NewSuffixTransformationFilter(), hr.NewCroatianStemmerFilter())},
	{unicode.Latin, hu.HungarianStopWords, snowball(hungarian.Stem)},
	{unicode.Latin, it.ItalianStopWords, snowball(italian.Stem)},
	{unicode.Latin, nl.DutchStopWords, snowball(dutch.Stem)},
	{unicode.Latin, no.NorwegianStopWords, snowball(norwegian.Stem)},
	{unicode.Latin, pl.PolishStopWords, func(word string) string { return polish()(word) }},
	{unicode.Latin, pt.PortugueseStopWords, snowball(portuguese.Stem)},
	{unicode.Latin, ro.RomanianStopWords, snowball(romanian.Stem)},
	{unicode.Latin, sv.SwedishStopWords, snowball(swedish.Stem)},
	{unicode.Latin, tr.TurkishStopWords, snowball(turkish.Stem)},
}

// A languageSet has a bit for each of otherLanguages.
type languageSet uint32

const allLanguages languageSet = 1<<len(otherLanguages) - 1

func (s languageSet) has(i int) bool { return s&(1<<i) != 0 }

// functionWords has the languages of each.
var functionWords = sync.OnceValue(func() map[string]languageSet {
	sets := map[string]languageSet{}
	for i, other := range otherLanguages {
		words := analysis.NewTokenMap()
		_ = words.LoadBytes(other.functionWords) // reading bytes cannot fail
		for word := range words {
			sets[strings.ToLower(word)] |= 1 << i
		}
	}
	return sets
})
