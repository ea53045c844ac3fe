package judge

// prompt returns the line that line i may answer, or nil. It is another speaker's and asks
// for something: the line before, or else the context's last, since a stray may come between.
func (s *scene) prompt(i int, context *group) *sceneLine {
	m := &s.lines[i]
	for _, j := range [...]int{i - 1, context.lines[len(context.lines)-1]} {
		l := &s.lines[j]
		if other := l.Role != m.Role || l.Author != m.Author; other && (l.asks || l.classes.has(plea) && l.classes.has(you|self)) {
			return l
		}
	}
	return nil
}

// answers says that line i is plainly an answer: the assistant has just asked for something in
// particular, and the line neither asks nor requests. Its subject is then no matter.
func (s *scene) answers(i int, context *group) bool {
	p := s.prompt(i, context)
	if p != &s.lines[i-1] || p.byUser() || p.offers() {
		return false
	}
	// Glosses miss many an imperative, so a request passes for a statement more often.
	isOpen := !s.multilingual || p.classes.has(wh|plea)
	return isOpen && s.lines[i].states()
}

// offers is true for "Anything else?" and "How can I help?", which invite any subject.
func (r *reading) offers() bool {
	c := r.classes
	return c.has(other) && (!c.has(wh) || c.has(self)) || c.has(self) && c.has(wish)
}

// states says that a text neither asks nor requests.
func (r *reading) states() bool {
	return !r.asks && !r.openings.has(auxiliary) && !r.classes.has(wh|wish|you|order|greeting)
}

// appendAnswer says in what ways line i may be an answer.
func (s *scene) appendAnswer(f []float32, i int, context *group) []float32 {
	p, m := s.prompt(i, context), &s.lines[i]
	if p == nil {
		return append(f, 0, 0, 0, 0)
	}
	verbless := m.states() && !m.classes.has(auxiliary|self)
	givesAmount := p.classes.has(wh) && m.classes.has(timeWord|number) && !m.classes.has(wh)
	tellsOfSelf := p.classes.has(you) && !p.offers() && m.classes.has(self|own|we) && !m.asks && !m.classes.has(wh)
	return append(f, flag(m.states()), flag(verbless), flag(givesAmount), flag(tellsOfSelf))
}
