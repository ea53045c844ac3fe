package excerpt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
)

const (
	// afterErrors stands between them and the text's end.
	afterErrors = "[…]\n"
	// lineTokens of a line that tells of an error are kept.
	lineTokens = 60
)

var (
	// tellsOfError matches what test runners, compilers and logs write of a failure.
	tellsOfError = regexp.MustCompile(`\b(?i:errors?|fail(s|ed|ure|ures)?|fatal|panic|exception|traceback|denied|not ok)\b|[a-z](Error|Exception)\b`)
	// hints are in all that it matches, and much quicker to look for.
	hints = []string{"error", "fail", "fatal", "panic", "exception", "traceback", "denied", "not ok"}
	// allIsWell matches what only counts failures, and finds none.
	allIsWell = regexp.MustCompile(`(?i)\b(0|no) (errors?|fail\w*)|"?(errors?|fail\w*)"?\s*[:=]\s*(0\b|null|false|\[\]|"")`)
)

// An errorLine is a line that tells of an error.
type errorLine struct {
	text string
	// start is the line's offset in the whole, and at that of the telling word in the line.
	start, at int
}

// nearBytes on either side of a telling word stand for a line that is longer.
const nearBytes = 200

// findErrors returns each such line of text once. A line may end in the \n of a JSON
// string, and a long one, such as all of a JSON list, may tell of several.
func findErrors(text string) (found []errorLine) {
	start, seen := 0, map[string]bool{}
	for physical := range strings.Lines(text) {
		for line := range strings.SplitAfterSeq(physical, `\n`) {
			for _, e := range errorsIn(line, start) {
				if !seen[e.text] {
					seen[e.text] = true
					found = append(found, e)
				}
			}
			start += len(line)
		}
	}
	return found
}

// errorsIn returns the errors of a line that starts at an offset.
func errorsIn(line string, start int) (found []errorLine) {
	lower := strings.ToLower(line)
	if !slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return nil
	}
	blanked := allIsWell.ReplaceAllStringFunc(line, func(count string) string { return strings.Repeat(" ", len(count)) })
	shownUpTo := 0
	for _, match := range tellsOfError.FindAllStringIndex(blanked, -1) {
		at := match[0]
		if at < shownUpTo {
			continue
		}
		before := strings.ToValidUTF8(line[max(0, at-nearBytes):at], "")
		after := tokenizer.ClipBytes(line[at:], nearBytes)
		found = append(found, errorLine{text: before + after, start: start + at - len(before), at: len(before)})
		shownUpTo = at + len(after)/2
	}
	return found
}

// show returns the line, or of a long one what is near the telling word.
func (e errorLine) show() string {
	before := clipEnd(e.text[:e.at], lineTokens/3)
	return strings.TrimSpace(before+tokenizer.Clip(e.text[e.at:], lineTokens-tokenizer.Count(before))) + "\n"
}

// showErrors returns the errors between two offsets, in about limit tokens. Of too many
// it shows the first and the last.
func showErrors(errors []errorLine, from, to, limit int) string {
	errors = slices.DeleteFunc(slices.Clone(errors), func(e errorLine) bool { return e.start+len(e.text) <= from || e.start+e.at >= to })
	var first, last string
	limit -= tokenizer.Count(afterErrors)
	for fromFront := true; len(errors) > 0; fromFront = !fromFront {
		at := 0
		if !fromFront {
			at = len(errors) - 1
		}
		line := errors[at].show()
		limit -= tokenizer.Count(line)
		if limit < 0 {
			break
		}
		if fromFront {
			first, errors = first+line, errors[1:]
		} else {
			last, errors = line+last, errors[:at]
		}
	}
	if first == "" {
		return ""
	}
	return first + last + afterErrors
}
