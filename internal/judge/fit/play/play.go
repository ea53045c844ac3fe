// Package play runs a conversation through the real topic rules, so that each
// of a judge's opinions shapes its later cases as it does in a pipeline.
package play

import (
	"encoding/json"
	"strconv"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/pkg/events"
)

// A Judge has the methods of the local judge.
type Judge interface {
	Weigh(topic.Case) topic.Opinion
	HasTopic(text string) bool
	Label(lines []core.Line, strict bool) string
}

// An Outcome is what became of a message.
type Outcome struct {
	Excluded bool
	// Opens says that a change of topic starts here.
	Opens bool
	// Opinion is the judge's, if it was asked.
	Opinion topic.Opinion
}

// Record returns an outcome for each message.
func Record(messages []events.Message, settings events.Settings, j Judge) ([]Outcome, error) {
	s := load(nil)
	log := s.BeginLog()
	for i, m := range messages {
		m.ID = strconv.Itoa(i)
		if err := commands.Apply(log, commands.Delivery{Command: events.Command{Message: m}, Defaults: settings}); err != nil {
			return nil, err
		}
	}
	ingested, err := s.Change("ingested")
	if err != nil {
		return nil, err
	}

	s = load(ingested.Set)
	tx, r := s.BeginTopic(), recorder{j, make([]Outcome, len(messages))}
	for more := true; more && s.Err() == nil; {
		more = topic.Fold(tx, r)
	}
	judged, err := s.Change("judged")
	if err != nil {
		return nil, err
	}
	for _, e := range judged.Events {
		if err := r.note(e.Event); err != nil {
			return nil, err
		}
	}
	return r.outcomes, nil
}

func load(fields map[string][]byte) *core.State {
	source := func(keys []string) ([][]byte, error) {
		values := make([][]byte, len(keys))
		for i, key := range keys {
			values[i] = fields[key]
		}
		return values, nil
	}
	return core.NewState("play", source, core.AllParts)
}

// A recorder is a judge that keeps its opinions.
type recorder struct {
	Judge
	outcomes []Outcome
}

func (r recorder) Opinion(q topic.Case) (topic.Opinion, topic.Credit) {
	opinion := r.Weigh(q)
	r.outcomes[q.Message.N-1].Opinion = opinion
	return opinion, topic.Credit{}
}

func (r recorder) note(e events.Event) error {
	var data struct {
		ID    int `json:"id,string"`
		Since int `json:"since,string"`
	}
	var err error
	switch e.Type {
	case events.MessageIncluded, events.MessageExcluded:
		err = json.Unmarshal(e.Data, &data)
		r.outcomes[data.ID].Excluded = e.Type == events.MessageExcluded
	case events.TopicChanged:
		err = json.Unmarshal(e.Data, &data)
		r.outcomes[data.Since].Opens = true
	}
	return err
}
