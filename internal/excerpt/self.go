package excerpt

import (
	"slices"
	"strings"
	"unicode"
)

// subjectWords is the most that stand between "my" and its verb.
const subjectWords = 5

var (
	owners  = set(`my our`)
	adverbs = set(`absolutely actually all also already both currently definitely even honestly just now quite really
		recently still very`)
	habitual = set(`always never only usually normally`)
	// supposing words make what follows a matter of asking: "tell me if I have mail".
	supposing = set(`if whether how what when where which why who until unless`)
	// requesting verbs open a one-off request.
	requesting = set(`add book calculate cancel change check convert define describe explain find get give help list look make
		open order play put read remind search send set show start tell translate turn write`)
	// musing verbs say nothing of the speaker: "I think", "I can't wait".
	musing = set(`agree apologise apologize appreciate ask believe bet care check feel find forget forgot get guess hear help hope
		imagine know learn mean meant mind remember said say see suppose tell thank think thought understand wait wish wonder`)
	wanting = set(`want wanted wanna need needed require like`)
	liking  = set(`love loved like liked enjoy enjoyed`)
	// seeking follows "I am" in a request.
	seeking = set(`asking calling checking feeling getting going gonna hoping interested looking planning searching seeking thinking trying writing`)
	// moods follow "I am" in small talk.
	moods = set(`afraid alright back bored confused curious doing done fine finished happy here hungry kidding ok okay ready
		set sorry sure tired well wondering`)
	// whereabouts follow "I am" in what is true for an hour.
	whereabouts    = set(`about at busy near off out there`)
	irregularPasts = set(`became been began bought broke came chose did done felt found gave gone got had heard kept left lost
		made met paid put ran read sat saw seen sent spent taken told took was went were won wrote`)
	// closers follow "I have" and "I need" where nothing is told.
	closers = phrasesOf(`a question, another question, a quick question, one more question, no idea, no clue, no preference, no more questions,
		help, some help, your help, everything, all, nothing, anything, a preference`)
	// vague words before "here" name nobody.
	vague = set(`same nothing right still not come click stop wait over`)
	dates = set(`january february march april june july august september october november december
		monday tuesday wednesday thursday friday saturday sunday`)
)

// ofSelf returns the durability of what the clause says of the user or theirs.
func (c clause) ofSelf() Durability {
	most := c.ofOthers()
	for i, word := range c.words {
		inverted := auxiliaries[c.word(i-1)] && c.isQuestion() || c.word(i-1) == "not"
		if inverted || i > 0 && slices.ContainsFunc(c.words[max(i-3, 0):i], supposing.has) {
			continue
		}
		switch {
		case word == "i" || word == "we":
			most = max(most, c.ofSpeaker(i+1))
		case owners[word]:
			most = max(most, c.ofOwned(i))
		}
	}
	return most
}

// ofOthers judges a statement that may be about the user's people or plans, though it does not say so.
func (c clause) ofOthers() Durability {
	first := c.word(0)
	switch {
	case c.end == '?':
		return Passing
	case first == "he" || first == "she" || first == "his" || first == "her":
		return min(c.ofSpeaker(1), Told)
	case first == "as" && (c.word(1) == "a" || c.word(1) == "an"), first == "name" && c.word(1) == "is":
		return Told
	case c.isQuestion() || requesting[first]:
		return Passing
	case len(c.words) == 2 && c.word(1) == "here" && !functionWords[first] && !vague[first]:
		return Fact // "Vegan here"
	case first == "the" && slices.Contains(c.words, "is") && c.hasFigure(0):
		return Told
	case c.hasFigure(0), slices.Contains(c.words, "us"), slices.Contains(c.words, "mine"):
		return Possible
	}
	return Passing
}

// ofSpeaker judges what follows "I" or "we", from i on.
func (c clause) ofSpeaker(i int) Durability {
	i = c.skipAdverbs(i)
	verb, next := c.word(i), c.skipAdverbs(i+1)
	switch {
	case verb == "get" && c.word(next) != "" && !functionWords[c.word(next)]:
		return Fact
	case verb == "" || musing[verb]:
		return Passing
	case habitual[verb]:
		return c.ofHabit(next)
	case verb == "am" || verb == "are" || verb == "is":
		return c.ofState(next)
	case verb == "have" || verb == "has":
		return c.ofHaving(next)
	case (verb == "do" || verb == "does" || verb == "can") && c.word(next) == "not":
		return c.ofInability(c.skipAdverbs(next + 1))
	case verb == "would" && (c.word(next) == "rather" || c.word(next) == "prefer"):
		return Told
	case verb == "would":
		return c.ofWant(next + 1)
	case verb == "do":
		return c.ofSpeaker(next)
	case liking[verb]:
		return c.unlessPointing(next, Told)
	case wanting[verb]:
		return c.ofWant(next)
	case verb == "was" && (c.word(next) == "born" || isPast(c.word(next)) && c.word(next+1) == "with"):
		return Fact
	case auxiliaries[verb] && (musing[c.word(next)] || moods[c.word(next)]):
		return Passing
	case auxiliaries[verb] || isPast(verb):
		return c.unlessPointing(next, Told)
	}
	return c.unlessPointing(next, Fact)
}

