package core

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/echo/echo/pkg/events"
)

const (
	removedMark = "[removed]"
	// shortestQuote is the least text that counts as taken from a message.
	shortestQuote = 6
)

// copiesKey has the positions of the tool results that repeat message n.
func copiesKey(n int) string { return "q:" + strconv.Itoa(n) } // []int

// forgetInRuns erases from the runs what they hold of e, which is being removed.
// A run that answers e is cancelled. A reply that a model is still writing
// cannot land, because the epoch has changed.
func (s *State) forgetInRuns(e *entry) {
	s.cancelQueued(func(r Request) bool { return r.N == e.N })
	if run := s.Run(); run != nil {
		if len(run.Calls) > 0 && !run.Erased && (e.N == run.N || e.leader() == run.latest() || s.stepQuotes(run, e)) {
			s.eraseStep(s.editRuns().Run)
		}
		if e.N == run.N {
			s.stop(events.StopCancelled)
		}
		s.wake(PartAgent)
	}
	if copies, ok := read[[]int](s, copiesKey(e.N)); ok {
		s.drop(copiesKey(e.N))
		for _, n := range copies {
			if quoting := s.entry(n); !quoting.Removed {
				s.remove(quoting)
			}
		}
	}
}

// stepQuotes says whether the run's unfinished calls or their questions share a
// text with e, one within the other.
func (s *State) stepQuotes(run *Run, e *entry) bool {
	erased := events.Message{Text: e.Gist}
	if e.More {
		// The body is already marked for deletion, so read would not find it.
		bodies, err := s.source([]string{bodyKey(e.N)})
		if err != nil {
			s.fail(err)
			return false
		}
		_ = json.Unmarshal(bodies[0], &erased) // without a body the gist stands
	}
	var texts []string
	for i, call := range run.Calls {
		texts = append(texts, Texts(s.Arguments(i), shortestQuote)...)
		for _, q := range call.Questions {
			texts = append(texts, Texts(q.Input, shortestQuote)...)
		}
	}
	return len(erased.Text) >= shortestQuote && slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(erased.Text, text) || strings.Contains(text, erased.Text)
	})
}

// eraseStep empties the run's latest reply, and ends all of its calls but those
// in flight.
func (s *State) eraseStep(run *Run) {
	run.Erased = true
	if e := *s.entry(run.latest()); !e.Removed {
		m := s.original(&e)
		if s.err != nil || len(m.ToolCalls) == 0 {
			return
		}
		m.Text, m.Format, m.Raw = "", "", nil
		for i := range m.ToolCalls {
			m.ToolCalls[i].Arguments = json.RawMessage(`{}`)
		}
		e.Gist, e.Tokens, e.TextTokens, e.TextBytes = "", e.Tokens-e.TextTokens, 0, 0
		s.write(bodyKey(e.N), m)
		s.putEntry(&e)
	}
	s.closeCalls(run, events.OutcomeCancelled, "a message that it came from was removed", false)
	for i := range run.Calls {
		run.Calls[i].Questions = nil
		s.setState(run, i, "")
	}
}

// endRuns emits the last events of the runs of a record that is being deleted.
// Whatever else it changes is wiped.
func (s *State) endRuns() {
	if run := s.Run(); run != nil {
		for q := range run.openQuestions() {
			s.emit(events.ElicitationClosed, events.Closed{ID: q.ID, Outcome: events.OutcomeCancelled})
		}
		s.FinishRun(run.ID, events.Message{}, events.StopCancelled)
	}
	s.cancelQueued(func(Request) bool { return true })
}

// Texts returns the strings and numbers in a JSON value that have at least so
// many bytes, longest first.
func Texts(data json.RawMessage, least int) []string {
	var texts []string
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			texts = append(texts, value)
		case json.Number:
			texts = append(texts, value.String())
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			for _, item := range value {
				walk(item)
			}
		}
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	if decoder.UseNumber(); decoder.Decode(&value) == nil {
		walk(value)
	}
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < least })
}
