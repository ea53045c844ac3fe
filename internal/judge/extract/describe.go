package extract

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/language"
	"github.com/echo/echo/internal/tokenizer"
)

const (
	// headBytes of a text give its lead.
	headBytes = 4096
	// endBytes at either end give its demands and amounts. Errors and identifiers come from all of it.
	endBytes = 16 << 10
	// leadTerms make a sentence more than a pleasantry.
	leadTerms = 3
	// leadSentences are searched for a lead in prose.
	leadSentences = 6
)

// Describe returns a description of text in at most limit tokens, on one line and with
// no final stop. Of JSON it keeps whole pairs. Of other text it keeps what it is, and
// then the errors, demands, amounts and identifiers that fit.
func (*Summariser) Describe(text string, limit int) string {
	if limit <= 0 {
		return ""
	}
	if described := describeJSON(pairsOf(text), limit); described != "" {
		return described
	}
	return describeText(text, limit)
}

// Complete adds to another's description of text what Describe would not have left out.
func Complete(description, text string, limit int) string {
	var o outline
	if pairs := pairsOf(text); pairs != nil {
		o = outlineOfJSON(pairs)
	} else {
		o = outlineOf(text)
	}
	o.lead = description
	o.points = slices.DeleteFunc(o.points, func(p point) bool { return covers(description, p.text) })
	return o.fit(limit)
}

// covers says that a description has all the numbers of a point, and most of its words.
func covers(description, point string) bool {
	have, want := weigh(description).terms, weigh(point).terms
	missing := 0.0
	for _, t := range want {
		if !slices.ContainsFunc(have, func(other term) bool { return other.hash == t.hash }) {
			missing++
			if t.variable {
				return false
			}
		}
	}
	return missing <= float64(len(want))/3
}

func describeText(text string, limit int) string {
	o := outlineOf(text)
	o.lead = cmp.Or(trimEnd(o.lead), "Message")
	return o.fit(limit)
}

func outlineOf(text string) outline {
	text = unescaped(strings.TrimSpace(text))
	ends := withoutCode(endsOf(text))
	all := pastCourtesies(sentences(ends))
	return outline{
		lead:   leadOf(tokenizer.ClipBytes(text, headBytes)),
		points: slices.Concat(errorsIn(text), demandsIn(all), amountsIn(ends, len(all))),
		ids:    identifiersIn(text),
	}
}

var unescaper = strings.NewReplacer(`\\\\n`, "\n", `\\n`, "\n", `\n`, "\n", `\\"`, `"`, `\"`, `"`, `\'`, `'`)

// unescaped gives back its lines to a text that was printed as a quoted string.
func unescaped(text string) string {
	if strings.Contains(text, "\n") || strings.Count(text, `\n`) < 2 {
		return text
	}
	return unescaper.Replace(text)
}

func endsOf(text string) string {
	if len(text) <= 2*endBytes {
		return text
	}
	_, end, _ := strings.Cut(text[len(text)-endBytes:], " ")
	return clipBytes(text, endBytes) + "\n" + end
}

var (
	declaration = regexp.MustCompile(`(?m)^\s*(?:\d+[→\t:]\s*)?(?:(?:export|pub|public|async|default) )*` +
		`(?:func(?: \([^)\n]*\))?|def|class|function|fn|type|struct|interface|CREATE TABLE) (\w+)\s*(?:[({:<\[=]|struct|interface|extends)`)
	// courtesy matches a sentence that opens or closes a letter or a reply.
	courtesy = regexp.MustCompile(`(?i)^(dear|to whom|greetings|good (morning|afternoon|evening|day)|(i |we )?(hope|trust) (this|that this|you|all)|` +
		`(many )?thanks? (you )?(\w+ much )?(for|in advance)|(kind|best|warm) regards|yours)\b|` +
		`(?i)\b(let (me|us) know|you('d|’d| would) like|^if so|feel free|hesitate|look forward)\b`)
)

// leadOf says what a text is, from its head.
func leadOf(head string) string {
	var names []string
	for _, match := range declaration.FindAllStringSubmatch(head, 5) {
		if !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	prose := withoutCode(head)
	lead := firstTelling(sentences(prose))
	switch {
	case names == nil && lead == "" && prose != head:
		return "Code: " + firstTelling(sentences(head))
	case names == nil:
		return lead
	case lead == "" || prose == head && !opensWithProse(head):
		return "Code defining " + strings.Join(names, ", ")
	}
	return trimEnd(lead) + "; code defining " + strings.Join(names, ", ")
}

func opensWithProse(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return strings.ContainsAny(first, ".:") && len(strings.Fields(first)) > leadTerms+1 && isProse(first)
}

// firstTelling returns the first sentence that says something, in prose if that
// comes soon. One that only announces what follows comes with the next.
func firstTelling(all []string) string {
	if business := pastCourtesies(all); len(business) > 0 {
		all = business
	}
	tells := func(s string) bool { return len(weigh(s).terms) >= leadTerms && !isCourtesy(s) }
	at := slices.IndexFunc(all[:min(len(all), leadSentences)], func(s string) bool { return tells(s) && isProse(s) })
	if at < 0 {
		at = max(slices.IndexFunc(all, tells), 0)
	}
	switch {
	case len(all) == 0:
		return ""
	case strings.HasSuffix(all[at], ":") && len(all[at]) <= shortBytes/2 && at+1 < len(all):
		return all[at] + " " + all[at+1]
	}
	return all[at]
}

// pastCourtesies takes other languages' greetings and thanks off the starts of sentences, and
// leaves out those that are nothing else.
func pastCourtesies(all []string) []string {
	rests := make([]string, 0, len(all))
	for _, sentence := range all {
		if rest := language.AfterCourtesy(sentence); rest != "" {
			rests = append(rests, rest)
		}
	}
	return rests
}

// isCourtesy spares a sentence that goes on to its business.
func isCourtesy(sentence string) bool {
	const longest = 160
	return len(sentence) <= longest && courtesy.MatchString(sentence) && !amount.MatchString(sentence)
}
