package judge

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A phrase is a run of words that tell of a subject, such as "car insurance".
type phrase struct {
	words []word
	order int
	score float32
}

// findPhrases lists the words' phrases, scored by how likely each is to be a noun.
func findPhrases(words []word) []phrase {
	var phrases []phrase
	for start := 0; start < len(words); start++ {
		if !isTelling(words, start) {
			continue
		}
		end := start + 1
		for end < len(words) && words[end].joined && isTelling(words, end) {
			end++
		}
		phrases = append(phrases, phrase{words: words[start:nounEnd(words, start, end)], score: nounLikelihood(words, start)})
		start = end - 1
	}
	return phrases
}

func isTelling(words []word, i int) bool {
	w := words[i]
	if w.class.has(functional|foreign|timeWord|number) || len(w.key) == 1 || isAddressed(words, i) {
		return false
	}
	if w.isName() {
		return true
	}
	afterArticle := w.joined && words[i-1].class.has(definite|indefinite|own)
	verbal := strings.HasSuffix(w.key, "ed") && !strings.HasSuffix(w.key, "eed") || strings.HasSuffix(w.key, "ly")
	return !w.class.has(light) && (afterArticle || !w.class.has(filler) && (!verbal || len(w.key) < 5))
}

// isAddressed is true for the name in "Hi, Sam!".
func isAddressed(words []word, i int) bool {
	return i > 0 && words[i].isName() && words[i-1].class.has(greeting|thanks) && (i+1 == len(words) || !words[i+1].joined)
}

// nounEnd cuts the verb off a sentence's subject, as in "The tent sleeps two".
func nounEnd(words []word, start, end int) int {
	if start == 0 || !words[start-1].opens || !words[start-1].class.has(definite|indefinite|own) {
		return end
	}
	if end < len(words) && words[end].class.has(auxiliary) {
		return end
	}
	for i := start + 1; i < end; i++ {
		if key := words[i].key; strings.HasSuffix(key, "s") && !strings.HasSuffix(key, "ss") && !words[i].isName() {
			return i
		}
	}
	return end
}

func nounLikelihood(words []word, i int) float32 {
	if !words[i].joined {
		return 0.85
	}
	switch previous := words[i-1]; {
	case previous.class.has(definite|indefinite|own) || previous.key == "about":
		return 1
	case words[i].isName():
		return 0.8
	case previous.class.has(self|we|you|auxiliary) || previous.key == "to":
		return 0.55
	}
	return 0.8
}

func (p phrase) String() string {
	texts := make([]string, len(p.words))
	for i, w := range p.words {
		texts[i] = w.text
		// A capital that only starts a sentence is dropped.
		_, size := utf8.DecodeRuneInString(w.text)
		if w.opens && !strings.ContainsFunc(w.text[size:], unicode.IsUpper) && (i+1 == len(p.words) || !p.words[i+1].isName()) {
			texts[i] = strings.ToLower(w.text)
		}
	}
	runes := []rune(strings.Join(texts, " "))
	return strings.TrimSpace(string(runes[:min(len(runes), phraseRunes)]))
}
