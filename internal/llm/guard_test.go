package llm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/pkg/events"
)

type synapseFunc func(context.Context) (string, error)

func (f synapseFunc) Prompt(ctx context.Context, _ string) (string, error) { return f(ctx) }

type modelFunc func(context.Context, func(string)) (Reply, error)

func (f modelFunc) Generate(ctx context.Context, _ Request, onText func(string)) (Reply, error) {
	return f(ctx, onText)
}

func (modelFunc) Format() string { return "" }

type refusal struct {
	status int
	delay  time.Duration
}

func (r refusal) Error() string             { return fmt.Sprint("status ", r.status) }
func (r refusal) HTTPStatus() int           { return r.status }
func (r refusal) RetryAfter() time.Duration { return r.delay }

// failing gives these errors in turn, and then answers.
func failing(errs ...error) Synapse {
	var calls atomic.Int32
	return synapseFunc(func(context.Context) (string, error) {
		if n := int(calls.Add(1)); n <= len(errs) {
			return "", errs[n-1]
		}
		return "ok", nil
	})
}

// try checks a prompt's outcome, "" for success, and its number of calls.
func try(t *testing.T, g *Guard, s Synapse, kind Kind, calls int) time.Duration {
	t.Helper()
	start := time.Now()
	_, usage, err := g.Prompt(t.Context(), s, "")
	var got Kind
	if err != nil {
		got = Classify(err).Kind
	}
	if got != kind || usage.Calls != calls {
		t.Errorf("got %q (%v) in %d calls, want %q in %d", got, err, usage.Calls, kind, calls)
	}
	return time.Since(start)
}

func TestRetries(t *testing.T) {
	down := errors.New("down")
	for name, c := range map[string]struct {
		synapse     Synapse
		kind        Kind
		calls       int
		least, most time.Duration
	}{
		"backoff":            {failing(down, refusal{status: 503}), "", 3, 750 * time.Millisecond, 1500 * time.Millisecond},
		"gives up":           {failing(down, down, down), Unavailable, 3, 0, 2 * time.Second},
		"the server's delay": {failing(refusal{429, 36 * time.Second}), "", 2, 36 * time.Second, 36 * time.Second},
		"too long a delay":   {failing(refusal{429, time.Hour}), RateLimited, 1, 0, 0},
		"wrong key":          {failing(fmt.Errorf("wrapped: %w", refusal{status: 401})), Unauthorized, 1, 0, 0},
		"bad request":        {failing(refusal{status: 400}), BadRequest, 1, 0, 0},
		"panic":              {synapseFunc(func(context.Context) (string, error) { panic("boom") }), Panicked, 1, 0, 0},
		"deaf to its context": {synapseFunc(func(context.Context) (string, error) { time.Sleep(time.Hour); return "late", nil }),
			Timeout, 3, 3 * time.Minute, 4 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if took := try(t, NewGuard(Limits{}), c.synapse, c.kind, c.calls); took < c.least || took > c.most {
					t.Errorf("took %v", took)
				}
				time.Sleep(time.Hour) // for the deaf Synapse to return
			})
		})
	}
}

func TestTheServersDelayHoldsForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGuard(Limits{Attempts: 1})
		try(t, g, failing(refusal{429, 9 * time.Second}), RateLimited, 1)
		if took := try(t, g, failing(), "", 1); took != 9*time.Second {
			t.Errorf("the next caller waited %v", took)
		}
	})
}

func TestBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told := 0
		g := NewGuard(Limits{Attempts: 1, BreakAfter: 2, Cooldown: time.Minute, OnFailure: func(*Failure) { told++ }})
		for range 3 {
			try(t, g, failing(refusal{status: 400}), BadRequest, 1) // one record's fault
		}
		try(t, g, failing(refusal{status: 500}), Unavailable, 1)
		try(t, g, failing(refusal{status: 500}), Unavailable, 1)
		try(t, g, failing(), Unavailable, 0)

		time.Sleep(time.Minute)
		try(t, g, failing(refusal{status: 401}), Unauthorized, 1)
		if _, _, err := g.Prompt(t.Context(), failing(), ""); err == nil || !strings.Contains(err.Error(), "status 401") {
			t.Errorf("an open breaker hides its cause: %v", err)
		}

		time.Sleep(time.Minute)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _, err := g.Prompt(ctx, synapseFunc(func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() }), "")
			if !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled call gave %v", err)
			}
		}()
		synctest.Wait()
		try(t, g, failing(), Unauthorized, 0) // one probe at a time
		cancel()
		synctest.Wait()
		try(t, g, failing(), "", 1)
		try(t, g, failing(refusal{status: 500}), Unavailable, 1)
		try(t, g, failing(), "", 1)
		if told != 7 {
			t.Errorf("OnFailure was told of %d failures", told)
		}
	})
}

func TestCapsHoldWhileEveryThirdCallIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var starts []time.Time
		flying, peak := 0, 0
		s := synapseFunc(func(context.Context) (string, error) {
			mu.Lock()
			starts, flying = append(starts, time.Now()), flying+1
			refuse := len(starts)%3 == 0
			peak = max(peak, flying)
			mu.Unlock()
			time.Sleep(time.Second)
			mu.Lock()
			defer mu.Unlock()
			if flying--; refuse {
				return "", refusal{status: 429}
			}
			return "ok", nil
		})
		g := NewGuard(Limits{Concurrency: 4, Rate: 10, Attempts: 30})
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() {
				if _, _, err := g.Prompt(t.Context(), s, ""); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		for i := 1; i < len(starts); i++ {
			if gap := starts[i].Sub(starts[i-1]); gap < 99*time.Millisecond {
				t.Fatalf("two calls %v apart", gap)
			}
		}
		if peak != 4 {
			t.Errorf("%d calls at once", peak)
		}
	})
}

func TestTheWaitForATurnIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGuard(Limits{Rate: 0.001})
		try(t, g, failing(), "", 1)
		try(t, g, failing(), RateLimited, 0)
	})
}

func TestGenerateNumbersAttemptsAndTimesOutSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		m := modelFunc(func(ctx context.Context, onText func(string)) (Reply, error) {
			reply := Reply{Usage: events.Usage{Calls: 1, InputTokens: 5}}
			onText("a")
			if attempts++; attempts == 1 {
				<-ctx.Done()
				return reply, ctx.Err()
			}
			for _, text := range []string{"", "b"} { // longer than the timeout in all
				time.Sleep(50 * time.Second)
				onText(text)
			}
			reply.Message.Text = "ab"
			return reply, ctx.Err()
		})
		var seen []string
		reply, err := NewGuard(Limits{}).Generate(t.Context(), m, Request{}, func(d events.Delta) { seen = append(seen, fmt.Sprint(d.Attempt, d.Text, d.Retry, d.Index)) })
		if err != nil || reply.Message.Text != "ab" || reply.Usage != (events.Usage{Calls: 2, InputTokens: 10}) || !slices.Equal(seen, []string{"1a0", "2timeout0", "2a0", "2b1"}) {
			t.Errorf("got %v, %v, streamed %v", reply, err, seen)
		}
	})
}
