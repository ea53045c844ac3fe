// Package excerpt cuts a text or a call's arguments to a number of tokens, keeps what a
// model is most likely to need of it, and says where it has cut.
package excerpt

import (
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/echo/echo/internal/tokenizer"
)

const (
	// bareNote stands for what is left out, where there is no room to say more.
	bareNote = "[cut]"
	// chunkBytes are counted at once, in the search for a text's end.
	chunkBytes = 256
)

// Text returns at most limit tokens of text: its start, its end, and the lines between
// that tell of errors. A note says how to read on, by recalling id, unless that is empty.
func Text(text string, limit int, id string) string {
	if tokenizer.Clip(text, limit) == text {
		return text
	}
	errors := findErrors(text)
	// Tokens form where the pieces meet, and the note's numbers vary.
	for room := limit - tokenizer.Count(note(id, len(text), len(text))); room > 0; {
		shown := assemble(text, errors, room, id)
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
func assemble(text string, errors []errorLine, room int, id string) string {
	from, to := split(text, room*2/3)
	needed := tokenizer.Count(showErrors(errors, from, to, room/3))
	from, to = split(text, room-needed)
	left := note(id, utf8.RuneCountInString(text[:from]), utf8.RuneCountInString(text[from:to]))
	return text[:from] + left + showErrors(errors, from, to, room/3) + text[to:]
}

// split returns what to leave out of text, so that its start and its end have so many
// tokens together. It cuts at a line's end, where that costs little.
func split(text string, tokens int) (from, to int) {
	start := tokenizer.Clip(text, tokens/2)
	if at := strings.LastIndexByte(start, '\n'); at > len(start)*3/4 {
		start = start[:at]
	}
	end := clipEnd(text[len(start):], tokens-tokenizer.Count(start))
	if at := strings.IndexByte(end, '\n'); at >= 0 && at < len(end)/4 {
		end = end[at+1:]
	}
	return len(start), len(text) - len(end)
}

// clipEnd returns an end of text that has about limit tokens, and cuts no character.
func clipEnd(text string, limit int) string {
	whole := func(at int) int {
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		return at
	}
	for end := len(text); end > 0; {
		start := whole(max(0, end-chunkBytes))
		tokens := tokenizer.Count(text[start:end])
		if tokens > limit || start == end {
			skip := sort.Search(end-start, func(skip int) bool { return tokenizer.Count(text[whole(start+skip):end]) <= limit })
			return text[whole(start+skip):]
		}
		end, limit = start, limit-tokens
	}
	return text
}
