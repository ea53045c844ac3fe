package extract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/language"
)

const (
	// mostFacts and mostRequests leave room for a text's amounts and identifiers.
	mostFacts, mostRequests = 2, 2
	// edgeSentences at either end of code or a log may be its sender's own words.
	edgeSentences = 3
)

// request matches a sentence that asks for something to be done.
var request = regexp.MustCompile(`(?i)\b(i|we)('d|’d| would| am| are| must)?( \w+ly| therefore| hereby| now)? ` +
	`(demand|insist|expect|request|require|want|need|ask|like|appreciate)(ing)?\b|\b(please|kindly) \w+ \w|^(could|can|will) you\b`)

func isRequest(sentence string) bool {
	return request.MatchString(sentence) || language.KindsIn(sentence)&language.Request != 0
}

// demandsIn returns the rules, the requests and the facts that a writer states, in that
// order. Of each kind, those near either end come first.
func demandsIn(all []string) []point {
	var rules, requests, facts []point
	mostlyProse := isMostlyProse(all)
	// A program, and not a person, ends its output with a tag.
	wrapped := len(all) > 0 && strings.HasPrefix(all[len(all)-1], "</")
	for _, i := range endsFirst(len(all)) {
		sentence := all[i]
		inside := min(i, len(all)-1-i) >= edgeSentences
		if !isProse(sentence) || !mostlyProse && (inside || wrapped) {
			continue
		}
		switch durability := excerpt.DurabilityOf(sentence); {
		case durability == excerpt.Rule && !isCourtesy(sentence):
			rules = append(rules, point{shortened(sentence), i, true})
		case len(requests) < mostRequests && isRequest(sentence) && !isCourtesy(sentence):
			requests = append(requests, point{fromRequest(sentence), i, true})
		case len(facts) < mostFacts && durability == excerpt.Fact && !isCourtesy(sentence):
			facts = append(facts, point{shortened(sentence), i, false})
		}
	}
	return slices.Concat(rules, requests, facts)
}

// pointBytes is a sentence that is too long to be kept whole, if a part will do.
const pointBytes = 120

func shortened(sentence string) string {
	if len(sentence) <= pointBytes {
		return sentence
	}
	return lastingPart(sentence, sentenceBytes)
}

func fromRequest(sentence string) string {
	if len(sentence) <= pointBytes {
		return sentence
	}
	if at := request.FindStringIndex(sentence); at != nil {
		sentence = sentence[at[0]:]
	}
	return clipBytes(sentence, leadBytes)
}

// endsFirst returns n-1, 0, n-2, 1 and so on.
func endsFirst(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i / 2
		if i%2 == 0 {
			order[i] = n - 1 - i/2
		}
	}
	return order
}

// isMostlyProse says that full sentences are at least twice as many as lines of code.
func isMostlyProse(all []string) bool {
	full, code := 0, 0
	for _, sentence := range all {
		if !isProse(sentence) {
			code++
		} else if trimEnd(sentence) != sentence {
			full++
		}
	}
	return full >= 2*code
}
