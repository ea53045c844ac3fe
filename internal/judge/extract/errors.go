package extract

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	// errorBytes of a line are kept, from a little before its telling word.
	errorBytes, beforeErrorBytes = 160, 60
	// mostErrors are kept: the first, which is often the cause, and the last, the outcome.
	mostErrors = 2
)

var (
	// reportsError matches a report of a failure, and not talk of one.
	reportsError = regexp.MustCompile(`(?:^|[^\w.])(?:[\w.]*(?:Error|Exception)|error(?:\[\w+\]| \w*\d+)?|[Ff]atal|panic): +\S|` +
		`\b(?:FAIL|FAILED|FATAL|ERROR)\b|^Error \w|\b[1-9]\d* failed\b|^\S+\.\w+:\d+:\d+: \w|` +
		`(?i:\bfailed (?:to|with)\b|\b(?:permission|access) denied|no such file|command not found|connection refused|\btimed out\b|` +
		`\b(?:exit|return)[ _]?(?:code|status)\W{1,3}[1-9]\d*)`)
	// errorHints are in nearly all that it matches, and much quicker to look for.
	errorHints = strings.Split("rror,ERROR,xception,atal,FATAL,panic,ailed,FAIL,enied,o such,not found,refused,imed out,code,status,"+
		"0: ,1: ,2: ,3: ,4: ,5: ,6: ,7: ,8: ,9: ", ",")
	// sourceCode matches a line of a program or a listing, which may name an error and report none.
	sourceCode = regexp.MustCompile(`^\s*(?:\d+[→\t:-]|[\w./-]+[:-]\d+[:-]\s\s|[+-]\s\s|//|#|>>>)|\b(?:return|raise|throw|except|catch|if) .*[(:{]|\w\(f?["']|:=`)
	markup     = regexp.MustCompile(`</\w+>|[<>]`)
)

// errorsIn returns the first and the last line of text that reports an error.
func errorsIn(text string) []point {
	var found []point
	for line := range strings.Lines(text) {
		report := errorIn(line)
		if report == "" || slices.ContainsFunc(found, func(p point) bool { return p.text == report }) {
			continue
		}
		found = append(found[:min(len(found), mostErrors-1)], point{report, math.MaxInt, true})
	}
	if len(found) == mostErrors && len(found[1].text) > len(found[0].text) {
		// The longer says more, so it has the first claim on the room.
		found[0].at--
		slices.Reverse(found)
	}
	return found
}

func errorIn(line string) string {
	if !slices.ContainsFunc(errorHints, func(hint string) bool { return strings.Contains(line, hint) }) {
		return ""
	}
	match := reportsError.FindStringIndex(line)
	if match == nil {
		return ""
	}
	if sourceCode.MatchString(line[max(match[0]-errorBytes, 0):match[1]]) {
		return ""
	}
	start := 0
	if match[0] > beforeErrorBytes {
		start = match[0]
	}
	report := clipBytes(line[start:], errorBytes)
	if strings.HasPrefix(report, "<") {
		report = markup.ReplaceAllString(report, " ")
	}
	return strings.TrimLeft(oneLine(report), `-=*"' `)
}
