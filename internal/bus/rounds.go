package bus

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
)

// A round sends events of all the records that wait, in one write. It is the quick way only:
// an emission that gains nothing by it goes on alone.
//
// Usually a round has each record's next event. When many wait, it has them all, in an atomic
// batch. That costs a single server some milliseconds, and then no flush for each event. A fast
// batch would not do: the server passes over a first event that it has seen, and with it over
// the condition on which the others may be stored.
const (
	// roundRecords is the most records in a round.
	roundRecords = 256
	// An atomic batch has from leastAtomic to mostAtomic events, the server's default limit,
	// and ends once it has atomicBytes.
	leastAtomic, mostAtomic, atomicBytes = 48, 1000, 4 << 20
	// roundPatience is how long a missing answer holds up the next round.
	roundPatience = 500 * time.Millisecond
)

// An answerBox receives the answers to rounds. One round at a time uses it.
type answerBox struct {
	prefix  string
	arrived chan *nats.Msg
	// asked counts the answers that were asked for. Each has its number as its subject's end.
	asked int
}

func (b *Bus) runRound(ctx context.Context, waiting []*emission) {
	if b.answers == nil {
		box := &answerBox{prefix: b.Conn.NewInbox() + ".", arrived: make(chan *nats.Msg, 4*roundRecords)}
		if _, err := b.Conn.ChanSubscribe(box.prefix+"*", box.arrived); err != nil {
			return
		}
		b.answers = box
	}
	if !b.Conn.IsConnected() {
		return
	}
	if shares := atomicShares(waiting); shares != nil && b.emitAtomically(ctx, waiting, shares) {
		return
	}
	messages := make([]*nats.Msg, len(waiting))
	for i, e := range waiting {
		messages[i] = b.eventMsg(e, 0)
	}
	for i, offset := range b.ask(ctx, messages) {
		if offset != 0 {
			waiting[i].note(Stored{Offset: offset})
		}
	}
}

// atomicShares returns how many events of each emission to put into an atomic batch, at least
// one, or nil if that would not pay.
func atomicShares(waiting []*emission) []int {
	shares, total, bytes := make([]int, len(waiting)), len(waiting), 0
	records := make(map[string]bool, len(waiting))
	for i, e := range waiting {
		if records[e.record] {
			return nil // the server would test both conditions before it had stored the first's events
		}
		records[e.record] = true
		shares[i] = 1
		bytes += len(e.left()[0].Data)
	}
	for i, e := range waiting {
		for _, event := range e.left()[1:] {
			if total >= mostAtomic || bytes >= atomicBytes {
				break
			}
			shares[i]++
			total++
			bytes += len(event.Data)
		}
	}
	if total-len(waiting) < leastAtomic {
		return nil
	}
	return shares
}

// emitAtomically says whether the batch is known to be stored.
func (b *Bus) emitAtomically(ctx context.Context, waiting []*emission, shares []int) bool {
	id, count := rand.Text(), 0
	var last *nats.Msg
	for i, e := range waiting {
		for at := range shares[i] {
			if last != nil && b.Conn.PublishMsg(last) != nil {
				return false // the server drops the batch after ten seconds
			}
			last, count = b.eventMsg(e, at), count+1
			last.Header.Set("Nats-Batch-Id", id)
			last.Header.Set("Nats-Batch-Sequence", strconv.Itoa(count))
		}
	}
	last.Header.Set("Nats-Batch-Commit", "1")
	end := b.ask(ctx, []*nats.Msg{last})[0]
	if end == 0 {
		return false
	}
	offset := end - uint64(count) // nothing comes between a batch's messages
	for i, e := range waiting {
		for range shares[i] {
			offset++
			e.note(Stored{Offset: offset})
		}
	}
	return true
}

// ask publishes messages, and returns their offsets: 0 for one that is not known to be newly stored.
func (b *Bus) ask(ctx context.Context, messages []*nats.Msg) []uint64 {
	box, offsets, open := b.answers, make([]uint64, len(messages)), 0
	first := box.asked
	box.asked += len(messages)
	for i, m := range messages {
		m.Reply = box.prefix + strconv.Itoa(first+i)
		if b.Conn.PublishMsg(m) == nil {
			open++
		}
	}
	patience := time.NewTimer(b.patience)
	defer patience.Stop()
	for open > 0 {
		select {
		case <-ctx.Done():
			return offsets
		case <-patience.C:
			return offsets
		case answer := <-box.arrived:
			number, _ := strconv.Atoi(strings.TrimPrefix(answer.Subject, box.prefix))
			if i := number - first; i >= 0 && i < len(offsets) { // else it is late for an earlier round
				offsets[i] = newOffset(answer.Data)
				open--
			}
		}
	}
	return offsets
}

func newOffset(ack []byte) uint64 {
	if gjson.GetBytes(ack, "error").Exists() || gjson.GetBytes(ack, "duplicate").Bool() {
		return 0
	}
	return gjson.GetBytes(ack, "seq").Uint()
}
