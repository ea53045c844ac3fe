package excerpt

import (
	"slices"
	"strings"
)

// phrases finds runs of words by their first.
type phrases map[string][][]string

func phrasesOf(list string) phrases {
	out := phrases{}
	for phrase := range strings.SplitSeq(list, ",") {
		words := strings.Fields(phrase)
		out[words[0]] = append(out[words[0]], words)
	}
	return out
}

func (p phrases) at(c clause, i int) bool {
	return slices.ContainsFunc(p[c.word(i)], func(phrase []string) bool { return c.has(i, phrase) })
}

func (p phrases) in(c clause) bool {
	for i := range c.words {
		if p.at(c, i) {
			return true
		}
	}
	return false
}

var (
	// forbidding opens a prohibition or a standing order.
	forbidding = phrasesOf(`do not, never, always, avoid, refrain, stop using, only use, use only, only ever, make sure, be sure to,
		ensure, stick to, nothing with, nothing over, nothing that, absolutely no, strictly no, call me, address me, refer to me,
		answer in, reply in, respond in, answer only, reply only, respond only, only answer, only reply, only respond`)
	// idioms only look like that, or like what follows.
	idioms = phrasesOf(`do not worry, do not know, do not mind, do not care, do not mention it, do not think, do not you, do not be,
		do not give up, do not let, never mind, never been, never heard, never give up, never thought, always happy, always here, always a,
		call me a, call me an, call me back, keep it up, keep up, keep going, keep me posted, be right, take care,
		no problem, no problems, no prob, no worries, no thanks, no thank, no idea, no way, no need, no doubt, no wonder, no rush, no matter,
		no kidding, no clue, no preference, no more questions, no further, no other, no sir, no sorry,
		that must, you must be, you must have, you must feel, must be, must have been, it must have, it must feel, i must say, i must admit`)
	// binding makes a rule of a clause wherever it stands, even in a question.
	binding = phrasesOf(`from now on, going forward, at all times, under no circumstances, on no account, no later than,
		you always use, you always answer, you always reply, you not use, please never, please always, please do not, you can call me,
		you avoid, you please avoid, you please not, you refrain, could you not, can you not`)
	// obliging does so in a statement.
	obliging = phrasesOf(`must, may not, shall not, should not, should never, should always, should only, you can not use, not allowed,
		not want you to, you to always, you to never, you not to, remember to always, are not to, off limits, no more than, not exceed,
		without changing, without using, without touching, without adding, without breaking, without asking`)
	// urging is weaker: it may hold for one reply alone.
	urging = phrasesOf(`has to, needs to, need to be, should be, should stay, should have, at most, at least, every time, whenever,
		in future, in the future, instead of, make me, makes me, gives me, give me a rash`)
	// instructing opens an order about the way to work.
	instructing = set(`answer assume be keep leave prefer remember reply respond skip speak stay stop treat use without only`)
	// preserving opens one that holds until it is taken back.
	preserving = set(`keep maintain preserve retain`)
	// capping words make a limit of a figure.
	capping   = set(`budget max maximum minimum tops`)
	universal = set(`every everywhere always each replies answers responses`)
	// limits state one by themselves, whatever the grammar around them.
	limits = set(`allergic allergies allergy intolerance intolerant deadline forbidden prohibited mandatory`)
)

// ofDemand returns the durability of what the clause orders or forbids.
func (c clause) ofDemand() Durability {
	switch {
	case idioms.at(c, 0), c.lacksSubject():
		return Passing
	case binding.in(c), forbidding.at(c, 0) && len(c.words) > 1:
		return Rule
	case c.isQuestion():
		return Passing
	case obliging.in(c), c.refuses(), preserving[c.word(0)] && len(c.words) > 2, c.caps():
		return Rule
	case urging.in(c), instructing[c.word(0)] && len(c.words) > 1:
		return Told
	}
	return Passing
}

// isGeneral matches a want or an instruction for all cases: "Keep every reply short".
func (c clause) isGeneral() bool {
	wants := c.word(0) == "i" && wanting[c.word(1)] && c.word(2) != "to"
	return (wants || instructing[c.word(0)]) && slices.ContainsFunc(c.words, universal.has)
}

// lacksSubject matches "never tried it" and "always learning", which order nothing.
func (c clause) lacksSubject() bool {
	verb := c.word(1)
	gerund := strings.HasSuffix(verb, "ing") && len(verb) > len("bring")
	return habitual[c.word(0)] && (gerund || isPast(verb) && !requesting[verb])
}

// refuses matches "no nuts", and not "no that is all".
func (c clause) refuses() bool {
	if c.word(0) != "no" || len(c.words) < 2 {
		return false
	}
	next := c.word(1)
	return next == "more" || !functionWords[next] && !auxiliaries[next] && !openers[next]
}

// caps matches "400 euros max".
func (c clause) caps() bool {
	return c.hasFigure(0) && !requesting[c.word(0)] && slices.ContainsFunc(c.words, capping.has)
}

func (c clause) ofLimit() Durability {
	switch {
	case !slices.ContainsFunc(c.words, limits.has):
		return Passing
	case !c.isQuestion() && !requesting[c.word(0)]:
		return Rule
	case slices.ContainsFunc(c.words, owners.has):
		return Fact // "Is it safe with my allergy?"
	}
	return Passing
}
