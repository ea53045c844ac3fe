package extract

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// labelWords before an amount, or after it, say what it is for.
	labelWords = 6
	// shortBytes is a sentence that is kept whole with its amounts.
	shortBytes  = 64
	mostAmounts = 24
)

var (
	amount = regexp.MustCompile(`(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF) )\s?\d(?:[\d,.]*\d)?|` +
		`\b\d(?:[\d,.]*\d)?\s?(?:[€元円]|zł|(?:USD|EUR|GBP|CHF|kr|dollars|euros)\b)`)
	listMark = regexp.MustCompile(`^\s*(?:[-*•#]+|\d+[.)])\s+`)
	// purposes follow an amount and say what it is for.
	purposes = set(`for per each a in`)
)

// amountsIn returns the sums of money in text, each with what it is for, totals first.
// They are placed from an offset on.
func amountsIn(text string, offset int) []point {
	var totals, others []point
	var above headings
	for line := range strings.Lines(text) {
		heading := above.of(line)
		if !strings.ContainsAny(line, "0123456789") || !amount.MatchString(line) {
			continue
		}
		for _, phrase := range pricesIn(line) {
			p := point{text: phrase, at: offset + len(totals) + len(others)}
			if heading != "" && len(identifiersIn(phrase)) == 0 {
				p.text = heading + " " + phrase
			}
			if strings.Contains(strings.ToLower(phrase), "total") {
				totals = append(totals, p)
			} else if len(others) < mostAmounts {
				others = append(others, p)
			}
		}
	}
	return append(totals, others...)
}

// headings are the list items that a line stands under, outermost first.
type headings []heading

type heading struct {
	indent int
	text   string
}

// of takes the next line, and returns a name for the item that it is part of, if any.
func (h *headings) of(line string) string {
	if strings.TrimSpace(line) == "" {
		return ""
	}
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "**") {
		indent = -1
	}
	isItem := listMark.MatchString(line)
	if !isItem && indent == 0 {
		*h = nil
	}
	*h = slices.DeleteFunc(*h, func(above heading) bool { return above.indent >= indent })
	name := h.name()
	if isItem || indent < 0 {
		*h = append(*h, heading{indent, clipBytes(line, leadBytes)})
	}
	return name
}

// name prefers the identifier of the nearest heading that has one.
func (h headings) name() string {
	for _, above := range slices.Backward(h) {
		if ids := identifiersIn(above.text); len(ids) > 0 {
			return ids[0]
		}
	}
	if len(h) == 0 {
		return ""
	}
	title, _, _ := strings.Cut(oneLine(listMark.ReplaceAllString(h[len(h)-1].text, "")), ": ")
	fields := strings.Fields(title)
	return trimEnd(strings.Join(fields[:min(len(fields), labelWords)], " "))
}

func pricesIn(line string) (phrases []string) {
	if cells := strings.Split(strings.Trim(line, "| \r\n"), "|"); strings.HasPrefix(line, "|") && len(cells) > 1 {
		priced := slices.DeleteFunc(slices.Clone(cells[1:]), func(cell string) bool { return !amount.MatchString(cell) })
		return []string{oneLine(cells[0] + " " + strings.Join(priced, "/"))}
	}
	for _, sentence := range sentences(listMark.ReplaceAllString(line, "")) {
		matches := amount.FindAllStringIndex(sentence, mostAmounts)
		switch {
		case matches == nil || strings.ContainsAny(sentence, "{}`") || strings.Contains(sentence, `"$`):
		case len(sentence) <= shortBytes:
			phrases = append(phrases, sentence)
		default:
			phrases = append(phrases, labelled(sentence, matches)...)
		}
	}
	return phrases
}

// labelled returns each amount of a sentence with the nearest words that are no other's.
func labelled(sentence string, matches [][]int) (phrases []string) {
	taken := 0
	for i, match := range matches {
		end := len(sentence)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		after := purposeOf(sentence[match[1]:end])
		before := labelOf(sentence[taken:match[0]])
		phrases = append(phrases, before+sentence[match[0]:match[1]]+after)
		taken = match[1] + len(after)
	}
	return phrases
}

// labelOf returns the end of what stands before an amount, from a telling word on.
func labelOf(before string) string {
	fields := strings.SplitAfter(before, " ")
	start, telling := len(fields), 0
	for i, field := range slices.Backward(fields) {
		if len(fields)-i > 2*labelWords || telling == labelWords-2 || telling > 0 && strings.HasSuffix(field, ", ") {
			break
		}
		if len(weigh(field).terms) > 0 {
			start, telling = i, telling+1
		}
	}
	return strings.TrimLeft(strings.Join(fields[start:], ""), ",;) ")
}

// purposeOf returns the start of what follows an amount, if that says what it is for.
func purposeOf(after string) string {
	if end := strings.IndexAny(after, ",;.()"); end >= 0 {
		after = after[:end]
	}
	after, _, _ = strings.Cut(after, " and ")
	fields := strings.Fields(after)
	if len(fields) == 0 || after[0] != ' ' || filler[fields[0]] && !purposes[fields[0]] {
		return ""
	}
	fields = fields[:min(len(fields), labelWords-1)]
	for len(fields) > 0 && filler[fields[len(fields)-1]] {
		fields = fields[:len(fields)-1]
	}
	return strings.TrimSuffix(" "+strings.Join(fields, " "), " ")
}
