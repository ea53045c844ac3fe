// Package reads answers the reads of records, from a store.
package reads

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/contexts"
	"github.com/echo/echo/internal/core/query"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	defaultPage, largestPage = 100, 1000
	defaultHits, mostHits    = 10, 100
	// contextHits are offered to a context that has a query.
	contextHits    = 8
	mostQueryBytes = 8 << 10
	readTries      = 6
)

// A Finder searches a record's messages.
type Finder interface {
	Find(ctx context.Context, s *core.Snapshot, text string, k int) ([]core.Hit, error)
}

// Finds returns the positions that a context with this query may quote, best first.
func Finds(ctx context.Context, finder Finder, s *core.Snapshot, text string) ([]int, error) {
	positions, _, err := find(ctx, finder, s, text, contextHits)
	return positions, err
}

// A Reader answers reads. It does not wait out an outage: the caller is waiting.
// Its errors are all *events.Error.
type Reader struct {
	Store  store.Store
	Finder Finder
	// Users is nil for a Reader that reaches no other record than the one that it is asked for.
	Users UserFinder
	// Watch is nil where there are no events to wait for.
	Watch Watcher
	// StubUser is that of contexts.Options.
	StubUser bool
}

// view runs a read on a record, and again if a field that it needs is missing or later than
// the heads, as after an erasure between its fetches. A read that begins after an erasure has none of its text.
func view[T any](ctx context.Context, r *Reader, record string, read func(*core.State) (T, error)) (answer T, err error) {
	if err := events.CheckRecord(record); err != nil {
		return answer, err
	}
	source := func(keys []string) ([][]byte, error) {
		values, err := r.Store.Fields(ctx, record, keys)
		return values, unavailable(err)
	}
	for range readTries {
		s := core.NewState(record, source, core.AllParts, store.SeqKey)
		answer, err = read(s)
		err = cmp.Or(s.Err(), err)
		if _, known := errors.AsType[*events.Error](err); err == nil || known {
			return answer, err
		}
	}
	return answer, events.Errorf(events.CodeInternal, "%v", err)
}

// snapshot is view for a read that needs only the record's Snapshot.
func snapshot[T any](ctx context.Context, r *Reader, record string, read func(*core.Snapshot) (T, error)) (T, error) {
	return view(ctx, r, record, func(s *core.State) (T, error) { return read(s.Snapshot()) })
}

func unavailable(err error) error {
	if err != nil {
		return events.Errorf(events.CodeUnavailable, "cannot read the store: %v", err)
	}
	return nil
}

// bounded applies a default to a parameter and checks its range.
func bounded(name string, value, preset, most int) (int, error) {
	if value < 0 || value > most {
		return 0, events.Errorf(events.CodeInvalid, "%s %d: want 1 to %d", name, value, most)
	}
	return cmp.Or(value, preset), nil
}

// Record describes a record.
func (r *Reader) Record(ctx context.Context, record string) (events.Record, error) {
	return view(ctx, r, record, func(s *core.State) (events.Record, error) {
		described, err := query.Describe(s.Snapshot())
		described.Seq = store.Seq(s)
		return described, err
	})
}

// Messages returns a page of originals.
func (r *Reader) Messages(ctx context.Context, record string, q events.Query) (events.Messages, error) {
	limit, err := pageLimit(q)
	if err != nil {
		return events.Messages{}, err
	}
	return snapshot(ctx, r, record, func(s *core.Snapshot) (events.Messages, error) {
		page, err := query.Messages(s, q.After, limit)
		if err != nil {
			return page, err
		}
		return page, r.addMemories(ctx, s, page.Messages)
	})
}

func (r *Reader) outline(ctx context.Context, record string, q events.Query) (events.Outline, error) {
	limit, err := pageLimit(q)
	if err != nil {
		return events.Outline{}, err
	}
	return snapshot(ctx, r, record, func(s *core.Snapshot) (events.Outline, error) { return query.Outline(s, q.After, limit) })
}

func pageLimit(q events.Query) (int, error) {
	if q.After < 0 {
		return 0, events.Errorf(events.CodeInvalid, "after %d: want a position, 0 or more", q.After)
	}
	return bounded("limit", q.Limit, defaultPage, largestPage)
}

// Recall returns the original behind an archive id or a message's id.
func (r *Reader) Recall(ctx context.Context, record, id string) (events.Stored, error) {
	return snapshot(ctx, r, record, func(s *core.Snapshot) (events.Stored, error) { return query.Recall(s, id) })
}

