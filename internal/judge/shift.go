package judge

const (
	// lateness is by how many messages a change may be found late and still be
	// placed where it began.
	lateness = 4
	// streakContext is how many of a streak's lines a later one is compared with.
	streakContext = 6
	// A stray belongs to a streak only if it resembles it by more than chanceCosine,
	// or reads as a reply: its log-odds of straying from the streak are below replyOdds.
	chanceCosine = 0.11
	replyOdds    = -1.5
)

// starts lists the lines at which a streak may begin: the few latest, and the first
// of an unbroken series of strays. A streak begins and ends with a line that names
// something, and a bare "thanks" does not count toward shiftAfter.
func (s *scene) starts(shiftAfter int) []int {
	if s.lines[s.last()].strong == 0 {
		return nil
	}
	streak := s.last()
	for streak > s.recent && s.lines[streak-1].Stray {
		streak--
	}
	var starts []int
	telling := 0
	for b := s.last(); b > s.recent; b-- {
		if len(s.lines[b].terms) > 0 {
			telling++
		}
		timely := len(s.lines)-b <= shiftAfter+lateness || b == streak
		if telling >= shiftAfter && timely && s.lines[b].strong > 0 && s.covered(b, s.topic(b)) {
			starts = append(starts, b)
		}
	}
	return starts
}

// shiftFeatures describes the lines from b on as a new topic: how the talk
// before them ended, how they begin, and whether the later ones belong with the
// first or with the old topic. It returns nil if they are not about one subject.
func (s *scene) shiftFeatures(b int, verdicts *Network) []float32 {
	before := s.topic(b)
	first, previous := &s.lines[b], &s.lines[b-1]
	t, odds := s.weigh(b, before, verdicts)
	near := s.tie(b, s.span(max(0, b-2), b))
	f := append(make([]float32, 0, 80),
		squeeze(odds), t.centre, t.peak, t.matched, t.best, t.novel, near.peak, near.best, near.latest, near.answered,
		saturate(len(before.lines), 4), before.cohesion, saturate(s.last()-b, 3), s.homeward(b),
		flag(first.byUser()), flag(first.asks), flag(first.endsAsking), saturate(first.words, 8), flag(first.sentences > 1),
		flag(first.opening.has(reply|thanks|link)), flag(first.classes.has(greeting|aside)),
		flag(previous.Stray), flag(previous.endsAsking), flag(previous.classes.has(thanks|farewell)),
		flag(previous.classes.has(other)), flag(previous.opening.has(reply)), saturate(previous.strong, 2),
		flag(b > 1 && s.lines[b-2].classes.has(thanks|farewell)))
	for _, c := range [...]class{wish, indefinite, pointer, other, you, own, self} {
		f = append(f, flag(first.classes.has(c)))
	}
	across := s.tie(b+1, s.span(b-1, b))
	f = append(f, across.centre, across.best, flag(previous.asks), flag(previous.classes.has(self)),
		flag(previous.classes.has(you)), flag(s.lines[b+1].classes.has(self)), flag(s.lines[b+1].asks))
	var raised, personal, chatty float32
	for k := range first.asked() {
		if term := &first.terms[k]; term.inQuestion {
			raised = max(raised, term.weight*(1-t.match[k]))
		}
	}
	for _, l := range s.lines[max(0, b-4):] {
		personal += flag(l.classes.has(self | own))
		chatty += flag(!l.byUser() && l.classes.has(own))
	}
	f = append(f, raised, min(1, chatty), personal/float32(len(s.lines)-max(0, b-4)))
	return s.appendRun(f, b, before, verdicts)
}

// A standing says how a later line of a streak stands to the old topic and to the
// streak before it, in turn by its odds of being a stray, its cosine and its best
// matched term. Last comes how well it takes up a term that the streak brought in.
type standing [7]float32

func (s *scene) appendRun(f []float32, b int, before *group, verdicts *Network) []float32 {
	var second, final, mean standing
	var pull, assistants float32
	loosest, weakest, n := float32(-1), float32(1), float32(s.last()-b)
	for i := b + 1; i <= s.last(); i++ {
		l := &s.lines[i]
		old, oldOdds := s.weigh(i, before, verdicts)
		streak, streakOdds := s.weigh(i, s.span(b, min(i, b+streakContext)), verdicts)
		if l.byUser() && l.Stray && streakOdds > replyOdds && streak.centre < chanceCosine {
			return nil
		}
		var uptake float32
		for k := range l.asked() {
			uptake = max(uptake, l.terms[k].weight*(streak.match[k]-old.match[k]))
		}
		final = standing{squeeze(oldOdds), squeeze(streakOdds), old.centre, streak.centre, old.best, streak.best, uptake}
		if i == b+1 {
			second = final
		}
		for k := range mean {
			mean[k] += final[k] / n
		}
		pull, loosest = max(pull, old.centre-streak.centre), max(loosest, squeeze(streakOdds))
		if l.byUser() && l.strong > 0 {
			weakest = min(weakest, max(streak.centre, streak.best/2))
		}
		assistants += flag(!l.byUser()) / n
	}
	m := &s.lines[s.last()]
	f = append(append(append(f, second[:]...), final[:]...), mean[:]...)
	return append(f, pull, loosest, min(weakest, 0.4), assistants, flag(m.byUser()), saturate(m.strong, 2),
		flag(m.classes.has(thanks|farewell)), flag(s.lines[s.last()-1].endsAsking), flag(s.lines[b+1].opening.has(reply)))
}

// squeeze maps log-odds between -1 and 1.
func squeeze(odds float32) float32 { return odds / (3 + max(odds, -odds)) }

// homeward says how closely the streak from b resembles the anchor, if the talk has
// left that.
func (s *scene) homeward(b int) float32 {
	if !s.away {
		return 0
	}
	anchor := s.anchor(b)
	var sum, telling float32
	for i := b; i <= s.last(); i++ {
		if s.lines[i].strong > 0 {
			t := s.tie(i, anchor)
			sum += max(t.centre, t.repeated)
			telling++
		}
	}
	return sum / max(1, telling)
}
