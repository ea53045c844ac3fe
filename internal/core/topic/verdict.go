package topic

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

func (f *fold) takeMessage(e core.Entry) {
	if e.RewoundBy(f.Topic.Controls) { // the result of a call that was in flight
		f.Verdicts.Put(e.N, included(events.ReasonFollows))
		return
	}
	if e.Role == events.RoleUser {
		f.Topic.InStrayTurn = false
	}
	v, credit := f.verdict(e)
	if e.SentPinned && !e.IsResult() { // a result's pin comes as a control, for its whole unit
		v.Pinned = true
	}
	v.ExcludedOnArrival, v.Judge = v.Excluded(), credit.judge()
	f.Verdicts.Put(e.N, v)
	f.announce(e, v, credit)
}

// judge is that of a stored verdict.
func (c Credit) judge() string {
	switch {
	case c.Fallback:
		return "fallback"
	case c.Model:
		return "llm"
	}
	return ""
}

// hasASay says whether a message bears on the topic.
func hasASay(e core.Entry) bool {
	inDialogue := e.Role == events.RoleUser || e.Role == events.RoleAssistant
	return inDialogue && !e.Removed && e.Unit == 0 && e.Gist != ""
}

func included(reason string) core.Verdict { return core.Verdict{Reason: reason} }

var offTopic = core.Verdict{OffTopic: true, Reason: events.ReasonOffTopic}

func (f *fold) verdict(e core.Entry) (core.Verdict, Credit) {
	switch {
	case e.Role == events.RoleSystem:
		return included(events.ReasonSystem), Credit{}
	case e.Answer:
		for _, member := range f.Messages.Remaining(e, f.Topic.Cursor, f.Topic.Controls) {
			f.include(member, events.ReasonAnswer, Credit{})
		}
		return included(events.ReasonAnswer), Credit{}
	case e.IsResult():
		return f.Verdicts.Need(e.Unit), Credit{}
	case !hasASay(e) && e.Role == events.RoleUser:
		return included(events.ReasonUnjudged), Credit{}
	case !hasASay(e):
		return f.follow(e), Credit{}
	case f.topicsAreOff():
		return included(events.ReasonNoTopic), Credit{}
	case f.Topic.Anchor == nil:
		return included(f.takeOpening(e)), Credit{}
	case e.SentPinned:
		return included(events.ReasonPinned), Credit{}
	}
	return f.weigh(e)
}

// follow gives a message the verdict of the user message before it.
func (f *fold) follow(e core.Entry) core.Verdict {
	if e.Turn != 0 && f.Verdicts.Need(e.Turn).Excluded() {
		return offTopic
	}
	return included(events.ReasonFollows)
}

// weigh judges a message against the topic, which may change by it.
func (f *fold) weigh(e core.Entry) (core.Verdict, Credit) {
	t, fromUser := f.Topic, e.Role == events.RoleUser
	var opinion Opinion
	var credit Credit
	if fromUser || f.topicCanChange() {
		opinion, credit = f.judge.Opinion(f.caseOf(e))
	}
	if streak := f.streak(opinion, e); streak != nil {
		return core.Verdict{Reason: events.ReasonTopicChanged, Shift: f.shift(streak, opinion.Returns, credit)}, credit
	}
	if fromUser {
		t.InStrayTurn = opinion.Stray
	}
	f.remember(e.N, t.InStrayTurn)
	switch {
	case !fromUser:
		return f.follow(e), credit
	case credit.Failed:
		return included(events.ReasonUnjudged), credit
	case !opinion.Stray:
		return included(events.ReasonOnTopic), credit
	case !t.Settings.Filter:
		return included(events.ReasonFilterOff), credit
	}
	return offTopic, credit
}

// include overturns a message's exclusion, if it has one.
func (f *fold) include(e core.Entry, reason string, credit Credit) {
	v := f.Verdicts.Need(e.N)
	if !v.OffTopic || e.RewoundBy(f.Topic.Controls) {
		return
	}
	v.OffTopic, v.Reason, v.Judge, v.Included = false, reason, credit.judge(), f.Topic.Decisions+1
	f.revise(e, v, credit)
	f.decide(core.Decision{Control: core.Control{Kind: core.KindInclude, N: e.N}})
}

// revise replaces a verdict, and announces it if it turned.
func (f *fold) revise(e core.Entry, v core.Verdict, credit Credit) {
	before := f.Verdicts.Need(e.N)
	if v.OffTopic != before.OffTopic || v.Pinned != before.Pinned {
		f.Verdicts.Put(e.N, v)
	}
	if v.Excluded() != before.Excluded() {
		f.announce(e, v, credit)
	}
}

func (f *fold) announce(e core.Entry, v core.Verdict, credit Credit) {
	if e.Removed {
		return
	}
	kind, judge := events.MessageIncluded, "local"
	if v.Excluded() {
		kind = events.MessageExcluded
	}
	if credit.Model {
		judge = "llm"
	}
	label := f.Topic.Current().LabelOrNone()
	f.emit(kind, events.Verdict{ID: e.ID, Reason: v.ShownReason(), Topic: label, Judge: judge, Fallback: credit.Fallback})
}
