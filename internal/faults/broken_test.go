//go:build unix

package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/pkg/events"
)

// TestBrokenWorkers takes one safeguard out of the workers, applies the fault that it
// guards against, and demands that the checker says so.
func TestBrokenWorkers(t *testing.T) {
	t.Parallel()
	// chats need no more than a moment, so a broken rig's patience can be short.
	chats := func(p *pipeline) {
		var playing sync.WaitGroup
		for n := range 12 {
			s := newScript(fmt.Sprint("r", n), events.Options{})
			for range 10 {
				s.say("Is there a train to the coast?")
			}
			playing.Go(func() { p.talk(s).play() })
		}
		playing.Wait()
	}
	for _, test := range []struct {
		broken   string
		patience time.Duration
		apply    func(*rig)
		want     check.Promise
	}{
		{"fence", defaultPatience, func(r *rig) {
			r.modelPipeline()
			// A worker that wakes too late finds the run over, and does no harm.
			for try := 0; try < 10 && !r.model.repeated(); try++ {
				(&blow{rig: r, name: fmt.Sprint("ambush-", try)}).pauseAgent()
			}
		}, check.NoRepeat},
		{"outbox", 3 * time.Second, func(r *rig) {
			p := r.localPipeline()
			r.redisProxy.every.Store(7)
			chats(p)
			p.drain()
			r.redisProxy.every.Store(0)
		}, check.NothingLost},
		{"sweep", 3 * time.Second, func(r *rig) {
			p := r.localPipeline()
			defer r.stealWakeUps()()
			chats(p)
			p.drain()
		}, check.NothingLost},
	} {
		t.Run(test.broken, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, setup{broken: test.broken, patience: test.patience})
			test.apply(r)
			demand(t, check.Check(r.gather()), test.want)
		})
	}
}

func demand(t *testing.T, violations []check.Violation, want check.Promise) {
	t.Helper()
	if at := slices.IndexFunc(violations, func(v check.Violation) bool { return v.Promise == want }); at >= 0 {
		t.Logf("%d violations, such as %v", len(violations), violations[at])
	} else {
		t.Errorf("the checker found nothing against %q, but %v", want, violations)
	}
}

// tamper falsifies one record of a clean history at a time, for each check that no
// broken worker trips. A forgery says whether the record had what it needs.
func tamper(t *testing.T, h check.History) {
	first := func(r *check.Record, kind string) int {
		return slices.IndexFunc(r.Followed, func(e events.Event) bool { return e.Type == kind })
	}
	rewrite := func(kind, data string) func(*check.Record) bool {
		return func(r *check.Record) bool {
			at := first(r, kind)
			if at >= 0 {
				r.Followed[at].Data = json.RawMessage(data)
				r.Replayed = r.Followed
			}
			return at >= 0 && r.Secret == ""
		}
	}
	for _, test := range []struct {
		name  string
		want  check.Promise
		forge func(*check.Record) bool
	}{
		{"two messages change places", check.Order, func(r *check.Record) bool {
			r.Sent[1], r.Sent[2] = r.Sent[2], r.Sent[1]
			return r.Held
		}},
		{"a verdict is not the library's", check.Order, func(r *check.Record) bool {
			r.Final.Messages[0].Reason = events.ReasonUnjudged
			return r.Library != nil
		}},
		{"an event comes twice", check.Once, func(r *check.Record) bool {
			r.Followed = append(r.Followed, r.Followed[len(r.Followed)-1])
			return true
		}},
		{"a message is stored twice", check.Once, func(r *check.Record) bool {
			r.Final.Messages = append(r.Final.Messages, r.Final.Messages[0])
			return r.Held
		}},
		{"a command leaves no trace", check.NothingLost, func(r *check.Record) bool {
			r.Sent = append(r.Sent, check.Sent{Command: events.Command{Type: events.CommandCancel, Message: events.Message{ID: "more"}}})
			return true
		}},
		{"a text loses a byte", check.NothingLost, func(r *check.Record) bool {
			r.Final.Messages[0].Text += " "
			return r.Held
		}},
		{"an archive is gone", check.NothingLost, func(r *check.Record) bool {
			had := len(r.Final.Recalled) > 0
			r.Final.Recalled = nil
			return had
		}},
		{"a record waits for another", check.NoBlocking, func(r *check.Record) bool {
			held := r.Held && r.Followed[len(r.Followed)-1].Time.After(r.Released)
			r.Held = false
			return held
		}},
		{"a context is over its budget", check.ValidContext, func(r *check.Record) bool {
			r.Final.Record.Options.MaxTokens = r.Final.Context.Tokens - 1
			return true
		}},
		{"a call loses its result", check.ValidContext, func(r *check.Record) bool {
			at := slices.IndexFunc(r.Final.Context.Messages, func(m events.ContextMessage) bool { return m.Role == events.RoleTool })
			if at >= 0 {
				r.Final.Context.Messages[at].Role = events.RoleUser
			}
			return at >= 0
		}},
		{"an error becomes the topic", check.NotContent, rewrite(events.TopicSet, `{"topic":"`+outage+`"}`)},
		{"a loss goes unreported", check.NothingLost, func(r *check.Record) bool {
			r.Losses = []check.Loss{{After: 1, Published: true}}
			return r.Secret == ""
		}},
		{"the summary keeps an erased text", check.Erasure, func(r *check.Record) bool {
			r.Secret = newSecret(randomOf(0))
			r.Final.Record.Summary += r.Secret
			return true
		}},
	} {
		forged := h
		forged.Records = nil
		for _, original := range h.Records {
			r := *original
			r.Sent, r.Followed = slices.Clone(r.Sent), slices.Clone(r.Followed)
			r.Final.Messages, r.Final.Context.Messages = slices.Clone(r.Final.Messages), slices.Clone(r.Final.Context.Messages)
			longEnough := len(r.Sent) > 2 && len(r.Final.Messages) > 0
			if len(r.Losses) == 0 && longEnough && test.forge(&r) {
				forged.Records = []*check.Record{&r}
				break
			}
		}
		t.Run(test.name, func(t *testing.T) { demand(t, check.Check(forged), test.want) })
	}
}
