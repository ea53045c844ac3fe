package main

import (
	"slices"

	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/judge"
)

// A source is a set of records, and how much each of their examples counts.
type source struct {
	records []record
	weight  float32
	// loose says that subjects drift, so that a change is worth finding even if
	// another follows at once.
	loose bool
}

// fit finds both networks. Each is first fitted to the cases that perfect
// opinions lead to, and then also to those that its own lead to.
func fit(j *judge.Local, c corpus) judge.Weights {
	p := newComposer(c)
	var w judge.Weights

	// The shifts-tasks file shares the subjects of the pertinence file, so it is
	// kept from the verdicts: a held-out subject must be unseen.
	strays := []source{
		{c.pertinence, 1.5, false}, {p.tasksWithStrays(), 0.8, false}, {p.tasksWithOpenings(), 1, false},
		{c.support, 1, false}, {p.greetedAgain(p.supportWithStrays()), 1, false},
		{p.chatsWithStrays(), 0.7, false}, {p.talksWithStrays(8), 0.8, false},
		{p.notesWithStrays(8), 0.8, false}, {p.talksWithDigressions(2), 0.6, false}, {p.scatteredTalks(2), 0.6, false},
	}
	forVerdicts := restraint{falling: judge.Resemblances, decay: 0.001, members: 3}
	if len(c.languages) > 0 {
		// More members steady the odds in a language that is left out. The English table
		// does worse for talk without marks.
		forVerdicts.members = 6
		strays = append(strays, source{p.greetedAgain(p.othersWithStrays(12)), 1.5, false})
		strays = append(strays, evenly(p.greetedAgain(c.languages), 8000)...)
		for i := range strays {
			strays[i].records = someUnmarked(strays[i].records)
		}
	}
	examples := verdictExamples(j, strays, false)
	w.Verdicts = train(examples, forVerdicts)
	w.Verdicts = train(append(examples, verdictExamples(j.With(w), strays, true)...), forVerdicts)

	forShifts := restraint{decay: 0.005, members: 3}
	shifts := []source{
		{c.tasks, 1, false}, {c.chitchat, 1.6, true}, {c.pertinence, 2, false}, {c.support, 0.3, false},
		{p.joined(slices.Repeat(c.others, 4)), 1.5, false}, {p.othersWithStrays(3), 1, false},
		{p.joinedTalks(5), 1, false}, {p.scatteredTalks(4), 1.5, false}, {p.talksWithStrays(3), 1.5, false},
	}
	shifts = slices.Concat(shifts, evenly(p.joined(c.languages), 2000), evenly(c.languages, 5000))
	examples = shiftExamples(j.With(w), shifts, false)
	w.Shifts = train(examples, forShifts)
	w.Shifts = train(append(examples, shiftExamples(j.With(w), shifts, true)...), forShifts)
	return w
}

// evenly returns a source for each language, which counts as so many messages of weight 1.
func evenly(records []record, messages float32) (sources []source) {
	codes, of := byLanguage(records)
	for _, code := range codes {
		sources = append(sources, source{records: of[code], weight: messages / float32(len(slices.Concat(of[code]...)))})
	}
	return sources
}

func verdictExamples(j *judge.Local, sources []source, closedLoop bool) []example {
	var examples []example
	for _, s := range sources {
		for i, r := range s.records {
			settings := nsnmt2
			if i%3 == 0 {
				settings = nsimt
			}
			r.play(settings, j, func(q topic.Case) topic.Opinion {
				m := r[q.Message.N-1]
				if f := j.VerdictFeatures(q); f != nil && !m.open {
					examples = append(examples, example{f, m.OffTopic, s.weight})
				}
				if closedLoop {
					return j.Weigh(q)
				}
				return topic.Opinion{Stray: m.OffTopic}
			})
		}
	}
	return examples
}

func shiftExamples(j *judge.Local, sources []source, closedLoop bool) []example {
	var examples []example
	for _, s := range sources {
		for i, r := range s.records {
			settings := nsate2
			if i%8 == 7 {
				settings.ShiftAfter = 2
			}
			r.play(settings, j, func(q topic.Case) topic.Opinion {
				seen := r[:q.Message.N]
				for _, c := range j.Candidates(q) {
					if s.loose {
						examples = append(examples, looseExample(seen, c, s.weight))
					} else if yes, known := isNewTopic(seen, c.Streak, q); known {
						examples = append(examples, example{c.Features, yes, s.weight})
					}
				}
				if closedLoop {
					return j.Weigh(q)
				}
				return perfectRun(j, seen, q)
			})
		}
	}
	return examples
}

// looseExample weighs a change in chit-chat by what it does to Pk: one that is a
// message away from the label costs little.
func looseExample(seen record, c judge.Candidate, weight float32) example {
	start := len(seen) - c.Streak
	switch {
	case seen[start].Shift:
		return example{c.Features, true, 2 * weight}
	case seen[start-1].Shift || seen[start+1].Shift:
		return example{c.Features, false, weight / 2}
	}
	return example{c.Features, false, weight}
}

// isNewTopic says whether the last streak messages are one whole thread that the
// talk has not been on before. After a change that was missed, it is not known
// whether a late one is better than none.
func isNewTopic(seen record, streak int, q topic.Case) (yes, known bool) {
	start := len(seen) - streak
	if streak == threadLength(seen) {
		return seen[start].Shift || seen[start].OffTopic, true
	}
	began := len(seen) - threadLength(seen)
	missed := began < start && seen[began].Shift && began >= q.Recent[0].N && streak+4 < threadLength(seen)
	return false, !missed
}

// threadLength counts the latest messages that are in one thread.
func threadLength(seen record) int {
	for i, m := range slices.Backward(seen) {
		if m.thread != seen[len(seen)-1].thread {
			return len(seen) - 1 - i
		}
	}
	return len(seen)
}

// perfectRun changes the topic where the labels do, but sometimes late, so that
// there are examples of longer streaks too. Strays are the judge's own.
func perfectRun(j *judge.Local, seen record, q topic.Case) topic.Opinion {
	streak := threadLength(seen)
	start := len(seen) - streak
	due := streak == q.ShiftAfter+start%3
	q.ShiftAfter = 0
	o := j.Weigh(q)
	if due && seen[start].Shift {
		o.Streak = streak
	}
	return o
}
