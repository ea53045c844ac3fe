// Package excerpt cuts a text or a call's arguments to a number of tokens, keeps what a
// model is most likely to need of it, and says where it has cut.
package excerpt

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/echo/echo/internal/tokenizer"
)

const (
	// bareNote stands for what is left out, where there is no room to say more.
	bareNote = "[cut]"
	gap      = "[…]"
	// lineTokens of a line that tells of an error are kept.
	lineTokens = 60
	// mostBytesPerToken bounds the search for a text's end.
	mostBytesPerToken = 16
)

// Text returns at most limit tokens of text: its start, its end, and the lines between
// that tell of errors. A note says how to read on, by recalling id, unless that is empty.
func Text(text string, limit int, id string) string {
	if tokenizer.Clip(text, limit) == text {
		return text
	}
	// Tokens form where the pieces meet, and the note's numbers vary.
	for room := limit - tokenizer.Count(note(id, len(text), len(text))); room > 0; {
		shown := assemble(text, room, id)
		excess := tokenizer.Count(shown) - limit
		if excess <= 0 {
			return shown
		}
		room -= excess
	}
	if tokenizer.Count(bareNote) > limit {
		return ""
	}
	return tokenizer.Clip(text, limit-tokenizer.Count(bareNote)-1) + bareNote
}

func note(id string, offset, length int) string {
	if id == "" {
		return fmt.Sprintf("\n[%d characters are cut to fit the context]\n", length)
	}
	return fmt.Sprintf("\n[%d characters are cut to fit the context; to read on, recall (Archived %s) from offset %d]\n", length, id, offset)
}

// assemble gives the errors up to a third of the room, and the start and the end the rest.
func assemble(text string, room int, id string) string {
	_, middle, _ := split(text, room*2/3)
	errors := errorLines(middle, room/3)
	start, middle, end := split(text, room-tokenizer.Count(errors))
	errors = errorLines(middle, room/3) // but for those that the start or the end has now
	return start + note(id, utf8.RuneCountInString(start), utf8.RuneCountInString(middle)) + errors + end
}

// split cuts a start and an end off text that have so many tokens together. It cuts at a
// line's end, where that costs little.
func split(text string, tokens int) (start, middle, end string) {
	start = tokenizer.Clip(text, tokens/2)
	if at := strings.LastIndexByte(start, '\n'); at > len(start)*3/4 {
		start = start[:at]
	}
	rest := text[len(start):]
	end = clipEnd(rest, tokens-tokenizer.Count(start))
	if at := strings.IndexByte(end, '\n'); at >= 0 && at < len(end)/4 {
		end = end[at+1:]
	}
	return start, rest[:len(rest)-len(end)], end
}

// clipEnd returns an end of text that has about limit tokens, and cuts no character.
func clipEnd(text string, limit int) string {
	from := func(at int) string {
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		return text[at:]
	}
	text = from(max(0, len(text)-max(limit, 0)*mostBytesPerToken))
	return from(sort.Search(len(text), func(at int) bool { return tokenizer.Count(from(at)) <= limit }))
}

var (
	// tellsOfError matches what test runners, compilers and logs write of a failure.
	tellsOfError = regexp.MustCompile(`\b(?i:errors?|fail(s|ed|ure|ures)?|fatal|panic|exception|traceback|denied|not ok)\b|[a-z](Error|Exception)\b`)
	// allIsWell matches what only counts them, and finds none.
	allIsWell = regexp.MustCompile(`(?i)\b(0|no) (errors?|fail\w*)|"?(errors?|fail\w*)"?\s*[:=]\s*(0\b|null|false|\[\]|"")`)
)

// errorLines returns the lines of text that tell of errors, in about limit tokens. It
// shows a line once, and where there are too many, the first and the last.
func errorLines(text string, limit int) string {
	var lines []string
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if at := findError(line); at >= 0 && !seen[line] {
			seen[line] = true
			lines = append(lines, around(line, at)+"\n")
		}
	}
	limit -= tokenizer.Count(gap) + 1
	first, last := 0, len(lines) // those between are left out
	for first < last {
		fromFront := first <= len(lines)-last
		next := lines[last-1]
		if fromFront {
			next = lines[first]
		}
		limit -= tokenizer.Count(next)
		if limit < 0 {
			break
		}
		if fromFront {
			first++
		} else {
			last--
		}
	}
	kept := strings.Join(lines[:first], "") + strings.Join(lines[last:], "")
	if kept == "" {
		return ""
	}
	return kept + gap + "\n"
}

// findError returns where a line first tells of an error, or -1.
func findError(line string) int {
	blanked := allIsWell.ReplaceAllStringFunc(line, func(count string) string { return strings.Repeat(" ", len(count)) })
	if at := tellsOfError.FindStringIndex(blanked); at != nil {
		return at[0]
	}
	return -1
}

// around returns a line, or of a long one what is near a place in it.
func around(line string, at int) string {
	before := clipEnd(line[:at], lineTokens/3)
	return before + tokenizer.Clip(line[at:], lineTokens-tokenizer.Count(before))
}
