// Package play runs a conversation through the real topic rules, so that each
// of a judge's opinions shapes its later questions as it does in a pipeline.
package play

import (
	"encoding/json"
	"strconv"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// A Judge has the methods of the local judge.
type Judge interface {
	Weigh(core.Question) core.Opinion
	HasSubject(text string) bool
	Label(lines []core.Line, strict bool) string
}

// An Outcome is what became of a message.
type Outcome struct {
	Excluded bool
	// Opens says that a change of topic starts here.
	Opens bool
	// Opinion is the judge's, if it was asked.
	Opinion core.Opinion
}

// Record returns an outcome for each message.
func Record(messages []events.Message, settings events.Settings, j Judge) ([]Outcome, error) {
	empty := func(keys []string) ([][]byte, error) { return make([][]byte, len(keys)), nil }
	s := core.NewState("play", empty, nil)
	for i, m := range messages {
		m.ID = strconv.Itoa(i)
		if err := s.Apply(core.Delivery{Command: events.Command{Message: m}, Defaults: settings}); err != nil {
			return nil, err
		}
	}
	o := oracle{j, make([]Outcome, len(messages))}
	for more := true; more && s.Err() == nil; {
		more = s.Judge(o)
	}
	change, err := s.Change("played")
	if err != nil {
		return nil, err
	}
	for _, e := range change.Events {
		if err := o.note(e.Event); err != nil {
			return nil, err
		}
	}
	return o.outcomes, nil
}

type oracle struct {
	Judge
	outcomes []Outcome
}

func (o oracle) Opinion(q core.Question) (core.Opinion, core.Credit) {
	opinion := o.Weigh(q)
	o.outcomes[q.Message.N-1].Opinion = opinion
	return opinion, core.Credit{}
}

func (o oracle) note(e events.Event) error {
	var data struct {
		ID    int `json:"id,string"`
		Since int `json:"since,string"`
	}
	var err error
	switch e.Type {
	case events.MessageIncluded, events.MessageExcluded:
		err = json.Unmarshal(e.Data, &data)
		o.outcomes[data.ID].Excluded = e.Type == events.MessageExcluded
	case events.TopicChanged:
		err = json.Unmarshal(e.Data, &data)
		o.outcomes[data.Since].Opens = true
	}
	return err
}
