package provider

import (
	"strings"
	"unicode"
)

// thoughtTags open and close the reasoning that a model writes before its reply,
// when its server does not take the two apart.
var thoughtTags = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"},
	{"[THINK]", "[/THINK]"}, {"◁think▷", "◁/think▷"},
}

// Visible gathers the text of a reply without the thoughts that open it. A tag
// later in the text is the reply's own, which may be about such tags.
type Visible struct {
	text strings.Builder
	// held may turn out to be part of a tag.
	held string
	// closing is the tag that ends the thought in progress.
	closing string
	// thought says that there has been one.
	thought bool
}

// Add takes the next piece, and returns the text that is now known to be the reply's.
func (v *Visible) Add(piece string) string {
	if v.text.Len() > 0 {
		v.text.WriteString(piece)
		return piece
	}
	v.held += piece
	for {
		if v.closing != "" {
			_, after, closed := strings.Cut(v.held, v.closing)
			if !closed {
				v.held = v.held[max(0, len(v.held)-len(v.closing)):]
				return ""
			}
			v.held, v.closing = after, ""
		}
		start := strings.TrimLeftFunc(v.held, unicode.IsSpace)
		tags, undecided := openingTag(start)
		if undecided {
			return ""
		}
		if tags[0] == "" {
			return v.release(start)
		}
		v.held, v.closing, v.thought = start[len(tags[0]):], tags[1], true
	}
}

// openingTag returns the tags of the thought that text starts with, if any. It is
// undecided while text could still become one.
func openingTag(text string) (tags [2]string, undecided bool) {
	for _, tags := range thoughtTags {
		if strings.HasPrefix(text, tags[0]) {
			return tags, false
		}
		undecided = undecided || strings.HasPrefix(tags[0], text)
	}
	return [2]string{}, undecided
}

func (v *Visible) release(trimmed string) string {
	text := v.held
	if v.thought {
		text = trimmed
	}
	v.held = ""
	v.text.WriteString(text)
	return text
}

// String returns the whole text. Some templates write the opening tag themselves,
// so that only a closing tag that ends a paragraph tells that all before it was
// thought. Add cannot know that in time.
func (v *Visible) String() string {
	if v.closing != "" {
		return ""
	}
	text := v.text.String() + v.held
	before, after, found := strings.Cut(text, "</think>\n")
	setApart := strings.HasSuffix(before, "\n") || strings.HasPrefix(after, "\n") // or a sentence only mentions it
	if found && setApart && !v.thought && !ContainsAny(before, "<think>", "```") {
		return strings.TrimLeftFunc(after, unicode.IsSpace)
	}
	return text
}
