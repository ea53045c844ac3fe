package compact

import (
	"iter"
	"strings"
)

const (
	// focusSteps is how long a name stays in focus.
	focusSteps = 15
	// longestBlock is in pieces.
	longestBlock = 80
)

// A focus has the names that a user or a call has had lately. What they stand for is likely to
// be needed next: the function that is called, the flight that was picked. The model's prose
// does not count, since it names all that it has looked at.
type focus map[string]bool

func (f focus) add(e *entry) {
	k := kindOf(e.Original)
	if k == returned || e.age >= focusSteps {
		return
	}
	naming := texts(e.Original, nil)
	if k == said {
		naming = naming[1:]
	}
	for _, text := range naming {
		for part := range nameParts(text) {
			f[part] = true
		}
	}
}

// nameParts yields a text's names, cut at their dots: "store.getUser" calls what is declared as "getUser".
func nameParts(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, name := range names(text) {
			for part := range strings.SplitSeq(name, ".") {
				if isName(part) && !yield(part) {
					return
				}
			}
		}
	}
}

// blocks marks the pieces of a result that a name in focus stands for. A block starts at a
// declaration or a record, and a name stands for it if it is in no other block's first piece.
func (f focus) blocks(pieces []piece) []bool {
	var starts []int
	counts := map[string]int{}
	for i, p := range pieces {
		if isHeading(pieces, i, returned) || isRecord(p) {
			starts = append(starts, i)
			for part := range nameParts(p.gist) {
				counts[part]++
			}
		}
	}
	marks, end := make([]bool, len(pieces)), len(pieces)
	for n := len(starts) - 1; n >= 0; n-- {
		start, isNamed := starts[n], false
		for part := range nameParts(pieces[start].gist) {
			isNamed = isNamed || f[part] && counts[part] == 1
		}
		end = min(end, start+longestBlock)
		// The comment above a declaration belongs to it.
		for start > 0 && isComment(pieces[start-1].gist) && (n == 0 || start-1 > starts[n-1]) {
			start--
		}
		for i := start; i < end; i++ {
			marks[i] = isNamed
		}
		end = start
	}
	return marks
}
