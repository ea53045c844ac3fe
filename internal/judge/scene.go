package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
)

// A scene is a case's lines, each once, in order, with the message last.
// Lines are named by their index in it.
type scene struct {
	lines []sceneLine
	// recent is the first of the lines that run without a gap to the message.
	recent int
	// away says that the topic is not the anchor.
	away bool
	// multilingual says that the table covers other languages than English.
	multilingual bool
}

type sceneLine struct {
	core.Line
	*reading
	inTopic, inAnchor bool
	// pairs compares this line with each earlier one, and rough holds the cosines
	// of their sketches. Each is made when first needed.
	pairs []pair
	rough []float32
}

func (l *Local) scene(q topic.Case) *scene {
	s := &scene{multilingual: l.reader.multilingual, lines: make([]sceneLine, 0, len(q.Anchor.Lines)+len(q.Topic.Lines)+len(q.Recent)+1)}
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
	s.recent, s.away = max(0, len(s.lines)-len(q.Recent)), q.Anchor.Since != q.Topic.Since
	s.lines = append(s.lines, sceneLine{Line: q.Message, reading: l.read(q.Message.Text)})
	return s
}

func (s *scene) last() int { return len(s.lines) - 1 }

func (s *scene) pair(i, earlier int) *pair {
	a, b := &s.lines[i], &s.lines[earlier]
	if a.pairs == nil {
		a.pairs = make([]pair, i)
	}
	p := &a.pairs[earlier]
	if p.earlier == 0 {
		*p = a.pairWith(b.reading)
	}
	return p
}

// A group is some of a scene's lines, in order, as the context of a later one.
type group struct {
	lines []int
	// norm is the length of the sum of their vectors, each times its mass, and
	// cohesion the mean cosine between two of them.
	norm, cohesion float32
	spelling
}

// topic groups the topic's lines before end.
func (s *scene) topic(end int) *group {
	return s.group(0, end, func(l *sceneLine) bool { return l.inTopic })
}

// anchor groups the anchor's lines before end.
func (s *scene) anchor(end int) *group {
	return s.group(0, end, func(l *sceneLine) bool { return l.inAnchor })
}

func (s *scene) span(from, end int) *group {
	return s.group(from, end, func(*sceneLine) bool { return true })
}

func (s *scene) group(from, end int, wanted func(*sceneLine) bool) *group {
	g := &group{lines: make([]int, 0, end-from)}
	var own, shared, weight float32
	for i := from; i < end; i++ {
		l := &s.lines[i]
		if !wanted(l) {
			continue
		}
		rough := s.roughCosines(i)
		for _, j := range g.lines {
			both := l.mass * s.lines[j].mass
			shared += both * rough[j]
			weight += both
		}
		own += l.mass * l.mass
		g.lines = append(g.lines, i)
		g.add(l.spelling)
	}
	g.norm = float32(math.Sqrt(float64(own + 2*max(0, shared))))
	g.cohesion = shared / (weight + 1)
	return g
}

func (s *scene) roughCosines(i int) []float32 {
	l := &s.lines[i]
	if l.rough == nil {
		l.rough = make([]float32, i)
		for j := 0; j < i && l.mass > 0; j++ {
			l.rough[j] = l.sketch.cosine(&s.lines[j].sketch)
		}
	}
	return l.rough
}

// covered says whether line i and its context are in a language that the judge knows.
func (s *scene) covered(i int, context *group) bool {
	return len(context.lines) > 0 && (s.multilingual || context.english() && s.lines[i].english())
}
