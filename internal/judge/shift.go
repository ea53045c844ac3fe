package judge

const (
	// lateness is by how many messages a change may be found late and still be
	// placed where it began.
	lateness = 3
	// runContext is how many of a run's lines a later one is compared with.
	runContext = 6
)

// starts lists the lines at which a run of at least shiftAfter may begin: the
// few latest, and the first of an unbroken series of strays.
func (s *scene) starts(shiftAfter int) []int {
	streak := s.last()
	for streak > s.recent && s.lines[streak-1].Stray {
		streak--
	}
	var starts []int
	latest := len(s.lines) - shiftAfter
	for b := latest; b >= s.recent; b-- {
		if b < latest-lateness && b != streak || s.lines[b].strong == 0 {
			continue
		}
		if before := s.topic(b); len(before) > 0 && s.covered(b, before) {
			starts = append(starts, b)
		}
	}
	return starts
}

// shiftFeatures describes the lines from b on as a new topic: how the talk
// before them ended, how they begin, and whether the later ones belong with the
// first or with the old topic.
func (s *scene) shiftFeatures(b int, verdicts *Network) []float32 {
	before := s.topic(b)
	first, previous := &s.lines[b], &s.lines[b-1]
	t, near := s.tie(b, before), s.tie(b, span(max(0, b-2), b))
	f := append(make([]float32, 0, 64),
		s.strayness(b, before, verdicts), t.mean, t.peak, t.matched, t.best, t.novel, near.peak, near.best,
		saturate(len(before), 4), saturate(s.last()-b, 3),
		flag(first.byUser()), flag(first.asks), flag(first.endsAsking), saturate(first.words, 8),
		flag(first.opening.has(reply|thanks|link)), flag(first.classes.has(greeting|aside)),
		flag(previous.Stray), flag(previous.endsAsking), flag(previous.classes.has(thanks|farewell)),
		flag(previous.classes.has(other)), saturate(previous.strong, 2),
		flag(b > 1 && s.lines[b-2].classes.has(thanks|farewell)))
	for _, c := range [...]class{wish, indefinite, pointer, other, you, own} {
		f = append(f, flag(first.classes.has(c)))
	}
	return s.appendRun(f, b, before, verdicts)
}

// A standing says how a later line of a run stands to the old topic and to the
// run before it.
type standing struct{ strayOld, strayNew, peakOld, peakNew, bestOld, bestNew float32 }

func (s *scene) appendRun(f []float32, b int, before []int, verdicts *Network) []float32 {
	var second, final, sum standing
	var pull, loose, taken, assistants float32
	for i := b + 1; i <= s.last(); i++ {
		run := span(b, min(i, b+runContext))
		old, fresh := s.tie(i, before), s.tie(i, run)
		final = standing{s.strayness(i, before, verdicts), s.strayness(i, run, verdicts), old.peak, fresh.peak, old.best, fresh.best}
		if i == b+1 {
			second = final
		}
		sum = standing{
			sum.strayOld + final.strayOld, sum.strayNew + final.strayNew, sum.peakOld + final.peakOld,
			sum.peakNew + final.peakNew, sum.bestOld + final.bestOld, sum.bestNew + final.bestNew,
		}
		pull = max(pull, old.peak-fresh.peak)
		loose = max(loose, final.strayNew)
		taken = max(taken, s.tie(i, run[:1]).best)
		assistants += flag(!s.lines[i].byUser())
	}
	n := float32(max(1, s.last()-b))
	for _, st := range [...]standing{second, final} {
		f = append(f, st.strayOld, st.strayNew, st.peakOld, st.peakNew, st.bestOld, st.bestNew)
	}
	m := &s.lines[s.last()]
	return append(f, sum.strayOld/n, sum.strayNew/n, sum.peakOld/n, sum.peakNew/n, sum.bestOld/n, sum.bestNew/n,
		pull, loose, taken, assistants/n, flag(m.byUser()), saturate(m.strong, 2),
		flag(m.classes.has(thanks|farewell)), flag(s.lines[s.last()-1].endsAsking))
}

// strayness is the verdict model's log-odds, squeezed between -1 and 1.
func (s *scene) strayness(i int, context []int, verdicts *Network) float32 {
	x := verdicts.Score(s.verdictFeatures(i, context))
	return x / (3 + max(x, -x))
}

// returns says whether the run from b is about the anchor's subject.
func (s *scene) returns(b int) bool {
	anchor := s.anchor(b)
	var sum, telling float32
	for i := b; i <= s.last(); i++ {
		if s.lines[i].strong > 0 {
			t := s.tie(i, anchor)
			sum += (t.peak + t.matched) / 2
			telling++
		}
	}
	return sum > returnLikeness*telling
}

// returnLikeness is how closely a run must resemble the anchor to be a return.
const returnLikeness = 0.3

func span(from, to int) []int {
	indexes := make([]int, to-from)
	for i := range indexes {
		indexes[i] = from + i
	}
	return indexes
}
