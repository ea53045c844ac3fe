package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

const (
	// batchBytes leaves room in a NATS message for the headers.
	batchBytes = events.MaxCommandBytes - 16<<10
	// heldBytes bounds what waits in the batches of all records.
	heldBytes = 4 << 20
)

// A batch is consecutive messages of one record. Either all were rewound, or none.
type batch struct {
	record string
	items  []transcript.Item
	bytes  int
}

// A batcher gathers messages into batches that fit a command. It emits each
// record's batches in order, however the records are interleaved.
type batcher struct {
	// size is the most messages in a batch.
	size int
	emit func(batch) error
	open map[string]*batch
	held int
}

func newBatcher(size int, emit func(batch) error) *batcher {
	return &batcher{size: size, emit: emit, open: map[string]*batch{}}
}

func (b *batcher) add(item transcript.Item) error {
	item.Message = formats.Bare(item.Message)
	if b.size == 1 {
		return b.emit(batch{record: item.Record, items: []transcript.Item{item}})
	}
	data, err := events.Marshal(item.Message)
	if err != nil {
		return err
	}
	size := len(data) + len(",")
	if open := b.open[item.Record]; open != nil && !b.takes(open, item, size) {
		if err := b.close(open); err != nil {
			return err
		}
	}
	open := b.open[item.Record]
	if open == nil {
		open = &batch{record: item.Record}
		b.open[item.Record] = open
	}
	open.items, open.bytes = append(open.items, item), open.bytes+size
	b.held += size
	if b.held > heldBytes {
		return b.flush()
	} else if item.Last {
		return b.close(open)
	}
	return nil
}

func (b *batcher) takes(open *batch, item transcript.Item, size int) bool {
	return len(open.items) < b.size && open.bytes+size <= batchBytes && open.items[0].Rewound == item.Rewound
}

func (b *batcher) close(open *batch) error {
	delete(b.open, open.record)
	b.held -= open.bytes
	return b.emit(*open)
}

// flush emits all that waits, in the order of the file.
func (b *batcher) flush() error {
	byLine := func(x, y *batch) int {
		return cmp.Or(x.items[0].Line-y.items[0].Line, cmp.Compare(x.record, y.record))
	}
	for _, open := range slices.SortedFunc(maps.Values(b.open), byLine) {
		if err := b.close(open); err != nil {
			return err
		}
	}
	return nil
}

// deliver passes the batch to do. A batch is taken all or none, so a refused one
// is halved until reject can be given the messages at fault.
func (b batch) deliver(do func(events.Command) error, reject func(transcript.Item, error)) error {
	if len(b.items) == 0 {
		return nil
	}
	err := do(b.command())
	if !refused(err) {
		return err
	}
	if len(b.items) == 1 {
		reject(b.items[0], err)
		return nil
	}
	half := len(b.items) / 2
	if err := (batch{items: b.items[:half]}).deliver(do, reject); err != nil {
		return err
	}
	return batch{items: b.items[half:]}.deliver(do, reject)
}

// rewind takes a delivered batch out of the conversation again, if the file marks it so.
// It starts at the first message that is still in: to rewind to one that has left, as a
// second import would, must not take what came since.
func (b batch) rewind(recall func(id string) (events.Stored, error), do func(events.Command) error) error {
	for _, item := range b.items {
		if !item.Rewound {
			return nil
		}
		stored, err := recall(item.Message.ID)
		if hasCode(err, events.CodeNotFound) {
			continue // it has been removed
		} else if err != nil {
			return err
		}
		if stored.Status != events.StatusRewound {
			return do(events.Command{Type: events.CommandRewind, Message: events.Message{ID: rand.Text()}, Target: stored.ID})
		}
	}
	return nil
}

// without returns the batch but for one message.
func (b batch) without(item transcript.Item) batch {
	b.items = slices.DeleteFunc(slices.Clone(b.items), func(other transcript.Item) bool { return other.Message.ID == item.Message.ID })
	return b
}

func (b batch) command() events.Command {
	if len(b.items) == 1 {
		return events.Command{Message: b.items[0].Message}
	}
	c := events.Command{Type: events.CommandBatch}
	for _, item := range b.items {
		c.Messages = append(c.Messages, item.Message)
	}
	return c
}

// refused says whether err is about a command's content, not about Echo's state.
func refused(err error) bool {
	e, ok := errors.AsType[*events.Error](err)
	return ok && e.Code != events.CodeUnavailable && e.Code != events.CodeTimeout
}

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*events.Error](err)
	return ok && e.Code == code
}
