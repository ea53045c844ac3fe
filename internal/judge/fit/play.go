package main

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/pkg/events"
)

// rules are a record's options, as far as they concern a judge.
type rules struct {
	first, shiftAfter int
	sensitivity       float64
}

var (
	nsnmt2 = rules{first: 2, sensitivity: 0.5}
	nsate2 = rules{first: 2, shiftAfter: 3, sensitivity: 0.5}
)

// An outcome is what became of a message.
type outcome struct{ excluded, opens, unsure bool }

// play folds a record. Each opinion shapes the later questions.
func play(r record, ru rules, j *judge.Local, weigh func(core.Question) core.Opinion) []outcome {
	out := make([]outcome, len(r))
	q := core.Question{ShiftAfter: ru.shiftAfter, Sensitivity: ru.sensitivity}
	stray := false
	for i, m := range r {
		line := core.Line{N: i + 1, Role: m.Role, Author: m.Author, Text: m.Text[:min(len(m.Text), 1000)]}
		var o core.Opinion
		if i < ru.first || len(q.Topic.Lines) == 0 {
			if (i < ru.first || ru.shiftAfter > 0) && j.HasSubject(m.Text) {
				q.Topic.Lines = append(q.Topic.Lines, line)
				q.Topic.Since = q.Topic.Lines[0].N
				q.Anchor = q.Topic
			}
			q.Recent = append(q.Recent, line)
			continue
		}
		if m.Role == events.RoleUser || ru.shiftAfter > 0 {
			q.Message = line
			o = weigh(q)
		}
		if m.Role == events.RoleUser {
			stray = o.Stray
		}
		line.Stray, out[i].excluded, out[i].unsure = stray, stray, o.Unsure
		q.Recent = append(q.Recent, line)
		if ru.shiftAfter > 0 && o.Run >= ru.shiftAfter && o.Run <= len(q.Recent) && line.N-o.Run+1 > q.Topic.Since {
			q.Recent = slices.Clone(q.Recent[len(q.Recent)-o.Run:])
			for k := range q.Recent {
				q.Recent[k].Stray, out[q.Recent[k].N-1].excluded = false, false
			}
			stray, out[i-o.Run+1].opens = false, true
			q.Topic = core.Subject{Since: q.Recent[0].N, Lines: slices.Clone(q.Recent)}
			if o.Returns {
				q.Topic = q.Anchor
			}
		} else if !stray && len(q.Topic.Lines) < 8 {
			q.Topic.Lines = append(slices.Clip(q.Topic.Lines), line)
			if q.Topic.Since == q.Anchor.Since {
				q.Anchor = q.Topic
			}
		}
		q.Recent = q.Recent[max(0, len(q.Recent)-16):]
	}
	return out
}
