package compact

import (
	"iter"
	"strings"
	"unicode"
)

const (
	shortestName, longestName = 4, 200
	// shortestCode is the length from which a word in capitals counts, as a booking's code must.
	shortestCode = 5
	// joiners stand between the parts of a name.
	joiners = "./@-"
)

var inName = func() (is [256]bool) {
	for c := range byte(128) {
		is[c] = isDigit(c) || isLower(c) || isUpper(c) || strings.IndexByte("_"+joiners, c) >= 0
	}
	return is
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// names yields the words of a text that a model could not guess: identifiers, paths,
// addresses, dates and long numbers. Each comes with its offset.
func names(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); at++ {
			start := at
			for at < len(text) && inName[text[at]] {
				at++
			}
			if at-start < shortestName {
				continue
			}
			if isEscape := start > 0 && text[start-1] == '\\' && (text[start] == 'n' || text[start] == 't'); isEscape {
				start++
			}
			word := strings.TrimRight(text[start:at], joiners)
			counts := isName(stem(word)) && !isInTime(text, start, at) && !isDuration(word)
			if counts && !yield(start, word) {
				return
			}
		}
	}
}

func isName(word string) bool {
	if len(word) < shortestName || len(word) > longestName {
		return false
	}
	if isCode := len(word) >= shortestCode && !strings.ContainsFunc(word, unicode.IsLower); isCode {
		return true
	}
	for i := range len(word) {
		c := word[i]
		isHump := i > 0 && isUpper(c) && isLower(word[i-1])
		if isHump || !isLower(c) && !isUpper(c) && c != '-' {
			return true
		}
	}
	return false
}

// isInTime says whether a word is part of a time of day, of which a log has a new one on every line.
func isInTime(text string, start, end int) bool {
	followsMinutes := start >= 2 && text[start-1] == ':' && isDigit(text[start-2])
	precedesMinutes := end+1 < len(text) && text[end] == ':' && isDigit(text[end+1])
	return isDigit(text[start]) && (followsMinutes || precedesMinutes)
}

// isDuration says whether a word is like "0.25s", of which a test run has a new one on every line.
func isDuration(word string) bool {
	unit := strings.TrimLeft(word, "0123456789.")
	return (unit == "s" || unit == "ms") && strings.Contains(word, ".")
}

// stem makes one name of "./a/b" and "a/b".
func stem(name string) string { return strings.TrimLeft(name, joiners) }

// inSetting returns the name at an offset of text: with its scheme if it is an address, and as
// a whole pair if it is a value in JSON.
func inSetting(text string, at int, name string) string {
	if before, isAddress := strings.CutSuffix(text[:at], ":"); isAddress && strings.HasPrefix(name, "//") {
		start := len(strings.TrimRightFunc(before, unicode.IsLower))
		at, name = start, text[start:at+len(name)]
	}
	before, after := strings.TrimSuffix(text[:at], `"`), text[at+len(name):]
	isQuoted := len(before) < at
	key, isValue := strings.CutSuffix(strings.TrimRight(before, " "), `":`)
	start := strings.LastIndexByte(key, '"')
	if !isValue || start < 0 {
		return name
	}
	if isQuoted {
		closing := strings.IndexByte(after, '"')
		if closing < 0 {
			return name
		}
		after = after[closing+1:]
	}
	return text[start : len(text)-len(after)]
}

// A census counts how often the context shows each name.
type census map[string]int

func (c census) add(texts []string, times int) {
	for _, text := range texts {
		for _, name := range names(text) {
			c[stem(name)] += times
		}
	}
}
