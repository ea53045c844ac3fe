package proxy

import (
	"context"
	"crypto/rand"
	"iter"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/pkg/events"
)

const (
	sendTimeout = 5 * time.Second
	// mostQueuedBytes of messages may wait for NATS. Each job counts jobBytes more, for the request
	// that it keeps in memory.
	mostQueuedBytes, jobBytes = 128 << 20, 16 << 10
	// resendAfter is how long a record may stand still before what was sent to it is taken for lost.
	resendAfter = 10 * time.Second
)

// A sender publishes each record's commands in order, beside the calls. It tries each once:
// what is lost comes again with the conversation's next request.
type sender struct {
	bus     Bus
	log     *zap.Logger
	working sync.WaitGroup

	mu sync.Mutex
	// lanes has the jobs of each record that has any. The first is under way.
	lanes  map[string][]job
	queued int
	// ahead is by record, and forgotten after resendAfter.
	ahead   map[string]ahead
	swept   time.Time
	failing bool
}

type job struct {
	publish func() error
	size    int
	receipt
}

// A receipt has one of its channels closed when its job has ended. The zero value is of no job.
type receipt struct{ stored, lost chan struct{} }

func (r receipt) await(limit time.Duration) {
	if r == (receipt{}) {
		return
	}
	select {
	case <-r.stored:
	case <-r.lost:
	case <-time.After(limit):
	}
}

// ahead is what this process has sent to a record that had yet to show it. It spares NATS the
// same messages with every request while the stages are behind.
type ahead struct {
	length int
	link   string
	// base and matched are those of the record's view, which has not changed since then.
	base, matched int
	since         time.Time
}

func newSender(bus Bus, log *zap.Logger) *sender {
	return &sender{bus: bus, log: log, lanes: map[string][]job{}, ahead: map[string]ahead{}}
}

// firstUnsent counts the messages that the record has, or that are on their way to it. It takes
// the others for sent from here on.
func (s *sender) firstUnsent(record string, c *conversation, v threads.View, now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	isOld := func(_ string, a ahead) bool { return now.Sub(a.since) > resendAfter }
	if now.Sub(s.swept) > resendAfter {
		maps.DeleteFunc(s.ahead, isOld)
		s.swept = now
	}
	last, next := s.ahead[record], ahead{length: len(c.links), link: c.linkAt(len(c.links)), base: v.Base, matched: v.Matched, since: now}
	extends := last.length > v.Matched && last.length <= len(c.links) && c.linkAt(last.length) == last.link
	first := v.Matched
	if extends && last.base == v.Base && last.matched <= v.Matched && !v.Beyond && !isOld(record, last) {
		first = last.length
	}
	if first > v.Matched && last.matched == v.Matched {
		next.since = last.since
	}
	s.ahead[record] = next
	return first
}

// noteReply takes the reply to a conversation for sent.
func (s *sender) noteReply(record string, c *conversation, link string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.ahead[record]; a.link == c.linkAt(len(c.links)) {
		a.length, a.link = a.length+1, link
		s.ahead[record] = a
	}
}

// send queues commands of about so many bytes. They have the values of ctx, and end with life.
func (s *sender) send(ctx, life context.Context, record string, size int, commands iter.Seq[events.Command]) receipt {
	j := job{size: size + jobBytes, receipt: receipt{make(chan struct{}), make(chan struct{})}}
	j.publish = func() error {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		return s.publish(ctx, record, commands)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queued > 0 && s.queued+j.size > mostQueuedBytes {
		delete(s.ahead, record)
		close(j.lost)
		return j.receipt
	}
	s.queued += j.size
	s.lanes[record] = append(s.lanes[record], j)
	if len(s.lanes[record]) == 1 {
		s.working.Go(func() {
			for next, more := j, true; more; {
				next, more = s.done(record, next.publish())
			}
		})
	}
	return j.receipt
}

func (s *sender) publish(ctx context.Context, record string, commands iter.Seq[events.Command]) error {
	for command := range commands {
		payload, err := events.Marshal(command)
		if err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, sendTimeout)
		err = s.bus.Send(limited, record, rand.Text(), payload)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// done ends a record's first job, and returns the next. A failure takes the later jobs along, since
// they follow messages that the record will not have.
func (s *sender) done(record string, err error) (next job, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !s.failing {
		s.log.Warn("messages cannot be published; each conversation's next request brings them again", zap.Error(err))
	}
	s.failing = err != nil
	lane, ended := s.lanes[record], 1
	if err != nil {
		ended = len(lane)
		delete(s.ahead, record)
	}
	for _, j := range lane[:ended] {
		s.queued -= j.size
		if err != nil {
			close(j.lost)
		} else {
			close(j.stored)
		}
	}
	clear(lane[:ended])
	if ended == len(lane) {
		delete(s.lanes, record)
		return job{}, false
	}
	s.lanes[record] = lane[ended:]
	return lane[ended], true
}

func (s *sender) wait() { s.working.Wait() }