// Search returns the messages that best match q.Q.
func (r *Reader) Search(ctx context.Context, record string, q events.Query) (events.Messages, error) {
	k, err := bounded("k", q.K, defaultHits, mostHits)
	if err := cmp.Or(err, checkQuery(q.Q)); err != nil {
		return events.Messages{}, err
	}
	return snapshot(ctx, r, record, func(s *core.Snapshot) (events.Messages, error) {
		positions, scores, err := find(ctx, r.Finder, s, q.Q, k)
		if err != nil {
			return events.Messages{}, err
		}
		found, err := query.At(s, positions)
		for i := range found {
			found[i].Score = scores[found[i].N]
		}
		return events.Messages{Messages: found}, err
	})
}

func checkQuery(text string) error {
	if strings.TrimSpace(text) == "" {
		return events.Errorf(events.CodeInvalid, "search needs q, the text to look for")
	}
	return nil
}

// Thread returns a record as it bears on a request to the proxy, whose messages have these links.
func (r *Reader) Thread(ctx context.Context, record string, links []string) (threads.View, error) {
	return snapshot(ctx, r, record, func(s *core.Snapshot) (threads.View, error) { return threads.Of(s, links) })
}

// Lookup returns the result of a model's call of a tool that a context offered.
func (r *Reader) Lookup(ctx context.Context, record string, call any) (events.Message, error) {
	if err := events.CheckRecord(record); err != nil { // the caller's mistake, and not the model's
		return events.Message{}, err
	}
	return lookup.Answer(ctx, r, record, call)
}

func find(ctx context.Context, finder Finder, s *core.Snapshot, text string, k int) (positions []int, scores map[int]float64, err error) {
	if text == "" {
		return nil, nil, nil
	}
	hits, err := finder.Find(ctx, s, tokenizer.ClipBytes(text, mostQueryBytes), k)
	scores = map[int]float64{}
	for _, hit := range hits {
		positions = append(positions, hit.N)
		scores[hit.N] = hit.Score
	}
	return positions, scores, err
}

// CheckContext refuses a query that no record could answer with a context.
func CheckContext(q events.Query) error {
	if q.MaxTokens < 0 {
		return events.Errorf(events.CodeInvalid, "max_tokens %d: want 1 or more", q.MaxTokens)
	}
	return formats.Check(q.Format)
}

// Context returns what to send to a model, fitted for q.Format.
func (r *Reader) Context(ctx context.Context, record string, q events.Query) (events.Context, error) {
	err := CheckContext(q)
	if err == nil && q.Through != "" {
		err = r.awaitMessage(ctx, record, q.Through)
	}
	if err != nil {
		return events.Context{}, err
	}
	early := false
	c, err := snapshot(ctx, r, record, func(s *core.Snapshot) (events.Context, error) {
		// A reply to a context that is about to be compacted would have stale thinking.
		early = s.Window.Steps.Thinks && s.Unsettled()
		if early {
			return events.Context{}, nil
		}
		return r.context(ctx, s, q)
	})
	if !early {
		return c, err
	}
	if err := r.awaitSettling(ctx, record); err != nil {
		return events.Context{}, err
	}
	return snapshot(ctx, r, record, func(s *core.Snapshot) (events.Context, error) { return r.context(ctx, s, q) })
}

func (r *Reader) context(ctx context.Context, s *core.Snapshot, q events.Query) (events.Context, error) {
	found, err := Finds(ctx, r.Finder, s, q.Q)
	if err := cmp.Or(err, s.Exists()); err != nil {
		return events.Context{}, err
	}
	settings := *s.Log.Settings
	memories, err := r.Remember(ctx, s.Record(), settings, q.Q, true)
	if err != nil {
		return events.Context{}, err
	}
	o := contexts.Options{
		MaxTokens: q.MaxTokens, Found: found, Searched: q.Q != "", Format: q.Format, Alternate: q.Alternate, StubUser: r.StubUser,
		Memories: memories,
		Recollect: func(sources []events.Source) ([]lookup.Memory, error) {
			return r.Recollect(ctx, s.Record(), settings, sources)
		},
	}
	if !q.Tools {
		return contexts.Build(s, o)
	}
	remembers := core.Remembers(settings) && r.Users != nil
	o.Reserve = lookup.Tokens(remembers)
	c, err := contexts.Build(s, o)
	return lookup.Offered(c, remembers), err
}
