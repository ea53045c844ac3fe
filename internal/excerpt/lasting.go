package excerpt

import "slices"

// Durability says how long a user's words matter. It is judged by their grammar.
type Durability int

// From the most fleeting to the most durable.
const (
	// Passing is a question, thanks, small talk or a one-off request.
	Passing Durability = iota
	// Possible is a want, as in "I need a cab", or a statement that cannot be read.
	Possible
	// Told is an event, a plan or a liking: "I went to Kiel".
	Told
	// Fact is how things are with the user or theirs: "My son is deaf".
	Fact
	// Rule is a standing demand, a prohibition or a limit: "Never use tabs".
	Rule
)

// Lasting says whether a user's text has something that must outlast its turn: what they
// say of themselves, or what they demand. In doubt it says so.
func Lasting(text string) bool {
	for c := range clauses(text) {
		if c.durability() > Passing {
			return true
		}
	}
	return false
}

// DurabilityOf returns that of the most durable clause of a user's text.
func DurabilityOf(text string) Durability {
	most := Passing
	for c := range clauses(text) {
		most = max(most, c.durability())
	}
	return most
}

// MostDurable returns a sentence from the start of its most durable clause.
func MostDurable(sentence string) string {
	start, most := 0, Passing
	for c := range clauses(sentence) {
		if d := c.durability(); d > most {
			start, most = c.start, d
		}
	}
	return sentence[start:]
}

func (c clause) durability() Durability {
	d := max(c.ofDemand(), c.ofSelf())
	if d < Fact && c.isGeneral() {
		d = Rule
	}
	if c.isChatty() {
		// "My day was so great" has the grammar of a fact, and none of its worth.
		d = lower(d)
	}
	return max(d, c.ofLimit(), c.ofOtherLanguage())
}

var (
	// gushing words tell of a mood.
	gushing = set(`amazing awesome beautiful blessed cool excited fantastic fun glad good gorgeous grateful great
		incredible lovely lucky nice proud stoked such super thankful thrilled totally wonderful wow`)
	// pointing words lean on what was said just before, and mean little later.
	pointing = set(`it that this these those them there`)
)

func (c clause) isChatty() bool { return slices.ContainsFunc(c.words, gushing.has) }

func lower(d Durability) Durability {
	if d >= Fact {
		return Possible
	}
	return Passing
}
