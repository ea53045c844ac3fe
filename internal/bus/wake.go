package bus

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/events"
)

// A Cause is the command that work goes back to, for traces and latencies. The
// zero value is an unknown one.
type Cause struct {
	Stored      time.Time
	Traceparent string
}

// Wake tells one worker of a stage that a record has work. It is not stored.
func (b *Bus) Wake(stage, record string, cause Cause) {
	var micros int64
	if !cause.Stored.IsZero() {
		micros = cause.Stored.UnixMicro()
	}
	_ = b.Conn.Publish(b.wake(stage), fmt.Appendf(nil, "%s %d %s", record, micros, cause.Traceparent)) // the due index makes up for a lost one
}

// OnWake calls woken with this worker's share of a stage's wake-ups.
func (b *Bus) OnWake(stage string, woken func(record string, cause Cause)) (*nats.Subscription, error) {
	return b.Conn.QueueSubscribe(b.wake(stage), stage, func(m *nats.Msg) {
		record, rest, _ := strings.Cut(string(m.Data), " ")
		stored, traceparent, _ := strings.Cut(rest, " ")
		cause := Cause{Traceparent: traceparent}
		if micros, _ := strconv.ParseInt(stored, 10, 64); micros != 0 {
			cause.Stored = time.UnixMicro(micros)
		}
		if events.CheckRecord(record) == nil {
			woken(record, cause)
		}
	})
}
