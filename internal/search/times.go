package search

import (
	"math"
	"time"
)

// A window is a period in the milliseconds of a doc's time. The zero window has no message.
type window struct {
	start, end int64
	// isGuessed says that it was counted back from the latest message, not from now.
	isGuessed bool
}

func (w window) has(d *doc) bool { return w.start <= d.time && d.time < w.end }

// boost multiplies a message's score. The true time of a guessed window is no
// earlier than the guess, so what follows it gets half the gain.
func (w window) boost(d *doc) float32 {
	switch {
	case w.has(d):
		return periodBoost
	case w.isGuessed && d.time >= w.end:
		return (1 + periodBoost) / 2.0
	}
	return 1
}

// window returns the period that the query names. A history that ended before that
// period may have been imported, and the query meant for its own time.
func (t *tally) window() window {
	if !t.q.isDated {
		return window{}
	}
	p, latest := t.q.period, t.latest()
	isGuessed := !t.q.unasked && (t.q.now.IsZero() || latest < p.start.UnixMilli())
	if isGuessed {
		p, _ = periodOf(t.q.phrase, time.UnixMilli(latest).In(t.q.now.Location()))
	}
	return window{p.start.UnixMilli(), p.end.UnixMilli(), isGuessed}
}

// latest returns the time of the latest message that may be a hit.
func (t *tally) latest() int64 {
	latest := int64(math.MinInt64)
	for at := range t.x.docs {
		if d := &t.x.docs[at]; d.time > latest && d.length > 0 && t.admits(int32(at)) {
			latest = d.time
		}
	}
	return latest
}

// addWindow counts a window as one more word, which each message of the user's in it has.
func (t *tally) addWindow(w window) {
	t.word++
	for at := range t.x.docs {
		if d := &t.x.docs[at]; d.role == userRole && d.length > 0 && w.has(d) && t.admits(int32(at)) {
			t.touch(int32(at)).offer(t.word, match{score: t.weight, cover: t.cover})
		}
	}
}

// asksOnlyWhen says that the query has no subject but a time: "What did we talk about yesterday?"
func (q *query) asksOnlyWhen() bool {
	for _, w := range q.words {
		if !w.isDate && !talking[w.text] {
			return false
		}
	}
	return !q.unasked
}

// talking are words for what any chat has.
var talking = setOf(`talk talked talking discuss discussed discussing chat chatted conversation conversations
	say said tell told ask asked mention mentioned happen happened`)
