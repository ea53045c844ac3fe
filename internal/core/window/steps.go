package window

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

func (f *fold) noteGrowth(e core.Entry) {
	w, steps := f.Window, &f.Window.Steps
	if !e.Removed {
		idle := e.Time.Sub(steps.Time)
		steps.Lapsed = steps.Lapsed || (!steps.Time.IsZero() && core.Lapsed(w.Settings.Cache, idle))
		steps.Time = e.Time.Time
	}
	if shift := f.Verdicts.Need(e.N).Shift; shift != nil {
		steps.Topic, steps.SinceLook.NewTopic = shift.Since, true
	}
	if e.Bound {
		steps.Thinks = true
	}
	if e.Bound && steps.Thinking == 0 {
		steps.Thinking = e.N
	}
	if e.Preface.Reserve > 0 {
		steps.Reserve, steps.Blind = e.Preface.Reserve, e.Preface.Blind
	}
	s, _ := f.Slots.Get(e.N)
	steps.SinceCompaction.Tokens += s.Cost
	if e.IsToolTraffic() || s.Stray || s.Cost > w.Settings.ArchiveOver {
		steps.SinceLook.Loose += s.Cost
	}
}

// mostRequestMessages may make one request, as a document and a question on it do. More are
// people talking among themselves.
const mostRequestMessages = 8

// followRequest notes a user's message as the request, or as more of it.
func (f *fold) followRequest(e core.Entry) {
	if e.Role != events.RoleUser {
		return
	}
	request := f.Window.Steps.Request
	if !slices.Contains(request, f.Messages.Latest(e.N-1, f.Window.Controls)) {
		request = nil
	}
	f.setRequest(append(request[max(0, len(request)+1-mostRequestMessages):], e.N), 0)
}

// setRequest takes as many of these messages, from the last back, as fit beside so many tokens.
func (f *fold) setRequest(positions []int, beside int) {
	steps, room := &f.Window.Steps, f.room()-f.Window.Steps.Reserve-f.Slots.Load().Pinned-beside
	steps.Request, steps.RequestTokens = nil, 0
	for _, n := range slices.Backward(positions) {
		s, _ := f.Slots.Get(n)
		if s.Pinned {
			s.Cost = 0
		}
		if steps.Request != nil && steps.RequestTokens+s.Cost > room {
			return
		}
		steps.Request, steps.RequestTokens = slices.Insert(steps.Request, 0, n), steps.RequestTokens+s.Cost
	}
}

// stands says that no compaction may take a slot.
func (f *fold) stands(s core.Slot) bool {
	return s.Pinned || s.N == f.Window.User || slices.Contains(f.Window.Steps.Request, s.N)
}

// followReplies says whether the model is to be asked after this message. A reply may have been
// sent as several messages.
func (f *fold) followReplies(e core.Entry) (isRequest bool) {
	steps, isReply := &f.Window.Steps, e.Role == events.RoleAssistant
	if isReply && !steps.Replying {
		steps.Reply, steps.Awaited = e.N, 0
	}
	steps.Replying = isReply
	steps.Awaited += e.Calls
	if e.IsResult() && steps.Awaited > 0 {
		steps.Awaited--
	}
	return e.Role == events.RoleUser || (e.Role == events.RoleTool && steps.Awaited == 0)
}

// rewindSteps finds the latest reply again, among the newest slots.
func (f *fold) rewindSteps(from int) {
	steps := &f.Window.Steps
	steps.Reply, steps.Replying, steps.Awaited = 0, false, 0
	steps.Request, steps.RequestTokens = nil, 0
	for _, e := range f.Messages.Entries(f.Slots.Newest(core.Batch).Positions()) {
		f.followRequest(e)
		f.followReplies(e)
	}
	if steps.Topic >= from {
		steps.Topic = 0
	}
	if steps.Thinking >= from {
		steps.Thinking = 0
	}
}
