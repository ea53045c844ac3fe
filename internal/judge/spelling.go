package judge

import "unicode/utf8"

// A spelling counts the evidence that a text is in English, the one language
// that the English table and the lexicon cover. English has to be shown, so a language
// that the lexicon has never heard of does not pass for it.
type spelling struct {
	// spelled counts all words but numbers and names. Of those, common ones are
	// in the English lexicon, known ones there or whole in the table, and alien
	// ones are another language's or have a letter that English lacks.
	spelled, common, known, alien int
}

func (l *spelling) count(w word, whole bool) {
	switch {
	case w.class.has(number):
		return
	case !isASCII(w.key):
		n := 1
		if w.isUnspaced() {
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

func (l *spelling) add(more spelling) {
	l.spelled += more.spelled
	l.common += more.common
	l.known += more.known
	l.alien += more.alien
}

func (l spelling) english() bool {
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

// isForeign says that line i and its context are both plainly in another language
// than English. Code and names are not English either, but have no alien words.
func (s *scene) isForeign(i int, context *group) bool {
	const leastAlien = 3
	talk, line := context.spelling, s.lines[i].spelling
	return !talk.english() && !line.english() && talk.alien+line.alien >= leastAlien
}
