package compact

import (
	"slices"
	"strings"
	"unicode"

	"github.com/echo/echo/pkg/events"
)

// A kind says where a text comes from, which decides what its main lines are.
type kind int

const (
	returned kind = iota // by a tool
	written              // into a call
	said                 // by the model
	asked                // by a user, or in a system message
)

func kindOf(m events.Message) kind {
	switch m.Role {
	case events.RoleTool:
		return returned
	case events.RoleAssistant:
		return said
	}
	return asked
}

// methodIndent is the deepest that a declaration may be indented.
const methodIndent = 4

// isHeading says whether a piece tells what the text around it is: a heading, or a declaration,
// which starts an indented block. In prose, one with an amount of money counts too.
func isHeading(pieces []piece, i int, k kind) bool {
	p := pieces[i]
	if strings.HasPrefix(p.body, "##") {
		return true
	}
	if k == said || k == asked {
		return hasAmount(p.gist)
	}
	opensBlock := p.gist != "" && i+1 < len(pieces) && pieces[i+1].gist != "" && pieces[i+1].indent() > p.indent()
	return opensBlock && (p.indent() == 0 || p.indent() <= methodIndent && isSignature(p.gist))
}

// isSignature says whether a line starts with words and a name with parentheses, and opens a
// body, as a method's declaration does.
func isSignature(gist string) bool {
	head, _, _ := strings.Cut(gist, "(")
	isDeclared := strings.Contains(head, " ") && !strings.ContainsAny(head, ".=") && !strings.HasSuffix(head, " ")
	opensBody := strings.HasSuffix(gist, "):") || strings.HasSuffix(gist, ") {")
	return isDeclared && opensBody && !strings.HasPrefix(head, "if ")
}

// isRow says whether a piece of a result stands for itself, as a line of a table, a log or a
// search does, and is no part of a block or of a file's listing.
func isRow(p piece) bool {
	isHit := strings.HasSuffix(p.number, ":")
	return isHit || p.number == "" && p.indent() == 0
}

// isRecord says whether a piece starts a JSON object, with its first pair.
func isRecord(p piece) bool {
	return !p.continues && strings.HasPrefix(strings.TrimLeft(p.gist, "["), `{"`)
}

// isComment says whether a line starts as a comment or an annotation does.
func isComment(gist string) bool { return strings.IndexAny(gist, "/#*@") == 0 }

// isItem says whether a line starts with a bullet or a number, or is blank.
func isItem(gist string) bool {
	mark, _, _ := strings.Cut(gist, " ")
	return !strings.ContainsFunc(mark, unicode.IsLetter)
}

func hasAmount(text string) bool {
	isCurrency := func(r rune) bool { return unicode.Is(unicode.Sc, r) }
	return strings.ContainsFunc(text, isCurrency) && strings.ContainsFunc(text, unicode.IsDigit)
}

var (
	// alarms tell of an error wherever they stand, and complaints in a line that is not code.
	alarms     = []string{"FAIL", "ERROR", "FATAL", "Error: ", "Exception: ", "error: ", `"error":`}
	complaints = []string{"error", "fail", "fatal", "panic", "exception", "traceback", "denied", "not ok", "not found"}
)

func tellsOfError(p piece) bool {
	has := func(text string, words []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	mayBeCode := p.number != "" || p.indent() > 0
	return has(p.gist, alarms) || !mayBeCode && has(strings.ToLower(p.gist), complaints) || isDiagnostic(p.gist)
}

// isDiagnostic says whether a line starts as a compiler's do: "a.go:12:5: ".
func isDiagnostic(gist string) bool {
	place, _, found := strings.Cut(gist, ": ")
	file, position, _ := strings.Cut(place, ":")
	return found && position != "" && strings.Trim(position, "0123456789:") == "" && isFile(file)
}
