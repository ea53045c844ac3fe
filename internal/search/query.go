package search

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A long query costs no more than its first distinct words do, and a few sentences.
const maxQueryWords, maxAlikeWords, maxQuerySentences = 1024, 64, 4

// A request is what to search for. Its fields are those of core.UserSearch.
type request struct {
	text              string
	k                 int
	now               time.Time
	except            string
	dialogue, unasked bool
}

// A query is a request whose text has been read.
type query struct {
	request
	// words have distinct stems.
	words  []queryWord
	phrase phrase
	// isDated says that it names a period.
	isDated bool
	period  period
	// speaker is the role whose messages most likely have the answer, or otherRole.
	speaker role
	// isPersonalQuestion says that it asks, and in the first person.
	isPersonalQuestion bool
	// namesAuthor says that a word of it is in the name of a message's author.
	namesAuthor bool
	// specificity is that of its rarest word.
	specificity float32
	// gist is that of the whole, or nil. gists are it and those of some sentences.
	gist  *gist
	gists []*gist
}

type queryWord struct {
	word
	// term is none if the index lacks it. terms are it, and its inflections in other languages than English.
	term  int32
	terms []int32
	// isDate says that it may be part of the period's name, which a message need not repeat.
	isDate bool
	// isOwned says that the query names it as the user's.
	isOwned bool
	// A tally sets these. Its weight is scale times rarity.
	messages                int
	scale, rarity, evidence float32
	// without keeps the answer of gistsWithout.
	without []*gist
}

func (x *index) read(r request) *query {
	q := &query{request: r, phrase: phraseOf(r.text)}
	q.speaker = q.phrase.speaker()
	q.isPersonalQuestion = q.speaker == userRole && (askers[q.phrase.at(0)] || strings.Contains(r.text, "?"))
	if r.unasked && q.speaker == otherRole {
		q.speaker = userRole
	}
	q.period, q.isDated = periodOf(q.phrase, r.now)
	var subject []word
	belongings := q.phrase.belongings()
	seen, stems := map[queryTerm]bool{}, x.lexicon.queryStems(r.text, x.languages, x.clearLanguages)
	for text := range wordsOf(r.text) {
		term := x.lookUp(text)
		if seen[term] || r.unasked && smallTalk[text] {
			continue
		}
		seen[term] = true
		w := x.lexicon.weigh(text)
		isDate := q.isDated && isDateWord(text)
		q.words = append(q.words, queryWord{
			word: w, term: term.number, terms: x.termsOf(term.number, stems[text]), isDate: isDate, isOwned: slices.Contains(belongings, text),
		})
		q.specificity = max(q.specificity, w.specificity)
		isName := term.number != none && x.postings[term.number].author
		q.namesAuthor = q.namesAuthor || isName
		if len(subject) < maxGistWords && !isName && !isDate {
			subject = append(subject, w)
		}
		if len(q.words) == maxQueryWords {
			break
		}
	}
	q.gist = x.lexicon.gistOf(subject)
	if q.gist != nil {
		q.gists = append(x.lexicon.gistsOfSentences(r.text), q.gist)
	}
	return q
}

// A queryTerm is a term's number, or else none and a stem that the index lacks.
type queryTerm struct {
	number int32
	root   string
}

func (x *index) lookUp(text string) queryTerm {
	if term, known := x.forms[text]; known {
		return queryTerm{number: term}
	}
	root := stem(text)
	if term, known := x.terms[root]; known {
		return queryTerm{number: term}
	}
	return queryTerm{none, root}
}

// gistsOfSentences returns those of a text's last sentence and of the longest others, if it has several.
func (l lexicon) gistsOfSentences(text string) (found []*gist) {
	sentences := slices.DeleteFunc(slices.Collect(sentencesOf(ends(text))), func(s string) bool { return len(s) <= 1 })
	if len(sentences) < 2 {
		return nil
	}
	slices.Reverse(sentences)
	slices.SortStableFunc(sentences[1:], func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, sentence := range sentences[:min(len(sentences), maxQuerySentences)] {
		if g := l.gistOf(l.weighAll(slices.Collect(wordsOf(sentence)))); g != nil {
			found = append(found, g)
		}
	}
	return found
}
