package judge

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// verdictFeatures describes line i as the next after a context, which must not
// be empty: how it resembles the context, how it is put, and what kind of talk
// the context is. No feature names a subject.
func (s *scene) verdictFeatures(i int, context *group, t *tie) []float32 {
	// In one person's statements nothing is a reply, so resemblance counts for more.
	alone := flag(s.isMonologue(i, context))
	f := append(make([]float32, 0, 64), alone*min(t.centre, 0.4), alone*min(t.best, 0.5),
		t.centre, t.mean, t.peak, t.first, t.latest, t.matched, t.best, t.second, t.answered, t.steady, t.repeated, t.novel, alone)
	f = s.lines[i].appendForm(s.appendTrail(f, i, context, t))
	return s.appendTalk(f, i, context)
}

// weigh returns how line i resembles a context, and the log-odds that it strays
// from it.
func (s *scene) weigh(i int, context *group, verdicts *Network) (tie, float32) {
	t := s.tie(i, context)
	return t, verdicts.Score(s.verdictFeatures(i, context, &t))
}

// appendTrail says how much more line i resembles the strays just before it than
// the context: a digression may go on for a message or two.
func (s *scene) appendTrail(f []float32, i int, context *group, t *tie) []float32 {
	from := i
	for from > max(s.recent, i-2, context.lines[len(context.lines)-1]+1) && s.lines[from-1].Stray {
		from--
	}
	if from == i {
		return append(f, 0, 0, 0)
	}
	trail := s.tie(i, s.span(from, i))
	return append(f, 1, max(0, trail.centre-t.centre), max(0, trail.best-t.best))
}

func (s *scene) isMonologue(i int, context *group) bool {
	return !slices.ContainsFunc(context.lines, func(j int) bool {
		l := &s.lines[j]
		return l.asks || l.Role != s.lines[i].Role || l.Author != s.lines[i].Author || l.classes.has(you|wish)
	})
}

func (r *reading) appendForm(f []float32) []float32 {
	var weight, names float32
	for k := range r.asked() {
		if t := &r.terms[k]; t.name {
			names += t.weight
		} else {
			weight += t.weight
		}
	}
	f = append(f, saturate(r.words, 8), saturate(weight, 2), saturate(names, 1), flag(r.strong == 0),
		flag(r.sentences > 1), flag(r.asks), flag(r.opening&functional == 0), flag(r.introduces))
	for _, c := range [...]class{reply | thanks, link, wh, auxiliary, self, pointer, definite | own} {
		f = append(f, flag(r.opening.has(c)))
	}
	for _, c := range [...]class{self, own, we, you, pointer, other, definite, indefinite, reply, thanks | farewell, wish, timeWord, number} {
		f = append(f, flag(r.classes.has(c)))
	}
	return f
}

func (s *scene) appendTalk(f []float32, i int, context *group) []float32 {
	var terms int
	var personal, owning, asking, timed float32
	for _, j := range context.lines {
		l := &s.lines[j]
		terms += len(l.terms)
		personal += flag(l.classes.has(self | own | we | you))
		owning += flag(l.classes.has(own))
		asking += flag(l.asks)
		timed += flag(l.classes.has(timeWord))
	}
	n := float32(len(context.lines))
	m, last := &s.lines[i], &s.lines[context.lines[len(context.lines)-1]]
	return append(f, context.cohesion, saturate(terms, 20), personal/n, owning/n, asking/n, timed/n,
		flag(last.endsAsking), flag(last.asks && last.classes.has(wh)), flag(last.classes.has(you)),
		flag(last.classes.has(timeWord)), saturate(last.words, 12),
		flag(last.Role != m.Role || last.Author != m.Author))
}

// mayStray is true for a user's message that names something.
func (l *sceneLine) mayStray() bool { return l.byUser() && l.strong > 0 }

func (l *sceneLine) byUser() bool { return l.Role != events.RoleAssistant }
