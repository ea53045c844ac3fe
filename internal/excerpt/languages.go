package excerpt

import (
	"strings"
	"unicode"

	"github.com/echo/echo/internal/language"
)

var (
	// functionWords are English ones, apart from the auxiliaries.
	functionWords = set(`a about after again all an any anything are as at before by everything for from he her here him his how i if in into is it
		its me more my no not nothing of off on one or our out she some something than that the their them there these they this those to
		today tomorrow too up us very we what when where which who why with you your`)
	// shared are those that are also common in other languages.
	shared = set(`a all am an as at by do for had has have he her i in is me my no of on or so to us was we will also um ok okay oh ah hey`)
	// pleasantries are English too.
	pleasantries = set(`bye cheers goodbye haha later lol morning night perfect pleasure right sounds sure thank yep nope`)
)

func isEnglish(word string) bool {
	word, _, _ = strings.Cut(word, "'")
	known := functionWords[word] || auxiliaries[word] || openers[word] || requesting[word] || gushing[word] || pleasantries[word]
	return known && !shared[word]
}

// ofOtherLanguage keeps all that is not English, but for courtesies, plain questions and single words.
func (c clause) ofOtherLanguage() Durability {
	if !strings.ContainsFunc(c.text, isOtherScript) && (c.english || c.soundsEnglish()) {
		return Passing
	}
	kinds := language.KindsIn(c.text)
	asks := strings.ContainsRune(language.QuestionMarks, c.end)
	switch {
	case asks && kinds&(language.Own|language.Rule) != 0:
		return Possible
	case asks:
		return Passing
	case kinds&language.Rule != 0:
		return Rule
	case kinds&language.Own != 0:
		return Fact
	case kinds&language.Courtesy != 0 && language.AfterCourtesy(c.text) == "":
		return Passing
	case len(c.words) > 1, strings.ContainsFunc(c.text, language.Unsplit) && len(c.words[0]) > len("谢谢你"):
		return Possible
	}
	return Passing
}

// soundsEnglish matches what has only shared words to show for it, as in "I am fine".
func (c clause) soundsEnglish() bool {
	second := c.word(1)
	return idioms.at(c, 0) || c.word(0) == "i" && (auxiliaries[second] || musing[second] || wanting[second] || liking[second])
}

// isOtherScript is true from Cyrillic on. Greek letters are common in English formulas.
func isOtherScript(r rune) bool {
	return r >= 0x400 && unicode.IsLetter(r) && !unicode.In(r, unicode.Latin, unicode.Common)
}
