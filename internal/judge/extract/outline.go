package extract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
)

const leadBytes = 400

// An outline is all that a description might have.
type outline struct {
	// lead says what the text is. It is cut to make room for the rest.
	lead string
	// points and ids are kept whole or not at all, the first ones first.
	points []point
	ids    []string
}

// A point is a part of a text that its reader must not miss.
type point struct {
	text string
	// at orders the points as the text does.
	at int
	// vital marks an error or a demand, which may take nearly all the room.
	vital bool
}

// fit returns the outline in at most limit tokens. Ids leave the lead a third of them,
// and points a quarter, or an eighth if they are vital.
func (o outline) fit(limit int) string {
	o.lead = trimEnd(clipBytes(oneLine(o.lead), leadBytes))
	o.choosePoints(limit)
	o.chooseIDs(limit)
	for {
		out := o.String()
		over := tokenizer.Count(out) - limit
		switch {
		case over <= 0:
			return out
		case o.lead != "":
			o.lead = shorten(o.lead, tokenizer.Count(o.lead)-over, len(o.ids)+len(o.points) > 0)
		case len(o.ids) > 0:
			o.ids = o.ids[:len(o.ids)-1]
		default:
			o.points = o.points[:len(o.points)-1]
		}
	}
}

func (o *outline) choosePoints(limit int) {
	var chosen []point
	spent, firstID := 0, 0
	if len(o.ids) > 0 {
		firstID = tokenizer.Count("; " + o.ids[0])
	}
	for _, p := range o.points {
		if spent >= limit {
			break
		}
		p.text = trimEnd(p.text)
		if slices.ContainsFunc(chosen, func(other point) bool { return strings.Contains(other.text, p.text) }) {
			continue
		}
		room := limit - spent - min(tokenizer.Count(o.lead), limit/4) - firstID
		if p.vital {
			room = limit - spent - min(tokenizer.Count(o.lead), limit/8)
		}
		if p.vital && chosen == nil && tokenizer.Count(p.text) >= room {
			p.text = shorten(p.text, room-2, true) + "…"
		}
		cost := tokenizer.Count(p.text) + 1
		if cost > room || p.text == "…" {
			continue
		}
		chosen, spent = append(chosen, p), spent+cost
		if strings.Contains(p.text, o.lead) {
			o.lead = ""
		}
	}
	o.points = chosen
}

// chooseIDs keeps the first id that fits at all, and others while there is room.
func (o *outline) chooseIDs(limit int) {
	points := outline{points: o.points}.String()
	room := limit - tokenizer.Count(points)
	reserve := min(limit/3, tokenizer.Count(o.lead))
	var chosen []string
	spent := 0
	for _, id := range o.ids {
		cost := tokenizer.Count(", " + id)
		fits := spent+cost <= room-reserve || chosen == nil && tokenizer.Count(id) <= room
		if fits && !mentions(points, id) {
			chosen, spent = append(chosen, id), spent+cost
		}
	}
	o.ids = chosen
}

// String leaves out the points and the ids that the lead has. An id may be a "key: value".
func (o outline) String() string {
	var sentences, ids []string
	if o.lead != "" {
		sentences = append(sentences, o.lead)
	}
	for _, p := range slices.SortedStableFunc(slices.Values(o.points), func(a, b point) int { return cmp.Compare(a.at, b.at) }) {
		if !strings.Contains(o.lead, p.text) {
			sentences = append(sentences, p.text)
		}
	}
	for _, id := range o.ids {
		if !mentions(o.lead, id[strings.LastIndexByte(id, ' ')+1:]) {
			ids = append(ids, id)
		}
	}
	return strings.TrimPrefix(strings.TrimSuffix(strings.Join(sentences, ". ")+"; "+strings.Join(ids, ", "), "; "), "; ")
}

// mentions reports whether text has id, other than as part of a longer one.
func mentions(text, id string) bool {
	for at := 0; at < len(text); {
		var word string
		word, at = nextRun(text, at)
		if word == id {
			return true
		}
	}
	return false
}

// shorten cuts a description to limit tokens, and to fewer bytes than it had.
// It cuts inside a word only if there would be nothing else to show.
func shorten(text string, limit int, mayVanish bool) string {
	start := wholeWords(tokenizer.Clip(tokenizer.ClipBytes(text, len(text)-1), max(limit, 0)), text)
	if mayVanish && start != "" && inIdentifier(start[len(start)-1]) && inIdentifier(text[len(start)]) {
		return ""
	}
	for {
		start = trimEnd(start)
		space := strings.LastIndexByte(start, ' ')
		if space < 0 || !filler[strings.ToLower(start[space+1:])] {
			return start
		}
		start = start[:space]
	}
}

func trimEnd(text string) string {
	return strings.TrimRight(text, " .,;:!?-([{。，、；：！？।…")
}
