package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// Batch is the most items that one call of a fold takes.
const Batch = 64

// An Oracle gives the topic fold its opinions.
type Oracle interface {
	Opinion(Question) (Opinion, Credit)
	HasSubject(text string) bool
	Label(lines []Line, strict bool) string
}

// Credit says who gave an opinion.
type Credit struct {
	// Model is set if a model did, and Fallback if one should have and failed.
	Model, Fallback bool
	// Failed says that nobody could.
	Failed bool
}

type topicHead struct {
	// Cursor and Controls say how much of the log is folded.
	Cursor    int             `json:"cursor,omitempty"`
	Controls  int             `json:"controls,omitempty"`
	Decisions int             `json:"decisions,omitempty"`
	Settings  events.Settings `json:"settings,omitzero"`
	// Opening counts the first messages, and Seeds has those with a subject,
	// until the anchor is set.
	Opening int   `json:"opening,omitempty"`
	Seeds   []int `json:"seeds,omitempty"`
	// Anchor is nil until there is a topic. Away is the topic while it is not
	// the anchor.
	Anchor *subject `json:"anchor,omitempty"`
	Away   *subject `json:"away,omitempty"`
	// Recent has the positions of Question.Recent, negated for strays.
	Recent []int `json:"recent,omitempty"`
	// Cleared has the sources of a label that was dropped, until the next event.
	Cleared []int `json:"cleared,omitempty"`
	// Astray says that the latest user message was a stray.
	Astray   bool         `json:"astray,omitempty"`
	Verdicts events.Usage `json:"verdicts,omitzero"`
	Labels   events.Usage `json:"labels,omitzero"`
}

type subject struct {
	Since int    `json:"since"`
	Label string `json:"label"`
	Lines []int  `json:"lines"`
	// The first Named of Lines gave the label. Erased says that one of those
	// was removed, and the label with it.
	Named  int  `json:"named"`
	Erased bool `json:"erased,omitempty"`
}

func (t *topicHead) current() *subject {
	if t.Away != nil {
		return t.Away
	}
	return t.Anchor
}

func (t *topicHead) label() string { return t.current().label() }

func (s *subject) label() string {
	if s == nil {
		return ""
	}
	return s.Label
}

func (s *subject) erased() bool { return s != nil && s.Erased }

// sources returns the positions of the messages that the label was made from.
func (s *subject) sources() []int {
	if s == nil {
		return nil
	}
	return s.Lines[:s.Named]
}

// forget drops a removed message, and any label that was made from it.
func (t *topicHead) forget(n int) {
	t.Seeds = without(t.Seeds, n)
	t.Recent = without(without(t.Recent, n), -n)
	for _, s := range []*subject{t.Anchor, t.Away} {
		if s == nil {
			continue
		}
		if slices.Contains(s.sources(), n) {
			s.Label, s.Erased = "", true
			s.Named--
		}
		s.Lines = without(s.Lines, n)
	}
}

// topicFold is one call of Judge.
type topicFold struct {
	*State
	head      *topicHead
	oracle    Oracle
	algorithm events.Algorithm
}

// emit ends the stretch of events that carry a cleared label.
func (f topicFold) emit(kind string, data any) {
	f.State.emit(kind, data)
	f.sign(closing(signLabel), f.head.Cleared...)
	f.head.Cleared = nil
}

// Judge folds up to Batch items of the log into verdicts, and says whether more
// are waiting.
func (s *State) Judge(oracle Oracle) (more bool) {
	log, t := s.log(), s.topic()
	pending := func() bool { return t.Cursor < log.Count || t.Controls < log.Controls }
	if !pending() {
		return false
	}
	f := topicFold{State: s, head: edit[topicHead](s, PartTopic), oracle: oracle}
	f.algorithm, _ = events.ParseAlgorithm(t.Settings.Topic) // empty until the first control
	f.prefetch(log)
	before := *t
	if t.Anchor.erased() || t.Away.erased() {
		f.relabel() // messages may come before the control, and no judge can weigh an empty subject
	}
	for range Batch {
		if !pending() || s.err != nil {
			break
		}
		if c, ok := s.nextControl(controlKey, t.Controls, log.Controls, t.Cursor); ok {
			t.Controls++
			f.control(c)
		} else {
			f.message(s.entry(t.Cursor + 1))
			t.Cursor++
		}
	}
	s.expectLast(entryKey, before.Cursor, t.Cursor)
	s.expectLast(controlKey, before.Controls, t.Controls)
	s.wake(PartWindow)
	s.judged()
	return pending()
}

// SpendOnTopic adds to what the record has spent on verdicts and labels.
func (s *State) SpendOnTopic(verdicts, labels events.Usage) {
	if verdicts.Calls+labels.Calls > 0 {
		t := edit[topicHead](s, PartTopic)
		t.Verdicts, t.Labels = t.Verdicts.Plus(verdicts), t.Labels.Plus(labels)
	}
}

// nextControl returns the control after the first taken of all, if it comes
// before the message after cursor.
func (s *State) nextControl(key func(int) string, taken, all, cursor int) (control, bool) {
	if taken == all {
		return control{}, false
	}
	c := need[control](s, key(taken+1))
	return c, c.After <= cursor
}

