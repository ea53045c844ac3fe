package agent

import (
	"context"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// holderGrace is how long an answered call is left to the process that holds it,
// before that is taken for dead.
const holderGrace = 5 * time.Second

// held is a call that only this process can go on with, because its tool keeps
// something alive while it asks. It takes no slot and no claim meanwhile.
type held struct {
	record string
	ref    core.CallRef
	// question is the id of the first that it asked.
	question string
	release  func()
}

func firstQuestion(call *core.Call) string {
	if call == nil || len(call.Questions) == 0 {
		return ""
	}
	return call.Questions[0].ID
}

func (l *Stage) hold(calls ...held) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds = append(l.holds, calls...)
}

func (l *Stage) takeHolds() []held {
	l.mu.Lock()
	defer l.mu.Unlock()
	holds := l.holds
	l.holds = nil
	return holds
}

// Close gives up the calls that this process holds. Call it once no step runs.
func (l *Stage) Close() {
	for _, h := range l.takeHolds() {
		h.release()
	}
}

// Sweeping returns the store as this process must sweep it: the records whose
// held calls have their answers are due here, wherever their wake-up went.
func (l *Stage) Sweeping() store.Store { return sweeping{l.Store, l} }

type sweeping struct {
	store.Store
	loop *Stage
}

func (s sweeping) Due(ctx context.Context, p core.Part, age, lease time.Duration, limit int) ([]string, error) {
	due, err := s.Store.Due(ctx, p, age, lease, limit)
	if err == nil && p == core.PartAgent && time.Since(s.loop.checked) >= watchEvery {
		s.loop.checked = time.Now()
		due = append(due, s.loop.answered(ctx)...)
	}
	return due, err
}

// answered returns the records whose held calls can go on, and releases the
// calls that have ended or asked something else.
func (l *Stage) answered(ctx context.Context) (records []string) {
	l.hold(slices.DeleteFunc(l.takeHolds(), func(h held) bool {
		seen := l.glance(ctx, h.record)
		switch call := seen.Run().Call(h.ref); {
		case seen.Err() != nil:
		case call == nil || firstQuestion(call) != h.question:
			h.release()
			return true
		case call.Phase == core.CallReady:
			records = append(records, h.record)
		}
		return false
	})...)
	return records
}
