package judge

import (
	"cmp"
	"slices"

	"github.com/echo/echo/internal/core"
)

// A scene is a question's lines, each once, in order, with the message last.
// Lines are named by their index in it.
type scene struct {
	lines []sceneLine
	// recent is the first of the lines that run without a gap to the message.
	recent int
}

type sceneLine struct {
	core.Line
	*reading
	inTopic, inAnchor bool
	// pairs compares this line with each earlier one, when first needed.
	pairs []pair
}

// A pair says how a line resembles an earlier one.
type pair struct {
	done   bool
	cosine float32
	// match has, for each asked term, the likeness of the closest earlier term.
	match [askedTerms]float32
}

func (l *Local) scene(q core.Question) *scene {
	s := &scene{lines: make([]sceneLine, 0, len(q.Anchor.Lines)+len(q.Topic.Lines)+len(q.Recent)+1)}
	add := func(line core.Line) *sceneLine {
		at, found := slices.BinarySearchFunc(s.lines, line.N, func(l sceneLine, n int) int { return cmp.Compare(l.N, n) })
		if !found {
			s.lines = slices.Insert(s.lines, at, sceneLine{Line: line, reading: l.read(line.Text)})
		}
		return &s.lines[at]
	}
	for _, line := range q.Anchor.Lines {
		add(line).inAnchor = true
	}
	for _, line := range q.Topic.Lines {
		add(line).inTopic = true
	}
	for _, line := range q.Recent {
		add(line).inTopic = !line.Stray
	}
	s.recent = max(0, len(s.lines)-len(q.Recent))
	s.lines = append(s.lines, sceneLine{Line: q.Message, reading: l.read(q.Message.Text)})
	return s
}

func (s *scene) last() int { return len(s.lines) - 1 }

// topic lists the topic's lines before end.
func (s *scene) topic(end int) []int {
	return s.pick(end, func(l *sceneLine) bool { return l.inTopic })
}

// anchor lists the anchor's lines before end.
func (s *scene) anchor(end int) []int {
	return s.pick(end, func(l *sceneLine) bool { return l.inAnchor })
}

func (s *scene) pick(end int, wanted func(*sceneLine) bool) []int {
	picked := make([]int, 0, end)
	for i := range end {
		if wanted(&s.lines[i]) {
			picked = append(picked, i)
		}
	}
	return picked
}

// covered says whether line i and its context are both in English.
func (s *scene) covered(i int, context []int) bool {
	var all language
	for _, j := range context {
		all.add(s.lines[j].language)
	}
	return all.english() && s.lines[i].english()
}

func (s *scene) pair(i, earlier int) *pair {
	a, b := &s.lines[i], &s.lines[earlier]
	if a.pairs == nil {
		a.pairs = make([]pair, i)
	}
	p := &a.pairs[earlier]
	if p.done {
		return p
	}
	p.done, p.cosine = true, a.sketch.cosine(&b.sketch)
	for k := range a.asked() {
		t := &a.terms[k]
		if _, same := slices.BinarySearch(b.stems, t.stem); same {
			p.match[k] = 1
			continue
		}
		for j := 0; j < len(b.terms) && t.sketch.dim > 0; j++ {
			// Likeness to a weak word says little of a word that is not weak.
			if u := &b.terms[j]; u.weight > weakWeight || t.weight <= weakWeight {
				p.match[k] = max(p.match[k], min(0.99, t.sketch.cosine(&u.sketch)))
			}
		}
	}
	return p
}

// A tie says how a line resembles a set of earlier lines. Each field lies
// between about 0 and 1.
type tie struct {
	// Cosines between whole lines: the mean, the highest, with the first two
	// lines and with the last.
	mean, peak, first, latest float32
	// How well the line's terms are matched: on average, the best and the second
	// best, the best in the last line, and the best by all lines on average.
	matched, best, second, answered, steady float32
	// The shares of the line's weight that are repeated words, and new ones.
	repeated, novel float32
}

func (s *scene) tie(i int, context []int) tie {
	var t tie
	var match, total [askedTerms]float32
	var telling float32
	terms := s.lines[i].asked()
	for _, j := range context {
		if len(s.lines[j].terms) == 0 {
			continue
		}
		p := s.pair(i, j)
		if telling++; telling <= 2 {
			t.first = max(t.first, p.cosine)
		}
		t.mean += p.cosine
		t.peak, t.latest, t.answered = max(t.peak, p.cosine), p.cosine, 0
		for k := range terms {
			match[k] = max(match[k], p.match[k])
			total[k] += likeness(p.match[k])
			t.answered = max(t.answered, terms[k].weight*likeness(p.match[k]))
		}
	}
	telling = max(1, telling)
	t.mean /= telling
	var weight float32
	for k := range terms {
		w, like := terms[k].weight, likeness(match[k])
		weight += w
		t.matched += w * like
		t.best, t.second = max(t.best, w*like), max(t.second, min(t.best, w*like))
		t.steady = max(t.steady, w*total[k]/telling)
		if match[k] == 1 {
			t.repeated += w
		}
		if !terms[k].name {
			t.novel += w * (1 - ramp(match[k], 0.15, 0.4))
		}
	}
	if weight > 0 {
		t.matched /= weight
		t.repeated /= weight
	}
	t.novel = saturate(t.novel, 2)
	return t
}

// likeness turns a cosine between words into 0 for chance and 1 for the same
// thing.
func likeness(cosine float32) float32 { return ramp(cosine, 0.12, 0.6) }

// saturate maps an amount to [0, 1), reaching a half at half.
func saturate[T int | float32](amount T, half float32) float32 {
	return float32(amount) / (float32(amount) + half)
}

func flag(b bool) float32 {
	if b {
		return 1
	}
	return 0
}
