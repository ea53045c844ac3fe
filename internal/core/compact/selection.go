package compact

import (
	"slices"
	"strconv"
	"strings"

	"github.com/echo/echo/internal/excerpt"
)

// gapStart opens the mark that stands where pieces are left out.
const gapStart = "[…"

// A selection is the pieces of a text that a stub keeps.
type selection struct {
	pieces []piece
	kept   []bool
	// mentions has the names that are kept of pieces that are not.
	mentions [][]string
}

func newSelection(text string) selection {
	pieces := split(text)
	return selection{pieces: pieces, kept: make([]bool, len(pieces)), mentions: make([][]string, len(pieces))}
}

// keepAll keeps the wanted pieces that fit into room, and returns how much of that is left.
func (s selection) keepAll(wanted func(i int) bool, room int) int {
	for i, p := range s.pieces {
		if !s.kept[i] && len(p.body) <= room && wanted(i) {
			s.kept[i] = true
			room -= len(p.body)
		}
	}
	return room
}

// keepStart keeps the pieces that begin within room, which say what the text is. Of a listing
// the first line does.
func (s selection) keepStart(room int) {
	for i, p := range s.pieces {
		s.kept[i] = true
		room -= len(p.body)
		if room <= 0 || p.number != "" {
			return
		}
	}
}

// keepEnd keeps the end, which says how it came out: a piece, and more while they are short.
// A listing's end says nothing.
func (s selection) keepEnd(repeated []bool) {
	room := endBytes
	for i, p := range slices.Backward(s.pieces) {
		isFirst := room == endBytes
		room -= len(p.gist)
		if repeated[i] || p.number != "" || room < 0 && !isFirst {
			break
		}
		s.kept[i] = true
	}
}

// keepErrors keeps each error once. Of too many it keeps the first and the last.
func (s selection) keepErrors(room int) {
	var errors []int
	seen := map[string]bool{}
	for i, p := range s.pieces {
		if !seen[p.gist] && tellsOfError(p) {
			seen[p.gist] = true
			errors = append(errors, i)
		}
	}
	for n := 0; n < len(errors) && room > 0; n++ {
		i := errors[n/2]
		if n%2 == 1 {
			i = errors[len(errors)-1-n/2]
		}
		s.kept[i] = true
		room -= len(s.pieces[i].body)
	}
}

// keepLasting keeps what a user says of themselves or demands, with the rest of its sentence,
// or with the list that it announces.
func (s selection) keepLasting() {
	isOpen, isList := false, false
	for i, p := range s.pieces {
		isRest := isOpen && p.continues
		isList = isList && (isRest || isItem(p.gist))
		lasts := isRest || isList || excerpt.Lasting(p.gist)
		s.kept[i] = s.kept[i] || lasts
		isOpen = lasts && !strings.HasSuffix(p.gist, ".") && !strings.HasSuffix(p.gist, "。")
		isList = isList || lasts && strings.HasSuffix(p.gist, ":")
	}
}

// balanceFences keeps both fences of a block of code or neither, or all that follows the one
// would read as code.
func (s selection) balanceFences() {
	opening := -1
	for i, p := range s.pieces {
		switch {
		case !strings.HasPrefix(p.gist, "```") || strings.Count(p.gist, "```") > 1:
		case opening < 0:
			opening = i
		default:
			hasCode := slices.Contains(s.kept[opening+1:i], true)
			s.kept[opening], s.kept[i] = hasCode, hasCode
			opening = -1
		}
	}
}

// String returns the pieces that are kept, with a mark for each gap.
func (s selection) String() string {
	var out strings.Builder
	file := ""
	for from, to := 0, 0; from < len(s.pieces); from = to {
		for to < len(s.pieces) && s.kept[to] == s.kept[from] {
			to++
		}
		if s.kept[from] {
			file = writePieces(&out, s.pieces[from:to], file)
		} else {
			s.writeGap(&out, from, to)
		}
	}
	return out.String()
}

func (s selection) writeGap(out *strings.Builder, from, to int) {
	gap := s.pieces[from:to]
	if isBlankLine := len(gap) == 1 && gap[0].gist == ""; isBlankLine {
		out.WriteString(gap[0].body)
		return
	}
	out.WriteString(gapStart)
	if mentions := slices.Concat(s.mentions[from:to]...); len(mentions) > 0 {
		out.WriteString(" with " + strings.Join(mentions, ", "))
	}
	out.WriteString("]")
	switch last := gap[len(gap)-1].body; {
	case strings.HasSuffix(last, "\n"):
		out.WriteString("\n")
	case to < len(s.pieces):
		out.WriteString(" ")
	}
}

// longListing is how many lines in a row are numbered once, and not each.
const longListing = 8

// writePieces names a file only where it differs from the one before, which it is given
// and returns.
func writePieces(out *strings.Builder, pieces []piece, file string) string {
	for len(pieces) > 0 {
		first := pieces[0]
		if first.file != "" && first.file != file {
			out.WriteString(first.file + "\n")
			file = first.file
		}
		n := listed(pieces)
		if n >= longListing {
			out.WriteString("[lines " + strconv.Itoa(first.line()) + "-" + strconv.Itoa(pieces[n-1].line()) + "]\n")
		}
		for _, p := range pieces[:n] {
			if n < longListing {
				out.WriteString(p.number)
			}
			out.WriteString(p.body)
		}
		pieces = pieces[n:]
	}
	return file
}

// listed returns how many of the first pieces are consecutive lines of one file, and at least 1.
func listed(pieces []piece) int {
	first, start := pieces[0], pieces[0].line()
	n := 1
	for first.number != "" && n < len(pieces) && pieces[n].file == first.file && pieces[n].line() == start+n {
		n++
	}
	return n
}
