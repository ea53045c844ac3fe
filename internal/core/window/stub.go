package window

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A stub's description has so many tokens.
const leastDescriptionTokens, mostDescriptionTokens = 3, 64

// isLong says that archive would try to replace the slot's text.
func (f *fold) isLong(s core.Slot) bool {
	settings := f.Window.Settings
	return settings.Archive && !s.Pinned && s.Stubbable > settings.ArchiveOver
}

// archive replaces a long message with its stub. If none can be made the message
// stays whole. Either way it is no longer long.
func (f *fold) archive(s *core.Slot) {
	if !f.isLong(*s) {
		return
	}
	e := f.Messages.Entry(s.N)
	stub, ok := f.stubOf(e)
	if !ok {
		s.Stubbable = 0
		return
	}
	shrink(s, stub)
	f.Window.Changed = f.Window.Cursor
	f.Emit(events.MessageArchived, events.Archived{ID: e.ID, ArchiveID: stub.ArchiveID, Text: stub.Text})
	f.Sign(core.SignText, e.N)
}

// shrink has a whole slot stand for its message's stub.
func shrink(s *core.Slot, to core.Stub) {
	s.Cost += to.Tokens - s.Stubbable - s.Attached
	s.Stubbable, s.Attached, s.Archived = 0, 0, true
}

// stubOf returns a message's stub, which it stores if it is new.
func (f *fold) stubOf(e core.Entry) (core.Stub, bool) {
	if e.HasBody {
		f.Prefetch(f.Stubs.Keys(e.N), f.Messages.BodyKeys(e.N))
	}
	if stub, ok := f.Stubs.Get(e.N); ok {
		return stub, true
	}
	stub, ok := f.newStub(e)
	if ok {
		f.Stubs.Put(e.N, stub)
		f.Archives.Put(stub.ArchiveID, e.N)
	}
	return stub, ok
}

// newStub fails if it cannot be shorter than the text, in tokens and in bytes.
// The archive id has no chance in it, because its tokens bear on the window.
func (f *fold) newStub(e core.Entry) (core.Stub, bool) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", f.Record(), f.Log.Base, e.N))
	id := fmt.Sprintf("%x", sum[:16])
	suffix := "." + archivedAs(id)
	limit := min(mostDescriptionTokens, (e.TextTokens-tokenizer.Count(suffix))/2)
	text := f.Messages.Original(e).Text
	if limit < leastDescriptionTokens || f.Err() != nil {
		return core.Stub{}, false
	}
	description := tokenizer.Clip(f.summariser.Describe(e.N, text, limit), limit)
	description = tokenizer.ClipBytes(description, len(text)-len(suffix)-1)
	description = strings.TrimRight(strings.Join(strings.Fields(description), " "), ". ")
	stub := core.Stub{ArchiveID: id, Text: description + suffix, Tokens: tokenizer.Count(description + suffix)}
	return stub, description != "" && stub.Tokens < e.TextTokens
}

func archivedAs(id string) string { return " (Archived " + id + ")" }
