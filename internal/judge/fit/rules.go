package main

import (
	"log"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/judge/fit/play"
	"github.com/echo/echo/pkg/events"
)

var (
	nsimt  = events.DefaultSettings().With(events.Options{Topic: "NSIMT"})
	nsnmt2 = events.DefaultSettings().With(events.Options{Topic: "NSNMT2"})
	nsate2 = events.DefaultSettings().With(events.Options{Topic: "NSATE2"})
)

// A proxy answers cases in a judge's place. It writes no labels, since they
// change no verdict.
type proxy struct {
	*judge.Local
	weigh func(topic.Case) topic.Opinion
}

func (p proxy) Weigh(q topic.Case) topic.Opinion { return p.weigh(q) }
func (p proxy) Label([]core.Line, bool) string   { return "topic" }

// play ends the program if the rules refuse the record.
func (r record) play(settings events.Settings, j *judge.Local, weigh func(topic.Case) topic.Opinion) []play.Outcome {
	messages := make([]events.Message, len(r))
	for i, m := range r {
		messages[i] = events.Message{Role: m.Role, Author: m.Author, Text: m.Text}
	}
	outcomes, err := play.Record(messages, settings, proxy{j, weigh})
	if err != nil {
		log.Fatalf("fit: record %q: %v", r[0].Record, err)
	}
	return outcomes
}
