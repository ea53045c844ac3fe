package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wideStops end a sentence though no space follows.
const wideStops = "。！？"

// maxPhraseBytes is how much of a text is read for its grammar.
const maxPhraseBytes = 4096

var (
	firstPerson = setOf("i i'm i've i'd i'll im my mine myself we we're we've our")
	askers      = setOf("what whats where when who which how")
	// saidForms are the irregular pasts of what an assistant does.
	saidForms = setOf("told said gave wrote made sent found came taught drew put brought spoke were had")
	// smallTalk is what people say whatever the subject, beyond the stop words.
	smallTalk = setOf(`good great nice cool awesome amazing perfect excellent wonderful lovely fine alright sure right
		yeah yep yup nope nah hmm huh oh ah wow oops lol haha hahaha thx ty pls sorry welcome cheers bye goodbye
		morning afternoon evening night goodnight later sounds appreciate appreciated helpful interesting glad
		really actually maybe anyway anything something everything nothing lot much bit well going got get let
		know think tell say mention mentioned remind remember want wants need like help try continue go see make makes sense
		wondering ideas idea tips advice suggest suggestions recommend recommendations`)
)

// A phrase is all the words of a text, in lower case. Its grammar is taken for English.
type phrase []string

func phraseOf(text string) phrase {
	text = strings.ToLower(ends(text))
	p := strings.FieldsFunc(strings.ReplaceAll(text, "’", "'"), func(r rune) bool { return r != '\'' && separator(r) })
	for i, word := range p {
		p[i] = strings.Trim(strings.TrimSuffix(word, "'s"), "'")
	}
	return p
}

// ends leaves out the middle of a long text. What someone asks is at either end of what they paste.
func ends(text string) string {
	if len(text) <= maxPhraseBytes {
		return text
	}
	return text[:maxPhraseBytes/2] + "\n" + text[len(text)-maxPhraseBytes/2:]
}

// at returns "" beyond either end.
func (p phrase) at(i int) string {
	if i < 0 || i >= len(p) {
		return ""
	}
	return p[i]
}

// skipBack returns i, or the place before if that word is at i.
func (p phrase) skipBack(i int, word string) int {
	if p.at(i) == word {
		return i - 1
	}
	return i
}

func (p phrase) hasAny(set map[string]bool) bool {
	return slices.ContainsFunc(p, func(word string) bool { return set[word] })
}

// plainQualities stand before all sorts of things: "my new car".
var plainQualities = setOf("new old own first last next current usual other little best favorite favourite")

// belongings returns the words that follow "my" and "our".
func (p phrase) belongings() (words []string) {
	for i, word := range p {
		if word != "my" && word != "our" {
			continue
		}
		at := i + 1
		for plainQualities[p.at(at)] {
			at++
		}
		words = append(words, p.at(at))
	}
	return words
}

// speaker returns whose words a query asks for: the assistant's after "you told me"
// or "our last chat", the user's in the first person, and else nobody's.
func (p phrase) speaker() role {
	speaker := otherRole
	// Who said it is told by what follows: "remind me what I ate", "remind me of that film".
	if p[max(slices.Index(p, "remind"), 0):].hasAny(firstPerson) {
		speaker = userRole
	}
	for i, word := range p {
		next := p.at(i + 1)
		isPast := saidForms[next] || strings.HasSuffix(next, "ed") && !strings.HasSuffix(next, "eed")
		isTalk := next == "chat" || next == "conversation" || next == "discussion"
		switch {
		case word == "i" && (next == "told" || next == "said" || next == "mentioned"):
			return userRole
		case (word == "you" || word == "you've") && (isPast || p.at(i-1) == "did"),
			word == "we" && (next == "discussed" || next == "talked"),
			isTalk && (word == "our" || p.at(i-1) == "our"):
			speaker = assistantRole
		}
	}
	return speaker
}

var (
	// correctingOpeners start a sentence that takes something back.
	correctingOpeners = setOf("actually correction update wait sorry oops")
	// changeWords tell of a change, in the first person.
	changeWords = setOf("anymore now nowadays moved relocated changed switched quit stopped sold left cancelled canceled replaced meant")
	changePairs = map[[2]string]bool{
		{"no", "longer"}: true, {"any", "more"}: true, {"after", "all"}: true, {"turns", "out"}: true, {"turned", "out"}: true,
		{"was", "wrong"}: true, {"gave", "up"}: true, {"these", "days"}: true, {"i'm", "not"}: true, {"am", "not"}: true,
	}
)

// corrects says whether a sentence is put as a change or a retraction.
func (p phrase) corrects() bool {
	if correctingOpeners[p.at(0)] {
		return true
	}
	for i, word := range p {
		changes := changeWords[word] || changePairs[[2]string{word, p.at(i + 1)}]
		// "for now", "for two years now", "now that", "I'm not sure"
		isSpan := p.at(i-1) == "for" || p.at(i-1) == "while" || unitOf(p.at(i-1)) != 0
		isFiller := word == "now" && (isSpan || p.at(i+1) == "that") || p.at(i+2) == "sure"
		if changes && !isFiller {
			return p.hasAny(firstPerson)
		}
	}
	return false
}

// sentencesOf yields a text's lines and sentences, each with its closing mark.
func sentencesOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for at, r := range text {
			if !strings.ContainsRune(".!?\n"+wideStops, r) {
				continue
			}
			end := at + utf8.RuneLen(r)
			if next, _ := utf8.DecodeRuneInString(text[end:]); r == '.' && !unicode.IsSpace(next) {
				continue
			}
			if !yield(strings.TrimSpace(text[start:end])) {
				return
			}
			start = end
		}
		if start < len(text) {
			yield(strings.TrimSpace(text[start:]))
		}
	}
}

// clauseMarks puts a line's end wherever a clause ends within a sentence.
var clauseMarks = strings.NewReplacer(", ", ",\n", "; ", "\n", ": ", "\n", " - ", "\n", "—", "\n", "(", "\n", ")", "\n",
	" and I", "\nI", " and i ", "\ni ", " and my ", "\nmy ", " and we", "\nwe", " but ", "\n", " because ", "\n", " since ", "\n", " so ", "\n", " that I", "\nI")

func clausesOf(sentence string) iter.Seq[string] { return strings.Lines(clauseMarks.Replace(sentence)) }
