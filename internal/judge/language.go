package judge

import "unicode/utf8"

// A language counts the evidence that a text is in English, the one language
// that the table and the lexicon cover. English has to be shown, so a language
// that the lexicon has never heard of does not pass for it.
type language struct {
	// spelled counts all words but numbers and names. Of those, common ones are
	// in the English lexicon, known ones there or whole in the table, and alien
	// ones are another language's or have a letter that English lacks.
	spelled, common, known, alien int
}

func (l *language) count(w word, whole bool) {
	switch {
	case w.class.has(number):
		return
	case !isASCII(w.key):
		first, _ := utf8.DecodeRuneInString(w.key)
		n := 1
		if unspaced(first) {
			n = (utf8.RuneCountInString(w.key) + 1) / 2
		}
		l.alien += n
		l.spelled += n
		return
	case w.class.has(functional | weak):
		// Words as short as "a", "no" and "me" are in many languages.
		if len(w.key) > 2 || w.text == "I" || w.key == "is" || w.key == "my" || w.key == "of" || w.key == "it" {
			l.common++
		}
		l.known++
	case w.isName():
		return
	case w.class.has(foreign):
		l.alien++
	case whole:
		l.known++
	}
	l.spelled++
}

func (l *language) add(more language) {
	l.spelled += more.spelled
	l.common += more.common
	l.known += more.known
	l.alien += more.alien
}

func (l language) english() bool {
	if l.alien > 0 && 3*l.alien >= 2*l.common {
		return false
	}
	return 6*l.common >= l.spelled || 4*l.known >= 3*l.spelled
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
