package agent

import (
	"context"
	"time"

	"github.com/echo/echo/internal/core"
)

// keeperGrace is how long an answered call is left to the process that keeps it,
// before that is taken for dead.
const keeperGrace = 5 * time.Second

// A keptCall is one that only this process can go on with, because its tool keeps
// something alive while it asks. It takes no worker and no claim meanwhile.
type keptCall struct {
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

func (s *Stage) keep(call keptCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = append(s.kept, call)
}

func (s *Stage) takeKept() []keptCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.kept
	s.kept = nil
	return kept
}

// Close gives up the calls that this process keeps. Call it once no pass runs.
func (s *Stage) Close() {
	for _, kept := range s.takeKept() {
		kept.release()
	}
}

// DueHere implements [stage.Keeper]. It returns the records whose kept calls have their
// answers, and releases the calls that have ended or asked something else.
func (s *Stage) DueHere(ctx context.Context) (records []string) {
	if time.Since(s.checked) < watchEvery {
		return nil
	}
	s.checked = time.Now()
	for _, kept := range s.takeKept() {
		seen := s.glance(ctx, kept.record)
		call := seen.Run().Call(kept.ref)
		over := seen.Err() == nil && (call == nil || firstQuestion(call) != kept.question)
		if over {
			kept.release()
			continue
		}
		s.keep(kept)
		if call != nil && call.Phase == core.CallReady {
			records = append(records, kept.record)
		}
	}
	return records
}
