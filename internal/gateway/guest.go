package gateway

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/pkg/events"
)

// This file is all that a record token may send and see. Each rule names what
// passes, so that a field or an event added later is withheld until it is named.

// withheld stands for a failure's text, which may name servers or quote a prompt.
const withheld = "the service could not do this; try again"

// admit returns a guest's command as it is to be published.
func (g *grant) admit(c events.Command) ([]byte, error) {
	allowed := events.Command{Type: c.Type, Message: events.Message{ID: c.ID}}
	switch c.Kind() {
	case events.CommandMessage:
		allowed.Text, allowed.Author, allowed.Reply = c.Text, c.Author, c.Reply
		if c.Role == events.RoleUser {
			allowed.Role = c.Role
		}
	case events.CommandAnswer:
		allowed.Elicitation, allowed.Action, allowed.Value = c.Elicitation, c.Action, c.Value
	case events.CommandCancel:
	default:
		return nil, events.Errorf(events.CodeForbidden, "a record token may send a user's message, an answer or cancel, and not %s", c.Type)
	}
	if !reflect.DeepEqual(c, allowed) {
		return nil, events.Errorf(events.CodeForbidden,
			"with a record token a message has the role user and at most id, text, author and reply, and no command has tool_context")
	}
	if c.Reply || c.Type == events.CommandAnswer {
		c.ToolContext = g.ToolContext
	}
	return events.Marshal(c)
}

// readAsGuest reads no other record, so a guest's context has no memories.
func (g *gateway) readAsGuest(c *call, verb string, q events.Query) (any, error) {
	ctx, cancel := context.WithTimeout(c.r.Context(), g.limits.request)
	defer cancel()
	record := c.record
	switch verb {
	case events.ReadRecord:
		described, err := g.dialogue.Record(ctx, record)
		described.Summary = "" // it is made from tools' results too
		described.Record, described.User = reads.NameFor(c.Tenant, record), ""
		described.Options.System, described.Options.User = "", ""
		described.Usage.Proxy = nil
		return described, err
	case events.ReadMessages:
		return guestMessages(g.dialogue.Messages(ctx, record, q))
	case events.ReadSearch:
		return guestMessages(g.dialogue.Search(ctx, record, q))
	case events.ReadArchive:
		stored, err := g.dialogue.Recall(ctx, record, q.ArchiveID)
		if failure, ok := errors.AsType[*events.Error](err); ok && failure.Code != events.CodeNotFound {
			return nil, err
		}
		if shown, ok := guestStored(stored); ok && err == nil {
			return shown, nil
		}
		return nil, events.Errorf(events.CodeNotFound, "record %s has no archive or message %.140q that this token may read", record, q.ArchiveID)
	case events.ReadContext:
		whole, err := g.dialogue.Context(ctx, record, q)
		if err != nil {
			return nil, err
		}
		shown := events.Context{Messages: keep(whole.Messages, guestContextMessage)}
		for _, m := range shown.Messages {
			shown.Tokens += m.Tokens
		}
		if q.Tools {
			shown = lookup.Offered(shown, false)
		}
		return formats.Render(shown, q.Format, q.Alternate)
	}
	return nil, events.Errorf(events.CodeForbidden, "a record token is not good for this route")
}

// keep returns what show lets pass, as it lets it pass.
func keep[T any](all []T, show func(T) (T, bool)) []T {
	kept := []T{}
	for _, item := range all {
		if shown, ok := show(item); ok {
			kept = append(kept, shown)
		}
	}
	return kept
}

func inDialogue(role string) bool { return role == events.RoleUser || role == events.RoleAssistant }

// guestMessage leaves out tool calls, metadata, and Raw with its model's thoughts.
func guestMessage(m events.Message) (events.Message, bool) {
	shown := events.Message{ID: m.ID, Role: m.Role, Author: m.Author, Text: m.Text, Time: m.Time, Pinned: m.Pinned}
	return shown, inDialogue(m.Role) && (m.Text != "" || len(m.ToolCalls) == 0)
}

func guestStored(m events.Stored) (shown events.Stored, ok bool) {
	shown = events.Stored{
		ID: m.ID, N: m.N, Author: m.Author, Status: m.Status, Reason: m.Reason, Pinned: m.Pinned,
		ArchiveID: m.ArchiveID, Stub: m.Stub, Tokens: m.Tokens, Score: m.Score,
		Judge: m.Judge, Compacted: m.Compacted, Stop: m.Stop, Failure: m.Failure,
	}
	shown.Message, ok = guestMessage(m.Message)
	return shown, ok
}

func guestMessages(page events.Messages, err error) (events.Messages, error) {
	page.Messages = keep(page.Messages, guestStored)
	return page, err
}

// guestContextMessage goes by the kind too: the summary and a result without a
// call have the user's role. What search found came from the dialogue alone.
func guestContextMessage(m events.ContextMessage) (shown events.ContextMessage, ok bool) {
	m.Message, ok = guestMessage(m.Message)
	return m, ok && slices.Contains([]string{"", events.KindStub, events.KindShortened, events.KindFound}, m.Kind)
}

func guestEvent(e events.Event) (events.Event, bool) {
	switch e.Type {
	case events.MessageAccepted:
		accepted, err := events.DataOf[events.Accepted](e)
		return e, err == nil && inDialogue(accepted.Role) && (accepted.Text != "" || accepted.Role == events.RoleUser)
	case events.MessageArchived: // it does not say whose stub this is
		return rewrite(e, func(a *events.Archived) { a.Text = "" })
	case events.RecordConfigured:
		return rewrite(e, func(c *events.Configured) { c.Options.System, c.Options.User = "", "" })
	case events.RunFailed:
		return rewrite(e, func(f *events.RunFailure) { f.Error = withheld })
	case events.CommandRejected: // it may be the backend's command, and quote it
		return rewrite(e, func(r *events.Rejected) {
			if r.Code != events.CodeInvalidAnswer {
				r.Error = "the command was rejected"
			}
		})
	case events.MessageIncluded, events.MessageExcluded, events.MessageEvicted, events.MessagePinned, events.MessageUnpinned,
		events.MessageRestored, events.MessageRetried, events.MessageRemoved, events.MessageDuplicate, events.TopicSet, events.TopicChanged,
		events.RecordSettled, events.RecordRewound, events.RecordDeleted, events.RecordReset, events.ContextCompacted,
		events.CancelAccepted, events.RunStarted, events.RunFinished, events.ElicitationRequested, events.ElicitationClosed:
		return e, true
	}
	return e, false
}

func rewrite[T any](e events.Event, edit func(*T)) (events.Event, bool) {
	data, err := events.DataOf[T](e)
	if err == nil {
		edit(&data)
		e.Data, err = events.Marshal(data)
	}
	return e, err == nil
}

// dialogueFinder searches an index that never held system or tool text. To filter
// the results of the whole index would not do: a match lifts its neighbours, so a
// guest could test hidden text word by word.
type dialogueFinder struct{ searcher *search.Searcher }

func (f dialogueFinder) Find(ctx context.Context, s *core.Snapshot, query string, k int) ([]core.Hit, error) {
	return f.searcher.FindAmong(ctx, s, query, k, inDialogue)
}
