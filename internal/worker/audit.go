package worker

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

const (
	checkpointEvery = time.Second
	auditsAtOnce    = 16
)

// A store that has gone back in time is found out by a record's next event, but a
// record may have no next event. So ingest keeps a checkpoint in the store: the offset
// up to which the store has the commits of all events. The checkpoint goes back with
// the store. Whenever the store has been restarted, replaced or emptied, the records
// with later events are audited.
func (s *activeWorker) keepCheckpoint() {
	s.every(checkpointEvery, "keep the store's checkpoint", func(ctx context.Context) error {
		offset, err := s.Bus.LastOffset(ctx)
		if err != nil {
			return err
		}
		doubt, err := s.Store.Checkpoint(ctx, offset, nil)
		if err != nil || doubt == nil {
			return err
		}
		if err := s.audit(ctx, doubt); err != nil {
			return err
		}
		_, err = s.Store.Checkpoint(ctx, offset, doubt) // a new doubt comes again
		return err
	})
}

func (s *activeWorker) audit(ctx context.Context, doubt *store.Doubt) error {
	records, err := s.Bus.RecordsAfter(ctx, doubt.After)
	if err != nil || len(records) == 0 {
		return err
	}
	s.Log.Info("the store is new or has restarted; comparing it with the latest events", zap.Int("records", len(records)))
	var audits errgroup.Group
	audits.SetLimit(auditsAtOnce)
	for record := range records {
		if events.CheckRecord(record) != nil {
			continue // not Echo's
		}
		audits.Go(func() error {
			err := s.runner.Audit(ctx, record)
			if ctx.Err() == nil {
				s.report(string(store.Outbox), record, err)
			}
			return ctx.Err()
		})
	}
	return audits.Wait()
}
