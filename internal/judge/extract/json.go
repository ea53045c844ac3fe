package extract

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/language"
	"github.com/echo/echo/internal/tokenizer"
)

const (
	// valueBytes is the most that is shown whole. A longer value is described.
	valueBytes = 100
	keyBytes   = 60
	// mostPairs of each kind are tried.
	mostPairs = 48
	// leastValueTokens can describe a long value.
	leastValueTokens = 6
	// openingPairs tend to say what an object is.
	openingPairs = 2
)

var (
	errorKey  = regexp.MustCompile(`(?i)^(is_?)?(err|errors?|exception|fault|failure|stderr)(_?(message|msg|code|description|type|details?))?$`)
	statusKey = regexp.MustCompile(`(?i)^(status|state|result|outcome)$`)
	failedAs  = set(`error failed failure denied rejected declined`)
	moneyKey  = regexp.MustCompile(`(?i)price|amount|total$|cost|fees?$|balance|currency`)
)

// tellsOfError matches "error": "…", "status": "failed", "ok": false and a value that reports one.
func (p pair) tellsOfError() bool {
	switch {
	case p.value == "false":
		return p.key == "ok" || p.key == "success"
	case p.value == "0":
		return false
	case failedAs[strings.ToLower(tokenizer.ClipBytes(p.value, valueBytes))]:
		return statusKey.MatchString(p.key)
	}
	return errorKey.MatchString(p.key) || errorKey.MatchString(p.parent) || strings.Contains(p.value, " ") && errorsIn(unescaped(p.value)) != nil
}

// idRank is that of rankOf, if the value is one identifier.
func (p pair) idRank() (rank int, ok bool) {
	word, _ := nextRun(strings.TrimPrefix(p.value, "#")+" ", 0)
	if word != strings.TrimPrefix(p.value, "#") {
		return 0, false
	}
	return rankOf(word, isCue(p.key) || p.listed && isCue(strings.TrimSuffix(p.key, "s")))
}

// byWorth returns the indexes of the pairs that may be shown, the best first. Of the later
// items of a list these are only errors and identifiers, since a price beside another
// item's id would mislead. The first so many are errors.
func byWorth(pairs []pair) (order []int, errors int) {
	var failures, opening, money, ids, others []int
	seen := map[pair]bool{}
	for i, p := range pairs {
		same := pair{key: p.key, value: p.value}
		if seen[same] && p.later {
			continue
		}
		seen[same] = true
		rank, isID := p.idRank()
		switch {
		case len(failures) < mostPairs && p.tellsOfError():
			failures = append(failures, i)
		case i < openingPairs:
			opening = append(opening, i)
		case isID && rank < 2:
			ids = append(ids, i)
		case p.later && !p.listed:
		case moneyKey.MatchString(p.key) || moneyKey.MatchString(p.parent):
			money = append(money, i)
		default:
			others = append(others, i)
		}
	}
	// The first item's ids, amounts and next few pairs come before the ids of the rest.
	first, rest := split(ids, func(i int) bool { return !pairs[i].later || pairs[i].listed })
	failures = withOwners(pairs, failures)
	next := others[:min(len(others), openingPairs)]
	return slices.Concat(failures, opening, capped(first), capped(money), next, capped(rest), capped(others)), len(failures)
}

// withOwners puts before each error in a later item the nearest identifier before it.
func withOwners(pairs []pair, failures []int) (order []int) {
	for _, i := range failures {
		for j := i - 1; j >= max(i-mostPairs, 0) && pairs[j].later; j-- {
			if _, isID := pairs[j].idRank(); isID || isCue(pairs[j].key) {
				order = append(order, j)
				break
			}
		}
		order = append(order, i)
	}
	return order
}

func split(all []int, matches func(int) bool) (matching, others []int) {
	return slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !matches(i) }), slices.DeleteFunc(all, matches)
}

func capped(order []int) []int { return order[:min(len(order), mostPairs)] }

// describeJSON returns the pairs of most worth that fit, in their order, or "" if none does.
func describeJSON(pairs []pair, limit int) string {
	order, _ := byWorth(pairs)
	shown := map[int]string{}
	names, described := namesOf(pairs), ""
	for at, i := range order {
		room := limit - tokenizer.Count(described) - tokenizer.Count(", "+names(i)+": ")
		if _, done := shown[i]; done || room <= 0 {
			continue
		}
		if len(order)-at > openingPairs {
			room = min(room, limit*2/3)
		}
		shown[i] = show(pairs[i].value, room)
		if next := join(pairs, shown, names); shown[i] != "" && tokenizer.Count(next) <= limit {
			described = next
		} else {
			delete(shown, i)
		}
	}
	return described
}

// show returns a value whole, or a description of a long one.
func show(value string, room int) string {
	switch {
	case len(value) <= valueBytes:
		return strings.TrimRight(oneLine(value), ". ")
	case room < leastValueTokens || !strings.ContainsAny(value, " \n") && !strings.ContainsFunc(value, language.Unspaced):
		return "" // a part of a link or a key is of no use
	}
	if nested := describeJSON(pairsOf(value), room); nested != "" {
		return nested
	}
	return describeText(value, room)
}

// namesOf returns the name of each pair: its key, behind its parent's if it could be mistaken.
func namesOf(pairs []pair) func(int) string {
	parents, ambiguous := map[string]string{}, map[string]bool{}
	for _, p := range pairs {
		if parent, ok := parents[p.key]; ok && parent != p.parent {
			ambiguous[p.key] = true
		}
		parents[p.key] = p.parent
	}
	return func(i int) string {
		p := pairs[i]
		qualified := ambiguous[p.key] || errorKey.MatchString(p.parent) || moneyKey.MatchString(p.parent)
		if qualified && p.parent != "" && p.parent != p.value {
			return clipBytes(oneLine(p.parent+"."+p.key), keyBytes)
		}
		return clipBytes(oneLine(p.key), keyBytes)
	}
}

// join writes "key: value, key: value", and the items of a list behind one key.
func join(pairs []pair, shown map[int]string, names func(int) string) string {
	var out strings.Builder
	previous := -1
	for _, i := range slices.Sorted(maps.Keys(shown)) {
		sameList := previous >= 0 && pairs[i].listed && pairs[previous].listed && names(i) == names(previous)
		if sameList {
			out.WriteString(" / ")
		} else if previous >= 0 {
			out.WriteString(", ")
		}
		if !sameList && names(i) != "" {
			out.WriteString(names(i) + ": ")
		}
		out.WriteString(shown[i])
		previous = i
	}
	return out.String()
}

// outlineOfJSON has the errors and the identifiers of JSON, with their keys, and no lead.
func outlineOfJSON(pairs []pair) outline {
	var o outline
	order, errors := byWorth(pairs)
	names := namesOf(pairs)
	for at, i := range order {
		name := cmp.Or(names(i), "item") + ": "
		_, isID := pairs[i].idRank()
		switch value := pairs[i].value; {
		case at < min(errors, mostErrors) && !isID:
			o.points = append(o.points, point{name + show(value, valueBytes/4), math.MaxInt, true})
		case isID:
			o.ids = append(o.ids, name+value)
		case len(value) > valueBytes:
			for _, id := range identifiersIn(value) {
				o.ids = append(o.ids, name+id)
			}
		}
	}
	return o
}