func (f topicFold) prefetch(log *logHead) {
	t := f.head
	positions := span(t.Cursor+1, min(log.Count, t.Cursor+Batch))
	for _, n := range t.Recent {
		positions = append(positions, max(n, -n))
	}
	for _, s := range []*subject{t.Anchor, t.Away} {
		if s != nil {
			positions = append(positions, s.Lines...)
		}
	}
	positions = append(positions, t.Seeds...)
	slices.Sort(positions)
	keys := keysOf(entryKey, slices.Compact(positions))
	if log.User > 0 && log.User <= t.Cursor {
		keys = append(keys, verdictKey(log.User))
	}
	f.fetch(append(keys, keysOf(controlKey, span(t.Controls+1, min(log.Controls, t.Controls+Batch)))...)...)
}

func (f *topicFold) control(c control) {
	switch c.Kind {
	case events.CommandConfigure:
		f.head.Settings = *c.Settings
		if f.algorithm, _ = events.ParseAlgorithm(c.Settings.Topic); f.algorithm.Kind == "" {
			f.clearTopic()
		}
	case events.CommandRemove:
		f.relabel()
	default:
		for _, e := range f.unit(f.entry(c.N), f.head.Cursor) {
			f.revise(e, Credit{}, func(v *verdict) { v.Held, c.Out = c.Kind == events.CommandPin, v.Out })
		}
	}
	f.decide(c)
}

// decide passes a control on to the archive stage.
func (f topicFold) decide(c control) {
	f.head.Decisions++
	c.After = f.head.Cursor
	f.write(decisionKey(f.head.Decisions), c)
}

func (f topicFold) message(e *entry) {
	v, credit := f.verdict(e)
	v.Held = v.Held || (e.Pinned && !e.isResult())
	v.FirstOut = v.excluded()
	f.write(verdictKey(e.N), v)
	f.announce(e, v, credit)
}

func (f topicFold) verdict(e *entry) (verdict, Credit) {
	if e.Role == events.RoleUser {
		f.head.Astray = false
	}
	switch {
	case e.Role == events.RoleSystem:
		return verdict{Reason: events.ReasonSystem}, Credit{}
	case e.Answer:
		for _, member := range f.unit(e, f.head.Cursor) {
			f.include(member, events.ReasonAnswer, Credit{})
		}
		return verdict{Reason: events.ReasonAnswer}, Credit{}
	case e.isResult():
		return need[verdict](f.State, verdictKey(e.Unit)), Credit{}
	case !e.counts() && e.Role == events.RoleUser:
		return verdict{Reason: events.ReasonUnjudged}, Credit{}
	case !e.counts():
		return f.follow(e), Credit{}
	case f.algorithm.Kind == "":
		return verdict{Reason: events.ReasonNoTopic}, Credit{}
	case f.head.Anchor == nil:
		return verdict{Reason: f.open(e)}, Credit{}
	case e.Pinned:
		return verdict{Reason: events.ReasonPinned}, Credit{}
	}
	return f.weigh(e)
}

// follow gives a message the verdict of the user message before it.
func (f topicFold) follow(e *entry) verdict {
	if e.Turn != 0 && need[verdict](f.State, verdictKey(e.Turn)).excluded() {
		return verdict{Out: true, Reason: events.ReasonOffTopic}
	}
	return verdict{Reason: events.ReasonFollows}
}

// weigh judges a counted message against the topic, which may change by it.
func (f topicFold) weigh(e *entry) (verdict, Credit) {
	t, user := f.head, e.Role == events.RoleUser
	var opinion Opinion
	var credit Credit
	if user || f.algorithm.Kind == "ATE" {
		opinion, credit = f.oracle.Opinion(f.question(e))
	}
	if run := f.run(opinion, e); run != nil {
		f.shift(run, opinion.Returns, credit)
		return verdict{Reason: events.ReasonTopicChanged}, credit
	}
	if user {
		t.Astray = opinion.Stray
	}
	f.remember(e.N, t.Astray)
	switch {
	case !user:
		return f.follow(e), credit
	case credit.Failed:
		return verdict{Reason: events.ReasonUnjudged}, credit
	case !opinion.Stray:
		return verdict{Reason: events.ReasonOnTopic}, credit
	case !t.Settings.Filter:
		return verdict{Reason: events.ReasonFilterOff}, credit
	}
	return verdict{Out: true, Reason: events.ReasonOffTopic}, credit
}

// include overturns a message's exclusion, if it has one.
func (f topicFold) include(e *entry, reason string, credit Credit) {
	f.revise(e, credit, func(v *verdict) {
		if v.Out {
			v.Out, v.Reason = false, reason
			f.decide(control{Kind: kindInclude, N: e.N})
		}
	})
}

// revise changes a verdict, and announces it if it turned.
func (f topicFold) revise(e *entry, credit Credit, change func(*verdict)) {
	before := need[verdict](f.State, verdictKey(e.N))
	after := before
	if change(&after); after != before {
		f.write(verdictKey(e.N), after)
	}
	if after.excluded() != before.excluded() {
		f.announce(e, after, credit)
	}
}

func (f topicFold) announce(e *entry, v verdict, credit Credit) {
	if e.Removed {
		return
	}
	kind, judge := events.MessageIncluded, "local"
	if v.excluded() {
		kind = events.MessageExcluded
	}
	if credit.Model {
		judge = "llm"
	}
	f.emit(kind, events.Verdict{ID: e.ID, Reason: v.reason(), Topic: f.head.label(), Judge: judge, Fallback: credit.Fallback})
}
