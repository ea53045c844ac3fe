package extract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	speakerBytes  = 40
	sentenceBytes = 240
	// lineBytes of a message are read for what informs; all of it for what lasts.
	lineBytes = 2000
	// These keep one long message from pushing all else out.
	informingOfLine, lastingOfLine = 3, 24
)

// quotesOf returns the entries that a message adds to a summary, in their order.
func quotesOf(line core.Line) []string {
	var lasting []string
	if cmp.Or(line.Role, events.RoleUser) == events.RoleUser {
		lasting = lastingSentences(line.Text)
	}
	head := pastCourtesies(sentences(tokenizer.ClipBytes(line.Text, lineBytes)))
	chosen := append(informing(head, lasting), lasting...)
	placeOf := func(sentence string) uint { return uint(slices.Index(head, sentence)) } // those beyond it come last
	slices.SortStableFunc(chosen, func(a, b string) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	quotes := make([]string, len(chosen))
	for i, sentence := range chosen {
		quotes[i] = speakerOf(line) + ": " + abridge(sentence)
	}
	return quotes
}

type candidate struct {
	text  string
	score float64
}

// best returns the texts of the highest scores, in their order. Of equals the later wins.
func best(candidates []candidate, most int) []string {
	var chosen []candidate
	for _, c := range candidates {
		if slices.ContainsFunc(chosen, func(other candidate) bool { return other.text == c.text }) {
			continue
		}
		chosen = append(chosen, c)
		if len(chosen) > most {
			at := slices.Index(chosen, slices.MinFunc(chosen, func(a, b candidate) int { return cmp.Compare(a.score, b.score) }))
			chosen = slices.Delete(chosen, at, at+1)
		}
	}
	texts := make([]string, len(chosen))
	for i, c := range chosen {
		texts[i] = c.text
	}
	return texts
}

// informing returns the densest of the sentences that are not taken.
func informing(all, taken []string) []string {
	var candidates []candidate
	for _, sentence := range all {
		density := weigh(abridge(sentence)).density()
		if density > 0 && !slices.Contains(taken, sentence) {
			candidates = append(candidates, candidate{sentence, density})
		}
	}
	return best(candidates, informingOfLine)
}

// lastingSentences returns the facts and rules of a user's text, and a few of its events.
// Of too many it prefers those near either end, since a pasted document stands between
// its sender's own words.
func lastingSentences(text string) []string {
	all := pastCourtesies(sentences(withoutCode(text)))
	var lasting, told []candidate
	for i, sentence := range all {
		c := candidate{sentence, -float64(min(i, len(all)-1-i))}
		switch durability := excerpt.DurabilityOf(sentence); {
		case durability < excerpt.Told || !isProse(sentence):
		case durability == excerpt.Told:
			told = append(told, c)
		default:
			lasting = append(lasting, c)
		}
	}
	return append(best(lasting, lastingOfLine), best(told, informingOfLine)...)
}

// abridge cuts a long sentence to its lasting part, or else to its start and its identifiers.
func abridge(sentence string) string {
	if len(sentence) <= sentenceBytes {
		return sentence
	}
	if excerpt.DurabilityOf(sentence) >= excerpt.Fact {
		return lastingPart(sentence, sentenceBytes)
	}
	short := outline{lead: clipBytes(sentence, sentenceBytes*2/3), ids: identifiersIn(sentence)}.fit(sentenceBytes / 4)
	return clipBytes(short, sentenceBytes) + "…"
}

// lastingPart returns about size bytes of a sentence, from its most durable clause on.
func lastingPart(sentence string, size int) string {
	part := excerpt.MostDurable(sentence)
	if len(part) > size {
		return clipBytes(part, size) + "…"
	}
	return part
}

// speakerOf names the role too wherever the author could be mistaken for one.
func speakerOf(line core.Line) string {
	role := cmp.Or(line.Role, events.RoleUser)
	author := tokenizer.ClipBytes(oneLine(strings.ReplaceAll(line.Author, ":", " ")), speakerBytes)
	lower := strings.ToLower(author)
	switch {
	case author == "" || lower == role:
		return role
	case role != events.RoleUser || strings.Contains(lower, events.RoleSystem) || strings.Contains(lower, events.RoleAssistant):
		return author + " (" + role + ")"
	}
	return author
}

// roleOf undoes speakerOf.
func roleOf(speaker string) string {
	for _, role := range []string{events.RoleAssistant, events.RoleTool, events.RoleSystem} {
		if speaker == role || strings.HasSuffix(speaker, " ("+role+")") {
			return role
		}
	}
	return events.RoleUser
}
