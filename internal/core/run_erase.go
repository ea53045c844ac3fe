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
func (s *State) forgetInRuns(e *entry, erased string) {
	s.cancelQueued(func(r Request) bool { return r.N == e.N })
	if run := s.Run(); run != nil {
		for _, n := range run.Own {
			if e.N == run.N || e.leader() == n || s.stepQuotes(run, n, erased) {
				s.eraseStep(s.editRuns().Run, n, erased)
			}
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

// inputs returns the texts in the arguments of the reply at position n.
func (s *State) inputs(n int) (texts []string) {
	for _, call := range s.original(s.entry(n)).ToolCalls {
		texts = append(texts, Texts(call.Arguments, shortestQuote)...)
	}
	return texts
}

// stepQuotes says whether the calls of the run's reply at position n, or their
// open questions, share a text with erased, one within the other, or whether the
// reply or a result holds all of it.
func (s *State) stepQuotes(run *Run, n int, erased string) bool {
	if len(erased) < shortestQuote {
		return false
	}
	if slices.ContainsFunc(s.unit(s.entry(n), s.log().Count), func(e *entry) bool { return strings.Contains(s.original(e).Text, erased) }) {
		return true
	}
	texts := s.inputs(n)
	for _, call := range run.Calls {
		for _, q := range call.Questions {
			if n == run.latest() {
				texts = append(texts, Texts(q.Input, shortestQuote)...)
			}
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(erased, text) || strings.Contains(text, erased)
	})
}

// eraseStep empties the run's reply at position n, and takes what it held out of
// its results. The results stay, or the model would make the calls again. Of the
// calls that have none, only those in flight go on.
func (s *State) eraseStep(run *Run, n int, erased string) {
	s.erasure().Run = run.N
	quotes := s.inputs(n)
	if len(erased) >= shortestQuote {
		quotes = slices.Insert(quotes, 0, erased)
	}
	if leader := s.entry(n); !leader.Removed {
		for _, e := range s.unit(leader, s.log().Count) {
			m := s.original(e)
			switch kept := withoutQuotes(m.Text, quotes); {
			case e.N == n:
				m.Text, m.Format, m.Raw = "", "", nil
			case kept == m.Text:
				continue
			default:
				m.Text = kept
			}
			for i := range m.ToolCalls {
				m.ToolCalls[i].Arguments = json.RawMessage(`{}`)
			}
			s.rewrite(e, m)
		}
	}
	if n != run.latest() || len(run.Calls) == 0 {
		return
	}
	run.Erased = true
	s.closeCalls(run, events.OutcomeCancelled, "a message that it came from was removed", false)
	for i := range run.Calls {
		run.Calls[i].Questions = nil
		s.setState(run, i, "")
	}
}

func withoutQuotes(text string, quotes []string) string {
	for _, quote := range quotes {
		text = strings.ReplaceAll(text, quote, removedMark)
	}
	return text
}

// rewrite replaces a piece of tool traffic, and drops what was made from it.
func (s *State) rewrite(e *entry, m events.Message) {
	s.emit(events.MessageRedacted, events.Ref{ID: e.ID})
	s.eraseEvents(e)
	after := newEntry(m, e.N)
	after.Turn, after.Unit, after.Call, after.marks = e.Turn, e.Unit, e.Call, e.marks
	s.log().Tokens += after.Tokens - e.Tokens
	s.putEntry(after)
	s.write(bodyKey(e.N), m)
	s.dropStub(e.N)
	w, whole := edit[windowHead](s, PartWindow), wholeSlot(after)
	at, present := w.find(e.N)
	whole.Pinned = present && w.Slots[at].Pinned
	if w.forget(e.N); present {
		w.put(whole)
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
	walk(decodeExactly(data), func(leaf any) {
		switch leaf := leaf.(type) {
		case string:
			texts = append(texts, leaf)
		case json.Number:
			texts = append(texts, leaf.String())
		}
	})
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < least })
}
