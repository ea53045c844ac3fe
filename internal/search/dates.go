package search

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A period is the time from its start up to its end.
type period struct{ start, end time.Time }

type unit int

const (
	day unit = iota + 1
	week
	month
	year
)

var (
	units   = map[string]unit{"day": day, "night": day, "week": week, "weekend": week, "month": month, "year": year}
	numbers = map[string]int{
		"a": 1, "an": 1, "one": 1, "two": 2, "couple": 2, "three": 3, "few": 3, "four": 4, "several": 4, "five": 5,
		"six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12,
	}
	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
	// datingWords tell a month from a verb or a name: "in March", but "may I" and "did April call".
	datingWords = setOf("in during last this early late mid")
)

// periodOf returns the first period that a query names in English, by the calendar of now's location.
func periodOf(p phrase, now time.Time) (period, bool) {
	for i := range p {
		for _, read := range []func(phrase, int, time.Time) (period, bool){readDay, readAgo, readRecent, readMonth, readYear} {
			if found, ok := read(p, i, now); ok {
				return found, true
			}
		}
	}
	return period{}, false
}

// readDay reads "today", "yesterday", "last Friday" and "2023-05-14".
func readDay(p phrase, i int, now time.Time) (period, bool) {
	switch word := p.at(i); {
	case word == "today", word == "morning" && p.at(i-1) == "this":
		return day.around(now), true
	case word == "yesterday" && p.at(i-1) == "before" && p.at(i-2) == "day":
		return day.around(day.add(now, -2)), true
	case word == "yesterday":
		return day.around(day.add(now, -1)), true
	case slices.Contains(weekdays, word) && (p.at(i-1) == "last" || p.at(i-1) == "on"):
		back := (int(now.Weekday())-slices.Index(weekdays, word)+6)%7 + 1
		return day.around(day.add(now, -back)), true
	case yearOf(word) != 0:
		date, err := time.ParseInLocation(time.DateOnly, word+"-"+p.at(i+1)+"-"+p.at(i+2), now.Location())
		return day.around(date), err == nil
	}
	return period{}, false
}

// readAgo reads "two weeks ago". People round, so it is half a unit wider on either side.
func readAgo(p phrase, i int, now time.Time) (period, bool) {
	u := unitOf(p.at(i))
	if u == 0 || p.at(i+1) != "ago" {
		return period{}, false
	}
	n, _ := countBefore(p, i)
	then := u.add(now, -n)
	if u == day {
		return day.around(then), n > 0
	}
	half := u.add(then, 1).Sub(then) / 2
	return period{then.Add(-half), then.Add(half)}, n > 0
}

// readRecent reads "last week", "this month" and "the past three days".
func readRecent(p phrase, i int, now time.Time) (period, bool) {
	u := unitOf(p.at(i))
	if u == 0 || p.at(i+1) == "of" { // "the last week of May"
		return period{}, false
	}
	n, start := countBefore(p, i)
	switch word := p.at(start - 1); {
	case word == "this" && n == 0:
		return u.around(now), true
	case word == "last" && n == 0 && p.at(start-2) != "the":
		return u.around(u.add(u.around(now).start, -1)), true
	case word == "last" || word == "past":
		return period{u.add(now, -max(n, 1)), day.around(now).end}, true
	}
	return period{}, false
}

// readMonth reads "last March", "in May 2023", "May 14th" and "14 May 2023". Without a
// year it is the latest such that has begun.
func readMonth(p phrase, i int, now time.Time) (period, bool) {
	m := time.Month(slices.Index(months, p.at(i)) + 1)
	if m == 0 {
		return period{}, false
	}
	d, next := dayOf(p.at(i+1)), i+2
	if d == 0 {
		d, next = dayOf(p.at(p.skipBack(i-1, "of"))), i+1
	}
	if p.at(next) == "of" {
		next++
	}
	y := yearOf(p.at(next))
	if p.at(next+1) == "year" && p.at(next) == "last" {
		y = now.Year() - 1
	}
	if d == 0 && y == 0 && !datingWords[p.at(i-1)] && unitOf(p.at(i-2)) == 0 {
		return period{}, false
	}
	start := time.Date(y, m, max(d, 1), 0, 0, 0, 0, now.Location())
	if y == 0 {
		start = time.Date(now.Year(), m, max(d, 1), 0, 0, 0, 0, now.Location())
		if start.After(now) || p.at(i-1) == "last" && m == now.Month() {
			start = year.add(start, -1)
		}
	}
	if d != 0 {
		return day.around(start), true
	}
	return month.around(start), true
}

// readYear reads "in 2023".
func readYear(p phrase, i int, now time.Time) (period, bool) {
	y := yearOf(p.at(i))
	if y == 0 || !datingWords[p.at(i-1)] {
		return period{}, false
	}
	return year.around(time.Date(y, time.January, 1, 0, 0, 0, 0, now.Location())), true
}

func isDateWord(word string) bool {
	switch word {
	case "today", "yesterday", "morning", "ago", "past":
		return true
	}
	isName := slices.Contains(months, word) || slices.Contains(weekdays, word)
	return isName || datingWords[word] || unitOf(word) != 0 || numbers[word] != 0 || dayOf(word) != 0 || yearOf(word) != 0
}

func unitOf(word string) unit { return units[strings.TrimSuffix(word, "s")] }

// countBefore returns the number before the word at i and where it starts, or else 0 and i.
func countBefore(p phrase, i int) (n, start int) {
	start = p.skipBack(i-1, "of") // "a couple of days"
	n = cmp.Or(numbers[p.at(start)], numberOf(p.at(start), 1, 999))
	if n == 0 {
		return 0, i
	}
	return n, start
}

func dayOf(word string) int  { return numberOf(strings.TrimRight(word, "stndrh"), 1, 31) }
func yearOf(word string) int { return numberOf(word, 1970, 2199) }

// numberOf returns 0 unless the word is a number within the bounds.
func numberOf(word string, least, most int) int {
	if word == "" || word[0] > '9' {
		return 0
	}
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		return 0
	}
	return n
}

func (u unit) add(t time.Time, n int) time.Time {
	switch u {
	case day:
		return t.AddDate(0, 0, n)
	case week:
		return t.AddDate(0, 0, 7*n)
	case month:
		return t.AddDate(0, n, 0)
	}
	return t.AddDate(n, 0, 0)
}

// around returns the calendar's day, week, month or year that t is in. A week starts on Monday.
func (u unit) around(t time.Time) period {
	y, m, d := t.Date()
	switch u {
	case week:
		d -= (int(t.Weekday()) + 6) % 7
	case month:
		d = 1
	case year:
		m, d = time.January, 1
	}
	start := time.Date(y, m, d, 0, 0, 0, 0, t.Location())
	return period{start, u.add(start, 1)}
}
