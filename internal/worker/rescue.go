package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

const (
	rescueEvery = 250 * time.Millisecond
	// longestDelete is more than a delete command needs.
	longestDelete = 4 << 10
)

// While the store is full, the partitions wait, and the deletes that would free it wait
// in them. So ingest then reads ahead, and takes each delete at once, after the earlier
// commands of its own record. Their order holds, and when their turn comes they are
// known as redelivered.
func (s *activeWorker) rescueDeletes(defaults events.Settings) {
	overdrawing := *s.runner
	overdrawing.Overdraw = true
	var generation string
	var read uint64
	s.every(rescueEvery, "take deletes ahead of the commands that wait", func(ctx context.Context) error {
		if !s.storeIsFull() {
			read = 0
			return nil
		}
		queue, err := s.Bus.Queue(ctx)
		if err != nil {
			return err
		}
		if queue.Generation != generation {
			generation, read = queue.Generation, 0
		}
		for s.storeIsFull() {
			c, err := queue.Next(ctx, "*", read)
			if err != nil || c == nil {
				return err
			}
			if isDelete(c) {
				if err := s.ingestThrough(ctx, &overdrawing, queue, c, defaults); err != nil {
					return err
				}
			}
			read = c.Seq
		}
		return nil
	})
}

func (s *activeWorker) storeIsFull() bool {
	return slices.ContainsFunc(s.Outages.Lasting(0), func(err error) bool { return errors.Is(err, store.ErrFull) })
}

func isDelete(c *bus.Command) bool {
	if len(c.Data) > longestDelete || recordOf(c) != c.Name {
		return false
	}
	command, err := events.ParseCommand(c.Data)
	return err == nil && command.Type == events.CommandDelete
}

// ingestThrough commits a record's waiting commands, as far as last.
func (s *activeWorker) ingestThrough(ctx context.Context, runner *stage.Runner, queue *bus.Queue, last *bus.Command, defaults events.Settings) error {
	for seq := uint64(0); seq < last.Seq; {
		c, err := queue.Next(ctx, last.Name, seq)
		if err != nil || c == nil || c.Seq > last.Seq {
			return err
		}
		if err := s.ingestRecord(runner, []*bus.Command{c}, defaults); err != nil {
			return err
		}
		seq = c.Seq
	}
	return nil
}
