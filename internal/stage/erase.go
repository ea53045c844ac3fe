package stage

import (
	"context"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/erase"
	"github.com/echo/echo/internal/store"
)

// purgeOver is the length, in events, from which a span is worth an attempt to erase
// it with one request.
const purgeOver = 256

// erase carries out the erasure of the front's first event, and returns the offset of
// the record's latest event that is left. It touches nothing that is published later,
// so a publisher that has been overtaken does no harm.
func (p *publisher) erase(ctx context.Context, erasure core.Erasure) (latest uint64, err error) {
	last, err := p.stream.last(ctx)
	if err != nil {
		return 0, err
	}
	s := p.Load(ctx, p.record, core.AllParts, append(erasure.Keys(), store.OffsetKey)...)
	spans, err := erase.Spans(s.Snapshot(), erasure)
	if err != nil {
		return 0, err
	}
	// The trails are complete only if the store knows of all that is in the stream.
	if last.Seq > p.front.Published.Seq || store.Offset(s) != p.front.Published.Offset {
		return 0, ErrOvertaken
	}
	err = p.Retry(ctx, "erase rejected commands", func() error { return p.Stream.PurgeRejected(ctx, p.record) })
	if err != nil {
		return 0, err
	}
	if err := p.stream.erase(ctx, spans, last); err != nil {
		return 0, err
	}
	// An erased event may have been the latest. A publisher that is late could then put
	// it back, so that must not have happened yet, and cannot once this event follows.
	left, err := p.stream.last(ctx)
	if err == nil && left.Offset > last.Offset {
		err = ErrOvertaken
	}
	return left.Offset, err
}

// erase erases spans, as far as the event last.
func (s recordStream) erase(ctx context.Context, spans []erase.Span, last Published) error {
	// All are found first, while the events that their offsets point at are there.
	starts := map[core.Place]uint64{}
	for _, span := range spans {
		if starts[span.From] != 0 {
			continue
		}
		start, err := s.seek(ctx, span.From)
		if err != nil {
			return err
		}
		starts[span.From] = start
	}
	for _, span := range spans {
		if span.Before.Seq == 0 || span.Before.Seq > last.Seq {
			span.Before = core.Place{Seq: last.Seq + 1}
		}
		if err := s.eraseSpan(ctx, span, starts[span.From], last); err != nil {
			return err
		}
	}
	return nil
}

func (s recordStream) eraseSpan(ctx context.Context, span erase.Span, start uint64, last Published) error {
	if span.From.Seq >= span.Before.Seq {
		return nil
	}
	single := span.Before.Seq == span.From.Seq+1
	if !single && span.Only == nil {
		if purged, err := s.purge(ctx, span, start, last); purged || err != nil {
			return err
		}
	}
	return s.each(ctx, span.Type, start, func(e Published) (more bool, err error) {
		if e.Offset > last.Offset || e.Seq >= span.Before.Seq {
			return false, nil
		}
		if span.Only == nil || span.Only(e.Event) {
			err = s.runner.Retry(ctx, "erase an event", func() error { return s.runner.Stream.Delete(ctx, e.Offset) })
		}
		return !single, err
	})
}

// purge erases a long span at once, if no event of its type comes before it.
func (s recordStream) purge(ctx context.Context, span erase.Span, start uint64, last Published) (purged bool, err error) {
	if start > 1 {
		if span.Before.Seq-span.From.Seq < purgeOver {
			return false, nil
		}
		first, err := s.next(ctx, span.Type, 1)
		if err != nil || first.Offset < start {
			return false, err
		}
	}
	end := last.Offset + 1
	if span.Before.Seq <= last.Seq {
		if end, err = s.seek(ctx, span.Before); err != nil {
			return false, err
		}
	}
	return true, s.runner.Retry(ctx, "erase events", func() error {
		return s.runner.Stream.Purge(ctx, s.record, span.Type, min(end, last.Offset+1))
	})
}
