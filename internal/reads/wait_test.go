package reads_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/pkg/events"
)

// The clock is the test's own, and moves only while all goroutines wait.
func TestAReadWaitsForItsMessagesEvent(t *testing.T) {
	for name, c := range map[string]struct {
		watches, hears bool
		want           time.Duration
	}{
		"the event comes":   {true, true, 305 * time.Millisecond},
		"the event is lost": {true, false, time.Second},
		"NATS is down":      {false, false, 310 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			u, heard := newUser(t, memory.New(), nil), make(chan struct{}, 1)
			u.reader.Watch = func(_ context.Context, record, kind string) (<-chan struct{}, error) {
				if !c.watches || record != "r" || kind != events.MessageAccepted {
					return nil, errors.New("no events")
				}
				return heard, nil
			}
			time.AfterFunc(305*time.Millisecond, func() {
				must(u.engine.Do(t.Context(), "r", events.Command{Message: events.Message{ID: "m1", Text: "The sky is blue."}}))
				if c.hears {
					heard <- struct{}{}
				}
			})
			began := time.Now()
			got := must(u.reader.Context(t.Context(), "r", events.Query{Through: "m1"}))
			if waited := time.Since(began); waited != c.want || !strings.Contains(string(must(events.Marshal(got))), "blue") {
				t.Errorf("%s: after %v, %+v", name, waited, got)
			}
		})
	}
}
