package compact

import "strings"

// What an outline may spend, in bytes.
const (
	// endBytes are for each end of the text.
	endBytes = 80
	// errorBytes are for its errors.
	errorBytes = 1200
	// mostBytes are for its main lines, which also have only a mainShare-th of the text, and
	// as many again for the names in the rest.
	mostBytes = 8000
	mainShare = 4
	// minimalBytes take the place of errorBytes and mostBytes in a minimal outline.
	minimalBytes = 160
)

// densePercent of a line in new names make it as cheap to keep the line as to list them.
const densePercent = 80

// An allowance is the bytes that are left for each part of an outline.
type allowance struct{ errors, lines, names int }

func allowanceFor(text string, d depth) allowance {
	if d == minimal {
		return allowance{errors: minimalBytes, names: minimalBytes}
	}
	return allowance{errors: errorBytes, lines: min(len(text)/mainShare, mostBytes), names: mostBytes}
}

// A cutter shortens the texts of one message.
type cutter struct {
	plan  *plan
	entry *entry
	// told has the names that the stub has so far.
	told map[string]bool
	// twins has the values of the call that is being cut.
	twins twins
}

// cut returns what is left of a text.
func (c cutter) cut(text string, d depth, k kind) string {
	if d < trimmed {
		return text
	}
	s, room := newSelection(text), allowanceFor(text, d)
	repeated := c.plan.passages.repeated(s.pieces, c.entry.N)
	if d == trimmed {
		s.keepAll(func(i int) bool { return i == 0 || !repeated[i] }, len(text))
	} else {
		c.keepEssentials(s, k, repeated, room)
		if k == written {
			changed := c.twins.changed(s.pieces)
			room.lines = s.keepAll(func(i int) bool { return changed[i] }, room.lines)
		}
		room.lines = s.keepAll(func(i int) bool { return !repeated[i] && isHeading(s.pieces, i, k) }, room.lines)
	}
	if d == outlined && k == returned {
		inFocus := c.plan.focus.blocks(s.pieces)
		s.keepAll(func(i int) bool { return inFocus[i] && !repeated[i] }, len(text))
	}
	c.keepNames(s, k, room)
	s.balanceFences()
	return s.String()
}

// keepEssentials keeps the ends of a text, a result's errors, and a user's lasting words.
func (c cutter) keepEssentials(s selection, k kind, repeated []bool, room allowance) {
	s.keepEnd(repeated)
	switch {
	case k == returned && c.entry.Original.IsError:
		s.keepStart(room.errors / 2)
		s.keepErrors(room.errors / 2)
	case k == returned:
		s.keepStart(endBytes)
		s.keepErrors(room.errors)
	case k == asked:
		s.keepStart(endBytes)
		s.keepLasting()
	default:
		s.keepStart(endBytes / 2)
	}
}

// keepNames keeps the names that the context has nowhere else: a result's rows whole while
// there is room for lines, and of other pieces the names alone, in the gap where they stood.
func (c cutter) keepNames(s selection, k kind, room allowance) {
	for i, p := range s.pieces {
		if s.kept[i] {
			c.tell(p.file)
			c.tell(p.body)
		}
	}
	for i, p := range s.pieces {
		if s.kept[i] {
			continue
		}
		mentions := append(c.news(p.file), c.news(p.body)...)
		bytes := bytesOf(mentions)
		switch {
		case bytes == 0:
		case k == returned && isRow(p) && len(p.body) <= room.lines:
			s.kept[i] = true
			room.lines -= len(p.body)
		case bytes > room.names:
		case bytes*100 >= len(p.gist)*densePercent:
			s.kept[i] = true
			room.names -= bytes
		default:
			s.mentions[i] = mentions
			room.names -= bytes
		}
	}
}

// news returns the names of a text that are not in the context yet, and takes them as told.
func (c cutter) news(text string) (mentions []string) {
	mentioned := ""
	for at, name := range names(text) {
		if c.told[stem(name)] || c.plan.names[stem(name)] > 0 {
			continue
		}
		c.told[stem(name)] = true
		if !strings.Contains(mentioned, name) {
			mentioned = inSetting(text, at, name)
			mentions = append(mentions, mentioned)
		}
	}
	return mentions
}

func (c cutter) tell(text string) {
	for _, name := range names(text) {
		c.told[stem(name)] = true
	}
}
