// Package judge is the local judge: it finds strays and changes of topic, and
// names topics, with no key and no network. docs/quality.md says how well.
package judge

import (
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding"
)

// Thresholds, in log-odds.
const (
	// strayBar is what makes a stray at the middle sensitivity. The ends of the
	// scale move it by sensitivityReach, and strictness lowers it by strictStep.
	strayBar         = 0.0
	sensitivityReach = 3.0
	strictStep       = 0.4
	// A verdict within doubtBelow and doubtAbove of the bar is unsure.
	doubtBelow, doubtAbove = 0.8, 0.6
	// shiftBar is what changes the topic, and shiftDoubt how near to it is unsure.
	shiftBar   = 0.0
	shiftDoubt = 0.3
)

// cachedReadings bounds the memory of a Local to about 25 MB for the longest
// texts, and 4 MB for chat.
const cachedReadings = 4096

// Local judges with a static embedding table and two small fitted models. It
// always gives the same answer to the same question, and is safe for concurrent
// use.
type Local struct {
	reader  reader
	weights Weights
	// readings saves work only: each question repeats the lines of the last.
	readings *lru.Cache[string, *reading]
}

// NewLocal returns a judge that uses the table of embedding.Model. With a nil
// table it judges by words alone, and less well.
func NewLocal(table *embedding.Table) *Local {
	readings, _ := lru.New[string, *reading](cachedReadings) // fails only for a size below 1
	l := &Local{reader: newReader(table), weights: fitted().Table, readings: readings}
	if table == nil {
		l.weights = fitted().Words
	}
	return l
}

func (l *Local) read(text string) *reading {
	text = text[:min(len(text), maxTextBytes)]
	r, ok := l.readings.Get(text)
	if !ok {
		r = l.reader.read(text)
		// The text may be the head of a long message, which the key must not hold on to.
		l.readings.Add(strings.Clone(text), r)
	}
	return r
}

// Weigh says how a message stands to the talk before it. A message that names
// nothing is never a stray. Nor is one that is not in English, or follows talk
// that is not, but the opinion on it is unsure.
func (l *Local) Weigh(q core.Question) core.Opinion {
	s := l.scene(q)
	m, topic := s.last(), s.topic(s.last())
	if len(topic) == 0 {
		return core.Opinion{}
	}
	if !s.covered(m, topic) {
		return core.Opinion{Unsure: s.lines[m].byUser() && s.lines[m].strong > 0}
	}
	var o core.Opinion
	if s.lines[m].byUser() && s.lines[m].strong > 0 {
		margin := l.strayOdds(s, q) - bar(q)
		o.Stray, o.Unsure = margin > 0, -doubtBelow < margin && margin < doubtAbove
	}
	switch {
	case q.ShiftAfter == 1 && o.Stray:
		o.Run = 1
	case q.ShiftAfter > 0:
		start, odds := l.likeliestStart(s, max(2, q.ShiftAfter))
		o.Unsure = o.Unsure || shiftBar-shiftDoubt < odds && odds < shiftBar+shiftDoubt
		if odds > shiftBar {
			o.Run = len(s.lines) - start
			o.Returns = q.Anchor.Since != q.Topic.Since && s.returns(start)
		}
	}
	return o
}

func bar(q core.Question) float32 {
	return strayBar + float32(sensitivityReach*(1-2*q.Sensitivity)) - strictStep*flag(q.Strict)
}

// strayOdds is the log-odds that the message fits neither topic nor anchor.
func (l *Local) strayOdds(s *scene, q core.Question) float32 {
	m := s.last()
	odds := l.weights.Verdicts.Score(s.verdictFeatures(m, s.topic(m)))
	if anchor := s.anchor(m); q.Anchor.Since != q.Topic.Since && len(anchor) > 0 {
		odds = min(odds, l.weights.Verdicts.Score(s.verdictFeatures(m, anchor)))
	}
	return odds
}

func (l *Local) likeliestStart(s *scene, shiftAfter int) (start int, odds float32) {
	odds = -100
	for _, b := range s.starts(shiftAfter) {
		if x := l.weights.Shifts.Score(s.shiftFeatures(b, &l.weights.Verdicts)); x > odds {
			start, odds = b, x
		}
	}
	return start, odds
}
