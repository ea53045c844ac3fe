package extract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
)

const (
	// headBytes of a text give its description; identifiers come from all of it.
	headBytes  = 4096
	leadBytes  = 400
	valueBytes = 100
	// leadTerms make a sentence more than a pleasantry.
	leadTerms = 3
)

// Describe returns a description of text in at most limit tokens, on one line
// and with no final stop. It keeps the identifiers that fit.
func (*Summariser) Describe(text string, limit int) string {
	if limit <= 0 {
		return ""
	}
	text = strings.TrimSpace(text)
	head := tokenizer.ClipBytes(text, headBytes)
	lead := describeJSON(head)
	if lead == "" {
		lead = describeText(head)
	}
	return Fit(cmp.Or(trimEnd(lead), "Message"), Identifiers(text), limit)
}

// Fit returns a description in at most limit tokens, followed by those ids that
// it lacks. The first id that fits at all is kept, and further ones while a
// third of the room stays for the description.
func Fit(description string, ids []string, limit int) string {
	description = trimEnd(clipBytes(oneLine(description), leadBytes))
	var kept []string
	reserve, spent := min(limit/3, tokenizer.Count(description)), 0
	for _, id := range ids {
		cost := tokenizer.Count(", " + id)
		if spent+cost <= limit-reserve || kept == nil && tokenizer.Count(id) <= limit {
			kept, spent = append(kept, id), spent+cost
		}
	}
	for {
		lacking := slices.DeleteFunc(slices.Clone(kept), func(id string) bool { return mentions(description, id) })
		out := strings.TrimPrefix(strings.TrimSuffix(description+"; "+strings.Join(lacking, ", "), "; "), "; ")
		over := tokenizer.Count(out) - limit
		switch {
		case over <= 0:
			return out
		case description != "":
			description = shorten(description, tokenizer.Count(description)-over, kept != nil)
		case kept == nil:
			return ""
		default:
			kept = kept[:len(kept)-1]
		}
	}
}

// mentions reports whether text has id, other than as part of a longer one.
func mentions(text, id string) bool {
	for at := 0; at < len(text); {
		var word string
		if word, at = nextRun(text, at); word == id {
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

// describeJSON lists the first value of each key, or returns "" if head does not
// start as a JSON object or list.
func describeJSON(head string) string {
	if !strings.HasPrefix(head, "{") && !strings.HasPrefix(head, "[") {
		return ""
	}
	decoder := json.NewDecoder(strings.NewReader(head))
	decoder.UseNumber()
	var parts []string
	seen := map[string]bool{}
	for key := ""; ; {
		token, err := decoder.Token()
		if _, bracket := token.(json.Delim); bracket || err == nil && token == nil {
			continue
		}
		rest := head[decoder.InputOffset():]
		if errors.Is(err, io.ErrUnexpectedEOF) && strings.Contains(rest, `"`) {
			_, cut, _ := strings.Cut(rest, `"`) // a string that runs past head
			parts = append(parts, strings.TrimPrefix(key+": "+leadOf(sentences(strings.ReplaceAll(cut, `\n`, "\n"))), ": "))
		} else if _, prose := errors.AsType[*json.SyntaxError](err); prose && key == "" {
			return "" // such as "[1] See below"
		}
		if err != nil {
			break
		}
		value := clipBytes(oneLine(fmt.Sprint(token)), valueBytes)
		if strings.HasPrefix(strings.TrimSpace(rest), ":") {
			key = value
		} else if value != "" && (key == "" || !seen[key]) {
			seen[key] = true
			parts = append(parts, strings.TrimPrefix(key+": "+trimEnd(value), ": "))
		}
	}
	return strings.Join(parts, ", ")
}

var (
	declaration = regexp.MustCompile(`(?m)^\s*(?:(?:export|pub|public|async|default) )*` +
		`(?:func(?: \([^)\n]*\))?|def|class|function|fn|type|struct|interface|CREATE TABLE) (\w+)\s*(?:[({:<\[=]|struct|interface|extends)`)
	fenced = regexp.MustCompile("(?s)```.*?(?:```|$)")
)

func describeText(head string) string {
	var names []string
	for _, match := range declaration.FindAllStringSubmatch(head, 5) {
		names = append(names, match[1])
	}
	prose := fenced.ReplaceAllString(head, "\n")
	lead := leadOf(sentences(prose))
	switch {
	case names == nil && lead == "" && prose != head:
		return "Code: " + leadOf(sentences(head))
	case names == nil:
		return lead
	case lead == "" || prose == head:
		return "Code defining " + strings.Join(names, ", ")
	}
	return trimEnd(lead) + "; code defining " + strings.Join(names, ", ")
}

// leadOf returns the first sentence that says something, and with it the most
// that the writer says of themselves elsewhere.
func leadOf(all []string) string {
	if len(all) == 0 {
		return ""
	}
	first := max(slices.IndexFunc(all, func(s string) bool { return len(weigh(s).terms) >= leadTerms }), 0)
	lead, best := all[first], 0.0
	for _, s := range all {
		if f := weigh(s); s != all[first] && f.personal && len(f.terms) >= 2 && f.density() > best {
			lead, best = trimEnd(all[first])+". "+s, f.density()
		}
	}
	return lead
}
