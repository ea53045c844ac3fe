package window

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/compact"
	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// offered returns slots as package compact is to see them. Those from position recent on are fixed.
func (f *fold) offered(slots core.SlotList, recent int) []compact.Message {
	w, positions := f.Window, slots.Positions()
	f.Prefetch(f.Messages.Keys(positions...), f.Messages.BodyKeys(positions...), f.Stubs.Keys(positions...))
	messages := make([]compact.Message, len(slots))
	for i, s := range slots {
		e := f.Messages.Entry(s.N)
		m := compact.Message{
			N: s.N, Unit: s.Unit, Call: e.Call, Original: f.Messages.Original(e), Tokens: s.Cost - s.Extra, Attached: s.Attached,
			ArchiveID: f.archiveID(s.N), Stray: s.Stray, Finished: s.N < w.Steps.Topic,
		}
		if stub, exists := f.Stubs.Get(s.N); s.Archived && exists {
			m.Stub = &compact.Stub{Text: stub.Text, Arguments: stub.Arguments}
		}
		// The model has seen neither its latest reply in a request, nor anything after it. Users'
		// messages that are too many for a request would otherwise be evicted whole.
		unseen := s.N >= w.Steps.Reply && e.Role != events.RoleUser
		m.Fixed = f.stands(s) || s.N >= recent || unseen
		messages[i] = m
	}
	markSmallTalk(messages)
	for i := range messages {
		m := &messages[i]
		short := m.Tokens-core.MessageOverhead <= w.Settings.ArchiveOver
		m.Fixed = m.Fixed || (!m.Droppable && (short || !w.Settings.Archive))
	}
	return messages
}

// markSmallTalk makes those turns droppable that are strays, called no tool, and in which the user
// said nothing that must last. The strays that end the window are not: they may yet become a topic.
func markSmallTalk(messages []compact.Message) {
	end := len(messages)
	for end > 0 && messages[end-1].Stray {
		end--
	}
	for start := end - 1; start >= 0; start-- {
		if messages[start].Original.Role != events.RoleUser {
			continue
		}
		turn := messages[start:end]
		matters := func(m compact.Message) bool { return !m.Stray || m.Fixed || m.Unit != 0 || m.Attached > 0 }
		if !slices.ContainsFunc(turn, matters) && !excerpt.Lasting(turn[0].Original.Text) {
			for i := range turn {
				turn[i].Droppable = true
			}
		}
		end = start
	}
}

// An edit replaces message n with a stub, or drops it if that is nil.
type edit struct {
	n     int
	stub  *core.Stub
	saved int
}

// gainful returns those of the edits that save tokens.
func (f *fold) gainful(proposed []compact.Edit) (edits []edit) {
	for _, p := range proposed {
		s, _ := f.Slots.Get(p.N)
		next := edit{n: p.N, saved: s.Cost}
		if p.Stub != nil {
			e := f.Messages.Entry(p.N)
			stub := core.Stub{ArchiveID: f.archiveID(p.N), Text: p.Stub.Text, Tokens: tokenizer.Count(p.Stub.Text), Arguments: p.Stub.Arguments, At: f.Window.Cursor}
			if len(stub.Arguments) > 0 {
				stub.CallTokens = core.CallTokens(stub.Calls(f.Messages.Original(e).ToolCalls))
			}
			next.stub, next.saved = &stub, s.Cost-s.Extra-stub.Cost(e)
		}
		if next.saved > 0 {
			edits = append(edits, next)
		}
	}
	return edits
}

func (f *fold) apply(edits []edit) {
	for _, edit := range edits {
		if edit.stub == nil {
			f.Slots.Drop(edit.n)
			f.tally(&f.compaction.Dropped, edit.n)
			continue
		}
		s, _ := f.Slots.Get(edit.n)
		f.store(edit.n, *edit.stub)
		f.tally(&f.compaction.Archived, edit.n)
		f.Slots.Put(f.announced(s, *edit.stub))
	}
}
