package contexts

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// mostStepMessages is the calls and the results of the largest step, each sent apart.
const mostStepMessages = 2*events.MaxToolCalls + core.Batch

// latestStep returns the positions of the step that ends the log, oldest first: a model's
// reply with calls, and their results. The reply may have been sent as several messages,
// as one for its reasoning and one for each call. A user's text may follow the results,
// since some providers have both in one message.
func (b *builder) latestStep() []int {
	n := b.before(b.Log.Count + 1)
	if n == b.Log.User {
		n = b.before(n)
	}
	var step []int
	answered := map[int]bool{}
	for ; n > 0 && len(step) < mostStepMessages && b.Messages.Entry(n).IsResult(); n = b.before(n) {
		answered[b.Messages.Entry(n).Unit] = true
		step = append(step, n)
	}
	if len(answered) == 0 {
		return nil
	}
	length := 0
	for ; n > 0 && len(step) < mostStepMessages && b.Messages.Entry(n).Role == events.RoleAssistant; n = b.before(n) {
		e := b.Messages.Entry(n)
		step = append(step, n)
		onlyReasoning := e.Tokens == 0 && e.Reasoning > 0
		if answered[n] || onlyReasoning {
			length = len(step)
		}
		delete(answered, n)
	}
	if len(answered) > 0 {
		return nil // a result has come late, for an earlier step
	}
	slices.Reverse(step[:length])
	return step[:length]
}

// unseen returns the leaders of the tool traffic that the model has yet to see: those of the
// latest step, or else of the unit with the latest message, if that is in the open turn.
func (b *builder) unseen(step []int, groups [][]core.Entry) []int {
	if len(step) > 0 {
		return step
	}
	latest, leaders := b.Log.User, []int(nil)
	for _, members := range groups {
		last := members[len(members)-1]
		if last.N <= latest || b.Log.IsPinned(last.Leader()) {
			continue
		}
		latest, leaders = last.N, nil
		if last.IsToolTraffic() {
			leaders = []int{last.Leader()}
		}
	}
	return leaders
}

// joined returns one unit for several, so that they are cut together, or nil for none.
func joined(units []unit) *unit {
	if len(units) == 0 {
		return nil
	}
	all := unit{leader: units[0].leader, place: units[0].place}
	for _, u := range units {
		all.slots += u.slots
		all.messages = slices.Concat(all.messages, u.messages)
	}
	return &all
}
