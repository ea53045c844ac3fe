package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/pkg/events"
)

// Limits configure a [Guard]. A field that is zero takes its default.
type Limits struct {
	// Timeout bounds one attempt, and also the wait for a turn before it. In a
	// stream it starts again with each chunk. The default is 60 s.
	Timeout time.Duration
	// Attempts is the most tries of one call. The default is 3.
	Attempts int
	// MaxWait is the longest wait before a retry. If the server asks for more,
	// calls fail at once until that time has passed. The default is 40 s.
	MaxWait time.Duration
	// Concurrency is the most attempts in flight. The default is 256.
	Concurrency int
	// Rate is the most attempts a second, with no limit by default.
	Rate float64
	// BreakAfter failed attempts in a row open the breaker. The default is 5.
	BreakAfter int
	// Cooldown is how long the breaker stays open. The default is 15 s.
	Cooldown time.Duration
	// OnFailure, if set, is told of each failed attempt.
	OnFailure func(*Failure)
}

const (
	firstBackoff = 500 * time.Millisecond
	// streamTimeouts bounds, in timeouts, a stream that never stops.
	streamTimeouts = 10
)

// A Guard stands before one model. It is the only layer that retries, and it is
// safe for concurrent use.
type Guard struct {
	limits  Limits
	slots   chan struct{}
	pace    *rate.Limiter
	breaker breaker
}

// NewGuard returns a guard with these limits. One that is not positive takes
// its default.
func NewGuard(l Limits) *Guard {
	l.Timeout = cmp.Or(max(l.Timeout, 0), time.Minute)
	l.Attempts = cmp.Or(max(l.Attempts, 0), 3)
	l.MaxWait = cmp.Or(max(l.MaxWait, 0), 40*time.Second)
	l.Concurrency = cmp.Or(max(l.Concurrency, 0), 256)
	l.BreakAfter = cmp.Or(max(l.BreakAfter, 0), 5)
	l.Cooldown = cmp.Or(max(l.Cooldown, 0), 15*time.Second)
	pace := rate.NewLimiter(rate.Inf, 1)
	if l.Rate > 0 && !math.IsInf(l.Rate, 1) {
		pace = rate.NewLimiter(rate.Limit(l.Rate), 1)
	}
	return &Guard{
		limits: l, slots: make(chan struct{}, l.Concurrency), pace: pace,
		breaker: breaker{after: l.BreakAfter, cooldown: l.Cooldown, maxWait: l.MaxWait},
	}
}

// Prompt asks a Synapse. The usage counts every attempt, also with an error,
// and has tokens only from a [Meter]. The error is a [*Failure], or ctx's own.
func (g *Guard) Prompt(ctx context.Context, s Synapse, text string) (string, events.Usage, error) {
	var usage events.Usage
	var reply string
	err := g.do(ctx, func(int, *Failure) {}, func(ctx context.Context, _ int, _ func()) error {
		usage.Calls++
		got := prompt(ctx, s, text)
		reply, usage = got.reply, usage.Plus(got.usage)
		return got.err
	})
	if err != nil {
		return "", usage, err
	}
	return reply, usage, nil
}

type answer struct {
	reply string
	usage events.Usage
	err   error
}

// prompt returns when ctx ends even if the Synapse, which may be a user's own,
// takes no notice of that.
func prompt(ctx context.Context, s Synapse, text string) answer {
	done := make(chan answer, 1)
	go func() {
		var a answer
		defer func() { done <- a }()
		defer catch(&a.err)
		if m, ok := s.(Meter); ok {
			a.reply, a.usage.InputTokens, a.usage.OutputTokens, a.err = m.PromptMetered(ctx, text)
		} else {
			a.reply, a.err = s.Prompt(ctx, text)
		}
	}()
	select {
	case a := <-done:
		return a
	case <-ctx.Done():
		return answer{err: ctx.Err()}
	}
}