// ofHabit judges the verb after "I always" or "I never".
func (c clause) ofHabit(i int) Durability {
	verb := c.word(i)
	switch {
	case verb == "" || musing[verb] || closers.at(c, i+1):
		return Passing
	case verb == "need" || isPast(verb):
		return Possible
	}
	return c.unlessPointing(i+1, Fact)
}

// ofInability judges the verb after "I cannot" or "I do not". What one does not do binds
// others as a prohibition would.
func (c clause) ofInability(i int) Durability {
	d, verb := c.ofHabit(i), c.word(i)
	if d == Fact && verb != "have" && !wanting[verb] {
		return Rule
	}
	return d
}

// ofState judges what follows "I am".
func (c clause) ofState(i int) Durability {
	if c.word(i) == "not" {
		i = c.skipAdverbs(i + 1)
	}
	word := c.word(i)
	switch {
	case word == "afraid" && c.word(i+1) == "of":
		return Fact
	case word == "" || moods[word]:
		return Passing
	case seeking[word]:
		return c.ofWant(i + 1)
	case whereabouts[word], strings.HasSuffix(word, "ing") && !c.hasFigure(i):
		return Told
	}
	return Fact
}

// ofHaving judges what follows "I have".
func (c clause) ofHaving(i int) Durability {
	if c.word(i) == "got" {
		i++
	}
	word := c.word(i)
	switch {
	case word == "" || closers.at(c, i):
		return Passing
	case word == "to" || word == "not" || habitual[word] || isPast(word):
		return Told
	}
	return c.unlessPointing(i, Fact)
}

// ofWant judges what follows "I want". To want to know something is to ask it.
func (c clause) ofWant(i int) Durability {
	if c.word(i) == "you" {
		i++
	}
	if c.word(i) == "to" {
		i++
	}
	if c.word(i) == "" || musing[c.word(i)] || closers.at(c, i) {
		return Passing
	}
	return Possible
}

// ofOwned judges the phrase that starts with "my" at i. It tells most as a verb's subject.
func (c clause) ofOwned(i int) Durability {
	if c.isQuestion() && c.word(i-1) != "that" && c.word(i-1) != "know" {
		return Passing
	}
	for j := i + 2; j <= i+1+subjectWords && j < len(c.words); j++ {
		word := c.words[j]
		switch {
		case isPast(word) || word == "will":
			return Told
		case (word == "can" || word == "does") && c.word(j+1) == "not":
			return max(c.ofInability(j+2), Told)
		case auxiliaries[word] && j+1 < len(c.words):
			return Fact
		}
		endsPhrase := i > 0 && functionWords[word] && word != "who"
		if endsPhrase {
			break
		}
	}
	switch {
	case i == 0 && len(c.words) > 2:
		return Fact // its verb is no auxiliary: "My son uses a wheelchair"
	case requesting[c.word(0)] || i == 0 && c.end != ':' && c.end != ',':
		return Passing
	}
	return Possible
}

// unlessPointing returns d, or less where the verb's object at i is only "it" or "that".
func (c clause) unlessPointing(i int, d Durability) Durability {
	word := c.word(i)
	if pointing[word] || word == "you" || word == "your" || word == "how" {
		return lower(d)
	}
	return d
}

func (c clause) skipAdverbs(i int) int {
	for adverbs[c.word(i)] {
		i++
	}
	return i
}

// hasFigure says whether a number or a date stands at i or later.
func (c clause) hasFigure(i int) bool {
	return slices.ContainsFunc(c.words[i:], func(word string) bool { return dates[word] || strings.ContainsFunc(word, unicode.IsDigit) })
}

func isPast(verb string) bool {
	return irregularPasts[verb] || len(verb) > 3 && strings.HasSuffix(verb, "ed") && !strings.HasSuffix(verb, "eed")
}
