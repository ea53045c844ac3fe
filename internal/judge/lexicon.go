package judge

import (
	_ "embed"
	"strings"
)

// A class is a set of kinds of word. lexicon.txt lists their members.
type class uint32

const (
	plain class = 1 << iota
	self
	own
	we
	you
	pointer
	other
	definite
	indefinite
	wh
	auxiliary
	link
	reply
	thanks
	farewell
	greeting
	wish
	aside
	timeWord
	number
	light
	order
	plea
	courtesy
	foreign
	filler
	// subject is no class of the lexicon, but that of a gloss that names something.
	subject

	// functional words say nothing of a subject, and weak ones little.
	functional = timeWord - 1
	weak       = timeWord | number | light
	// form has the classes that say how a message is put.
	form = functional | weak | order | plea
)

var classNames = map[string]class{
	"plain": plain, "self": self, "own": own, "we": we, "you": you, "pointer": pointer, "other": other,
	"definite": definite, "indefinite": indefinite, "wh": wh, "auxiliary": auxiliary, "link": link,
	"reply": reply, "thanks": thanks, "farewell": farewell, "greeting": greeting, "wish": wish, "aside": aside,
	"time": timeWord, "number": number, "light": light, "order": order, "plea": plea, "courtesy": courtesy, "foreign": foreign, "filler": filler,
}

//go:embed lexicon.txt
var lexiconText string

var lexicon = func() map[string]class {
	classes := map[string]class{}
	for line := range strings.Lines(lexiconText) {
		name, members, _ := strings.Cut(line, " ")
		if c, ok := classNames[name]; ok {
			for member := range strings.FieldsSeq(members) {
				classes[member] |= c
			}
		}
	}
	return classes
}()

func (c class) has(some class) bool { return c&some != 0 }