// Generate asks a Model. It tells onPiece, which may be nil, of the text as it comes and of each
// retry, in a Delta's Attempt, Index, Text and Retry. Attempts count from 1. The usage counts every attempt, also with an error.
// The error is a [*Failure], or ctx's own.
func (g *Guard) Generate(ctx context.Context, m Model, req Request, onPiece func(events.Delta)) (Reply, error) {
	if onPiece == nil {
		onPiece = func(events.Delta) {}
	}
	retrying := func(attempt int, f *Failure) { onPiece(events.Delta{Attempt: attempt, Retry: string(f.Kind)}) }
	var usage events.Usage
	var reply Reply
	err := g.do(ctx, retrying, func(ctx context.Context, attempt int, alive func()) (err error) {
		defer catch(&err)
		usage.Calls++
		index := 0
		reply, err = m.Generate(ctx, req, func(text string) {
			alive()
			if text != "" {
				onPiece(events.Delta{Attempt: attempt, Index: index, Text: text})
				index++
			}
		})
		usage.InputTokens += reply.Usage.InputTokens
		usage.OutputTokens += reply.Usage.OutputTokens
		return err
	})
	if err != nil {
		return Reply{Usage: usage}, err
	}
	reply.Usage = usage
	return reply, nil
}

func catch(err *error) {
	if value := recover(); value != nil {
		*err = Failf(Panicked, "the model's client panicked: %v", value)
	}
}

// A call is one attempt. Calling alive starts its timeout again.
type call func(ctx context.Context, attempt int, alive func()) error

// do tells retrying of an attempt that is to follow a failure, before it waits for that.
func (g *Guard) do(ctx context.Context, retrying func(attempt int, after *Failure), fn call) error {
	for attempt := 1; ; attempt++ {
		release, err := g.enter(ctx)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		failure := g.try(ctx, attempt, fn)
		if failure != nil && ctx.Err() != nil {
			release() // says nothing of the model's health
			return ctx.Err()
		}
		open := g.breaker.record(failure)
		release()
		if failure == nil {
			return nil
		}
		if g.limits.OnFailure != nil {
			g.limits.OnFailure(failure)
		}
		if open || !failure.Kind.Retryable() || attempt == g.limits.Attempts {
			return failure
		}
		retrying(attempt+1, failure)
		backoff := min(firstBackoff<<min(attempt-1, 10), g.limits.MaxWait)
		if delay.Sleep(ctx, max(failure.Delay, backoff/2+rand.N(backoff/2+1))) != nil {
			return ctx.Err()
		}
	}
}

// enter waits for a turn. The breaker is asked first, to fail fast, and last,
// because it may have opened during the wait.
func (g *Guard) enter(ctx context.Context) (release func(), err error) {
	if err := cmp.Or(ctx.Err(), g.breaker.check()); err != nil {
		return nil, err
	}
	queue, cancel := context.WithTimeout(ctx, g.limits.Timeout)
	defer cancel()
	select {
	case g.slots <- struct{}{}:
	case <-queue.Done():
		return nil, Failf(RateLimited, "no turn at the model within %v: raise its concurrency of %d", g.limits.Timeout, g.limits.Concurrency)
	}
	done, err := g.admit(ctx)
	if err != nil {
		<-g.slots
		return nil, err
	}
	return func() { done(); <-g.slots }, nil
}

func (g *Guard) admit(ctx context.Context) (done func(), err error) {
	if pause := g.breaker.pause(); pause > 0 && delay.Sleep(ctx, pause) != nil {
		return nil, ctx.Err()
	}
	queue, cancel := context.WithTimeout(ctx, g.limits.Timeout)
	defer cancel()
	if g.pace.Wait(queue) != nil {
		return nil, Failf(RateLimited, "no turn at the model within %v: raise its rate of %v calls a second", g.limits.Timeout, g.limits.Rate)
	}
	return g.breaker.admit()
}

var errSilent = errors.New("the attempt timed out")

func (g *Guard) try(ctx context.Context, attempt int, fn call) *Failure {
	timeout := g.limits.Timeout
	ctx, stop := context.WithTimeout(ctx, max(timeout, streamTimeouts*timeout))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(timeout, func() { cancel(errSilent) })
	defer silence.Stop()

	err := fn(ctx, attempt, func() { silence.Reset(timeout) })
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errSilent):
		return &Failure{Kind: Timeout, Err: fmt.Errorf("the model gave no answer for %v", timeout)}
	}
	return Classify(err)
}
