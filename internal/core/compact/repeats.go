package compact

import "iter"

// shortestRepeat is in bytes. A shorter passage may be alike by chance, as the fields of
// two records are, and leaving it out would save little.
const shortestRepeat = 160

// A link is the gists of two pieces that follow each other, blank lines aside.
type link [2]string

// links yields each link with the indexes of its pieces.
func links(pieces []piece) iter.Seq2[link, [2]int] {
	return func(yield func(link, [2]int) bool) {
		last := -1
		for i, p := range pieces {
			if p.gist == "" {
				continue
			}
			if last >= 0 && !yield(link{pieces[last].gist, p.gist}, [2]int{last, i}) {
				return
			}
			last = i
		}
	}
}

// passages has, for each link that the context shows, the newest message that shows it.
type passages map[link]int

func (s passages) add(texts []string, n int) {
	for _, text := range texts {
		for l := range links(split(text)) {
			if s[l] < n {
				s[l] = n
			}
		}
	}
}

// repeated marks the pieces of message n that lie in a passage which a later message shows.
func (s passages) repeated(pieces []piece, n int) []bool {
	marks := make([]bool, len(pieces))
	from, bytes := -1, 0
	for l, at := range links(pieces) {
		if s[l] <= n {
			from = -1
			continue
		}
		if from < 0 {
			from, bytes = at[0], len(l[0])
		}
		bytes += len(l[1])
		for ; bytes >= shortestRepeat && from <= at[1]; from++ {
			marks[from] = true
		}
	}
	return marks
}
