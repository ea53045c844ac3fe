package main

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/judge"
)

// A source is a set of records, and how much each of their examples counts.
type source struct {
	records []record
	weight  float32
}

// fit finds both networks. Each is first fitted to the questions that perfect
// opinions lead to, and then also to those that its own lead to.
func fit(j *judge.Local, c corpus) judge.Weights {
	p := newComposer(c)
	var w judge.Weights

	// The shifts-tasks file shares the subjects of the pertinence file, so it is
	// kept from the verdicts: a held-out subject must be unseen.
	strays := []source{
		{c.pertinence, 1.5}, {p.tasksWithStrays(), 0.5}, {p.chatsWithStrays(), 0.7}, {p.talksWithStrays(8), 0.8},
	}
	examples := verdictExamples(j, strays, false)
	w.Verdicts = train(examples, judge.Resemblances)
	w.Verdicts = train(append(examples, verdictExamples(j.With(w), strays, true)...), judge.Resemblances)

	shifts := []source{
		{c.tasks, 1}, {c.chitchat, 1}, {c.pertinence, 0.5},
		{p.joinedTalks(5), 1}, {p.scatteredTalks(3), 1}, {p.talksWithStrays(3), 1},
	}
	examples = shiftExamples(j.With(w), shifts, false)
	w.Shifts = train(examples, 0)
	w.Shifts = train(append(examples, shiftExamples(j.With(w), shifts, true)...), 0)
	return w
}

func verdictExamples(j *judge.Local, sources []source, closedLoop bool) []example {
	var examples []example
	for _, s := range sources {
		for i, r := range s.records {
			ru := nsnmt2
			ru.first = 1 + i%2
			play(r, ru, j, func(q core.Question) core.Opinion {
				m := r[q.Message.N-1]
				if f := j.VerdictFeatures(q); f != nil && !m.open {
					examples = append(examples, example{f, m.OffTopic, s.weight})
				}
				if closedLoop {
					return j.Weigh(q)
				}
				return core.Opinion{Stray: m.OffTopic}
			})
		}
	}
	return examples
}

func shiftExamples(j *judge.Local, sources []source, closedLoop bool) []example {
	var examples []example
	for _, s := range sources {
		for i, r := range s.records {
			ru := nsate2
			if i%8 == 7 {
				ru.shiftAfter = 2
			}
			play(r, ru, j, func(q core.Question) core.Opinion {
				seen := r[:q.Message.N]
				for _, c := range j.Candidates(q) {
					if yes, known := isNewTopic(seen, c.Run, q); known {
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

// isNewTopic says whether the last run messages are one whole thread that the
// talk has not been on before. After a change that was missed, it is not known
// whether a late one is better than none.
func isNewTopic(seen record, run int, q core.Question) (yes, known bool) {
	start := len(seen) - run
	if run == threadLength(seen) {
		return seen[start].Shift || seen[start].OffTopic, true
	}
	began := len(seen) - threadLength(seen)
	missed := began < start && seen[began].Shift && began >= q.Recent[0].N && run+4 < threadLength(seen)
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
// there are examples of longer runs too. Strays are the judge's own.
func perfectRun(j *judge.Local, seen record, q core.Question) core.Opinion {
	run := threadLength(seen)
	start := len(seen) - run
	due := run == q.ShiftAfter+start%3
	q.ShiftAfter = 0
	o := j.Weigh(q)
	if due && seen[start].Shift {
		o.Run = run
	}
	return o
}
