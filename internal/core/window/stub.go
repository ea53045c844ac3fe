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

// isLong says that archived would try to replace the slot's text.
func (f *fold) isLong(s core.Slot) bool {
	settings := f.Window.Settings
	return settings.Archive && !s.Pinned && s.Stubbable > settings.ArchiveOver
}

// archived returns the slot of a long message with a description in place of its text. If none
// can be made the message stays whole. Either way it is no longer long.
func (f *fold) archived(s core.Slot) core.Slot {
	if !f.isLong(s) {
		return s
	}
	stub, ok := f.stubOf(f.Messages.Entry(s.N))
	if !ok {
		s.Stubbable = 0
		return s
	}
	return f.announced(s, stub)
}

// announced publishes a message's stub, and returns the slot that shows it.
func (f *fold) announced(s core.Slot, stub core.Stub) core.Slot {
	e := f.Messages.Entry(s.N)
	f.changed()
	f.Emit(events.MessageArchived, events.Archived{ID: e.ID, ArchiveID: stub.ArchiveID, Text: stub.Text})
	f.Sign(core.SignText, e.N)
	if e.IsResult() && f.stepped() {
		f.Sign(core.SignText, e.Unit) // it may quote the call
	}
	return f.showing(s, stub)
}

// showing returns a slot that shows a stub.
func (f *fold) showing(s core.Slot, stub core.Stub) core.Slot {
	if f.stepped() || len(stub.Arguments) > 0 {
		s.Cost = stub.Cost(f.Messages.Entry(s.N)) + s.Extra
	} else { // the cost may lack arguments that could never fit
		s.Cost += stub.Tokens - s.Stubbable - s.Attached
	}
	s.Stubbable, s.Attached, s.Archived = 0, 0, true
	return s
}

// withStoredStub has a whole slot show its message's stub, if that has one.
func (f *fold) withStoredStub(s core.Slot) core.Slot {
	if s.Stubbable == 0 && !f.stepped() {
		return s
	}
	stub, exists := f.Stubs.Get(s.N)
	if !exists {
		return s
	}
	return f.showing(s, stub)
}

// stubOf returns a message's stub, which it stores if it is new.
func (f *fold) stubOf(e core.Entry) (core.Stub, bool) {
	if e.HasBody {
		f.Prefetch(f.Stubs.Keys(e.N), f.Messages.BodyKeys(e.N))
	}
	if stub, ok := f.Stubs.Get(e.N); ok {
		return stub, true
	}
	stub, ok := f.described(e)
	if ok {
		f.store(e.N, stub)
	}
	return stub, ok
}

func (f *fold) store(n int, stub core.Stub) {
	f.Stubs.Put(n, stub)
	f.Archives.Put(stub.ArchiveID, n)
}

// archiveID has no chance in it, because its tokens bear on the window. That of a proxied message
// is its link, by which the proxy finds the original in the client's request.
func (f *fold) archiveID(n int) string {
	if link := f.Messages.Entry(n).Link; link != "" {
		return link
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", f.Record(), f.Log.Base, n))
	return fmt.Sprintf("%x", sum[:16])
}

// described fails if the stub cannot be shorter than the text, in tokens and in bytes.
func (f *fold) described(e core.Entry) (core.Stub, bool) {
	id := f.archiveID(e.N)
	suffix := "." + core.ArchivedAs(id)
	limit := min(mostDescriptionTokens, (e.TextTokens-tokenizer.Count(suffix))/2)
	text := f.Messages.Original(e).Text
	if limit < leastDescriptionTokens || f.Err() != nil {
		return core.Stub{}, false
	}
	summariser := f.summariser
	if f.stepped() { // a compaction may evict hundreds, and no context shows this stub
		summariser = summariser.Local()
	}
	description := tokenizer.Clip(summariser.Describe(e.N, text, limit), limit)
	description = tokenizer.ClipBytes(description, len(text)-len(suffix)-1)
	description = strings.TrimRight(strings.Join(strings.Fields(description), " "), ". ")
	stub := core.Stub{ArchiveID: id, Text: description + suffix, Tokens: tokenizer.Count(description + suffix), At: f.Window.Cursor}
	return stub, description != "" && stub.Tokens < e.TextTokens
}
