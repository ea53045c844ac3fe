package excerpt

import (
	"slices"
	"strings"
	"unicode"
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

	// ownWords mean "my", "I am" or "I have" in other languages.
	ownWords = set(`mein meine meinem meinen meiner unser unsere bin mon mes notre suis j'ai mis nuestro nuestra soy tengo
		mio mia miei sono meu minha sou tenho mijn mój moja jestem benim мой моя мои меня मेरा मेरी मेरे मुझे`)
	// ruleWords mean "never", "always" or "must".
	ruleWords = set(`nie niemals immer keine keinen muss darf jamais toujours doit nunca siempre debe sempre deve nooit altijd
		nigdy zawsze asla никогда всегда нельзя हमेशा मत`)
	// Where words are not set apart, these are looked for within them.
	ownSigns  = []string{"我的", "我是", "我有", "我对", "我對", "我叫", "我不", "我家", "私は", "私の", "僕は", "저는", "나는"}
	ruleSigns = []string{"不要", "不能", "必须", "必須", "禁止", "务必", "请勿", "ないで", "必ず", "항상", "절대"}
)

func isEnglish(word string) bool {
	word, _, _ = strings.Cut(word, "'")
	known := functionWords[word] || auxiliaries[word] || openers[word] || requesting[word] || gushing[word] || pleasantries[word]
	return known && !shared[word]
}

// ofOtherLanguage keeps all that is not English, but for plain questions and single words.
func (c clause) ofOtherLanguage() Durability {
	unspaced := slices.ContainsFunc(c.words, isUnspaced)
	if !unspaced && (c.english || c.soundsEnglish()) {
		return Passing
	}
	own, rule := c.hasAny(ownWords, ownSigns), c.hasAny(ruleWords, ruleSigns)
	asks := c.end == '?' || c.end == '？' || c.end == '؟'
	switch {
	case asks && (own || rule):
		return Possible
	case asks:
		return Passing
	case rule:
		return Rule
	case own:
		return Fact
	case len(c.words) > 1, unspaced && len(c.words[0]) > len("谢谢你"):
		return Possible
	}
	return Passing
}

// soundsEnglish matches what has only shared words to show for it, as in "I am fine".
func (c clause) soundsEnglish() bool {
	second := c.word(1)
	return idioms.at(c, 0) || c.word(0) == "i" && (auxiliaries[second] || musing[second] || wanting[second] || liking[second])
}

func (c clause) hasAny(words wordSet, signs []string) bool {
	return slices.ContainsFunc(c.words, func(word string) bool {
		within := func(sign string) bool { return strings.Contains(word, sign) }
		return words[word] || isUnspaced(word) && slices.ContainsFunc(signs, within)
	})
}

// isUnspaced says that word is of a script in which it may be a whole phrase.
func isUnspaced(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool {
		return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
	})
}
