package judge

import "github.com/echo/echo/internal/core/topic"

// What follows is for the program in ./fit.

// Resemblances counts the first verdict features, which say how like an answer a
// message is, and how like its topic. More of any must not make a stray more likely.
const Resemblances = 17

// With returns the same judge with other weights.
func (l *Local) With(w Weights) *Local {
	return &Local{reader: l.reader, weights: w, readings: l.readings}
}

// VerdictFeatures returns what Weights.Verdicts would be given for the message
// and its topic, or nil if the judge would not consult it.
func (l *Local) VerdictFeatures(q topic.Case) []float32 {
	s := l.scene(q)
	m, topic := s.last(), s.topic(s.last())
	if !s.covered(m, topic) {
		return nil
	}
	t := s.tie(m, topic)
	return s.verdictFeatures(m, topic, &t)
}

// A Candidate is a streak of the latest messages that may be a new topic.
type Candidate struct {
	Streak int
	// Features are what Weights.Shifts is given. They depend on Weights.Verdicts.
	Features []float32
}

// Candidates returns the streaks that the judge would consider.
func (l *Local) Candidates(q topic.Case) []Candidate {
	s := l.scene(q)
	s.lines[s.last()].Stray = l.verdict(s, q).Stray
	var candidates []Candidate
	for _, b := range s.starts(max(2, q.ShiftAfter)) {
		if f := s.shiftFeatures(b, &l.weights.Verdicts); f != nil {
			candidates = append(candidates, Candidate{len(s.lines) - b, f})
		}
	}
	return candidates
}
