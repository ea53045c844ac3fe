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
	f := s.appendAnswer(make([]float32, 0, 96), i, context)
	f = append(f, alone*min(t.centre, 0.4), alone*min(t.best, 0.5),
		t.centre, t.mean, t.peak, t.first, t.latest, t.matched, t.best, t.second, t.answered, t.steady, t.repeated, t.novel, alone)
	f = s.appendOpening(f, i, context, t)
	f = s.lines[i].appendForm(s.appendTrail(f, i, context, t))
	return s.appendTalk(f, i, context)
}

// weigh returns how line i resembles a context, and the log-odds that it strays
// from it.
func (s *scene) weigh(i int, context *group, verdicts *Network) (tie, float32) {
	t := s.tie(i, context)
	return t, verdicts.score(s.verdictFeatures(i, context, &t))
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

// appendOpening says how much line i is like the start of another talk, which greets,
// asks for something, and has more that is new than the talk's lines have in all.
func (s *scene) appendOpening(f []float32, i int, context *group, t *tie) []float32 {
	m := &s.lines[i]
	var fresh, all, usual float32
	for k, term := range m.asked() {
		all += term.weight
		fresh += term.weight * (1 - t.match[k])
	}
	for _, j := range context.lines {
		usual += float32(s.lines[j].strong) / float32(len(context.lines))
	}
	// In a language whose greeting has no gloss, the talk's first word may be one.
	restarts := m.lead == s.lines[0].lead && (m.opening.has(greeting) || !m.opening.has(functional))
	strong, greets := float32(m.strong), flag(m.classes.has(greeting))
	return append(f, greets, greets*saturate(strong, 4), flag(restarts), flag(m.orders), saturate(strong, 8),
		strong/(strong+usual+0.1), strong/float32(m.words+1), fresh/askedTerms, fresh/(all+0.1))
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
	for _, c := range [...]class{self, own, we, you, pointer, other, definite, indefinite, reply, thanks | farewell, wish, timeWord, number, order, wh, link} {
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
