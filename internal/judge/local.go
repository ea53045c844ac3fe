// Package judge is the local judge: it finds strays and changes of topic, and
// names topics, with no key and no network. docs/quality.md says how well.
package judge

import (
	"hash/maphash"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/embedding"
)

// Thresholds, in log-odds.
const (
	// strayBar is what makes a stray at the middle sensitivity. The ends of the
	// scale move it by sensitivityReach, and strictness lowers it by strictStep.
	strayBar         = 0.65
	sensitivityReach = 3.0
	strictStep       = 0.4
	// multilingualStep raises it in a dialogue for that table, which misses some of the words that
	// mark a reply, most of all in a language that it was not fitted to.
	multilingualStep = 0.7
	// shiftBar is what changes the topic, and shiftDoubt how near to it is unsure.
	shiftBar   = 0.0
	shiftDoubt = 0.3
	// returnLikeness, a cosine, is how closely a streak that returns resembles the anchor.
	returnLikeness = 0.25
)

// A band is a range of log-odds around the bar.
type band struct{ low, high float32 }

func (b band) holds(margin float32) bool { return b.low < margin && margin < b.high }

// A verdict within doubt is unsure. So is one within lastingDoubt, for doubtLines
// after that: errors come in clusters, and on a backlog the second case
// shares the first one's call.
var doubt, lastingDoubt = band{-2.75, 1}, band{-5, 3}

const doubtLines = 10

// cachedReadings holds the lines of about a thousand conversations, in some 50 MB. The
// multilingual table and its longer readings leave room for fewer.
const cachedReadings, cachedMultilingualReadings = 32768, 8192

// Local judges with a static embedding table and two small fitted models. It
// always gives the same answer to the same case, and is safe for concurrent
// use.
type Local struct {
	reader  *reader
	weights Weights
	// readings saves work only: each case repeats the lines of the last.
	readings *lru.Cache[[2]uint64, *reading]
}

// NewLocal returns a judge that uses the English or the multilingual table. With a
// nil table it judges by words alone, and less well.
func NewLocal(table *embedding.Table) *Local {
	size := cachedReadings
	if table.Kind() == embedding.Multilingual {
		size = cachedMultilingualReadings
	}
	readings, _ := lru.New[[2]uint64, *reading](size) // fails only for a size below 1
	return &Local{reader: newReader(table), weights: fitted(table.Kind()), readings: readings}
}

// textSeeds make the key of a text, which is not kept: it may be long, or erased.
var textSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (l *Local) read(text string) *reading {
	key := [2]uint64{maphash.String(textSeeds[0], text), maphash.String(textSeeds[1], text)}
	r, ok := l.readings.Get(key)
	if !ok {
		r = l.reader.read(text)
		l.readings.Add(key, r)
	}
	return r
}

// Weigh says how a message stands to the talk before it. A message that names
// nothing is never a stray, and nor is a plain answer. Without the multilingual table the
// same holds for one that is not in English, or follows talk that is not, but the
// opinion on it is unsure.
func (l *Local) Weigh(q topic.Case) topic.Opinion {
	s := l.scene(q)
	o := l.verdict(s, q)
	switch {
	case q.ShiftAfter == 1 && o.Stray:
		o.Streak = 1
	case q.ShiftAfter > 0:
		s.lines[s.last()].Stray = o.Stray
		start, odds := l.likeliestStart(s, max(2, q.ShiftAfter))
		o.Unsure = o.Unsure || band{-shiftDoubt, shiftDoubt}.holds(odds-shiftBar)
		if odds > shiftBar {
			o.Streak = len(s.lines) - start
			o.Returns = s.homeward(start) > returnLikeness
		}
	}
	return o
}

func (l *Local) verdict(s *scene, q topic.Case) topic.Opinion {
	m := s.last()
	if !s.lines[m].mayStray() {
		return topic.Opinion{}
	}
	bar := strayBar + float32(sensitivityReach*(1-2*q.Sensitivity)) - strictStep*flag(q.Strict)
	talk := s.topic(m)
	if s.multilingual && !s.isMonologue(m, talk) {
		bar += multilingualStep
	}
	odds, covered := l.strayOdds(s, m, talk)
	if !covered {
		return topic.Opinion{Unsure: true, Foreign: l.reader.table != nil && s.isForeign(m, talk)}
	}
	margin := odds - bar
	if s.answers(m, talk) {
		return topic.Opinion{Unsure: doubt.holds(margin)}
	}
	return topic.Opinion{Stray: margin > 0, Unsure: doubt.holds(margin) || lastingDoubt.holds(margin) && l.doubted(s, bar)}
}

// doubted says whether one of the latest messages was a close call.
func (l *Local) doubted(s *scene, bar float32) bool {
	for i := s.last() - 1; i >= max(2, s.recent, s.last()-doubtLines); i-- {
		if s.lines[i].mayStray() {
			if odds, covered := l.strayOdds(s, i, s.topic(i)); covered && doubt.holds(odds-bar) {
				return true
			}
		}
	}
	return false
}

// strayOdds is the log-odds that line i fits neither the topic nor the anchor.
func (l *Local) strayOdds(s *scene, i int, topic *group) (odds float32, covered bool) {
	if !s.covered(i, topic) {
		return 0, false
	}
	_, odds = s.weigh(i, topic, &l.weights.Verdicts)
	if !s.away {
		return odds, true
	}
	if anchor := s.anchor(i); len(anchor.lines) > 0 {
		_, fromAnchor := s.weigh(i, anchor, &l.weights.Verdicts)
		odds = min(odds, fromAnchor)
	}
	return odds, true
}

func (l *Local) likeliestStart(s *scene, shiftAfter int) (start int, odds float32) {
	odds = -100
	for _, b := range s.starts(shiftAfter) {
		f := s.shiftFeatures(b, &l.weights.Verdicts)
		if f == nil {
			continue
		}
		if x := l.weights.Shifts.score(f); x > odds {
			start, odds = b, x
		}
	}
	return start, odds
}
