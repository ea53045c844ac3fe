package transcript

import (
	"regexp"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// Lines that show a file not to be one user message a line.
var (
	jsonLine    = regexp.MustCompile(`^(\[?\s*\{\s*("|$)|"\w+"\s*:)`)
	markupLine  = regexp.MustCompile(`(?i)^(<!doctype|<html|<\?xml|%PDF-|\{\\rtf)`)
	speakerLine = regexp.MustCompile(`(?i)^(#+\s*(user|human|assistant)$|[-#*\s]*(user|human|assistant|role|you said|chatgpt said)\**:)`)
)

const orText = "; if it is plain text, give the format text"

// parseFirstLine takes it for a table's header, or else for the first of a text.
func (r *Reader) parseFirstLine() ([]conversation, error) {
	line, err := r.scan.textLine()
	if err != nil || r.takeHeader(line, 2) {
		return nil, err
	}
	r.parse = r.parseText
	return r.textMessage(line)
}

func (r *Reader) parseText() ([]conversation, error) {
	line, err := r.scan.textLine()
	if err != nil {
		return nil, err
	}
	return r.textMessage(line)
}

func (r *Reader) textMessage(line string) ([]conversation, error) {
	text := strings.TrimSpace(line)
	switch {
	case r.options.Format == formatText:
	case jsonLine.MatchString(text):
		return nil, badJSON(r.scan.line, "this looks like JSON, but the file does not start with { or ["+orText)
	case markupLine.MatchString(text):
		return nil, atLine(r.scan.line, unknown("a web page or a document"+orText))
	case speakerLine.MatchString(text):
		return nil, atLine(r.scan.line, unknown("a text that names its speakers"+orText))
	}
	m := events.Message{Role: events.RoleUser, Text: text}
	return []conversation{{loose: true, items: []Item{{Message: m, Line: r.scan.line}}}}, nil
}
