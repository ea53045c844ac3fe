// Package query answers the reads of a record, but for its context.
package query

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Describe returns the record's description, but for its Seq.
func Describe(s *core.Snapshot) (events.Record, error) {
	if err := s.Exists(); err != nil {
		return events.Record{}, err
	}
	r := events.Record{
		Record: s.Record(), Title: s.Log.Settings.Title, User: s.Log.Settings.User,
		Topic: s.Topic.Current().LabelOrNone(), Anchor: s.Topic.Anchor.LabelOrNone(), Options: s.Settings(),
		Messages: s.Log.Count, Removed: s.Log.Removed, Settled: s.Window.Cursor, Summary: s.Window.Text, Elicitations: []events.Elicitation{},
		Tokens:    events.Tokens{History: s.Log.SystemCost + s.Log.Tokens, Window: s.Log.SystemCost + s.SummaryCost() + s.Slots.Load().Tokens},
		Usage:     events.RecordUsage{Verdicts: s.Topic.Verdicts, Labels: s.Topic.Labels, Summaries: s.Window.Usage, Agent: s.Agent.Usage},
		UpdatedAt: s.Log.Updated,
	}
	if usage := s.Log.Thread.Usage; usage.Requests > 0 {
		r.Usage.Proxy = &usage
	}
	if run := s.Agent.Run; run != nil {
		r.Run = &events.Run{Run: run.ID, Message: run.Message}
		for q := range run.OpenQuestions() {
			r.Elicitations = append(r.Elicitations, q.Event(run.ID))
		}
	}
	return r, nil
}

// Excluded gives the verdict on the message at a position, once there is one.
func Excluded(s *core.Snapshot, n int) (excluded, judged bool) {
	if n > s.Topic.Cursor {
		return false, false
	}
	return s.Verdicts.Need(n).Excluded(), true
}
