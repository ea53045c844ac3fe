package llm

import (
	"fmt"
	"sync"
	"time"
)

// longestDelay bounds what a server may ask for, so that one wrong header
// cannot turn a model off until the next restart.
const longestDelay = 15 * time.Minute

// A breaker spares a model that is down, and its callers the wait. While it is
// open calls fail at once. After that, one call at a time finds out whether the
// model is back.
type breaker struct {
	after    int
	cooldown time.Duration
	maxWait  time.Duration

	mu       sync.Mutex
	failures int      // in a row
	cause    *Failure // nil while closed
	openTill time.Time
	probing  bool
	// quietTill is the server's delay, which holds for all callers.
	quietTill time.Time
}

// check returns an error if no call may be made now.
func (b *breaker) check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refusal()
}

func (b *breaker) refusal() error {
	left := time.Until(b.openTill)
	if b.cause == nil || left <= 0 && !b.probing {
		return nil
	}
	return &Failure{Kind: b.cause.Kind, Delay: max(left, 0), Err: fmt.Errorf("calls to the model are paused after: %w", b.cause)}
}

// admit lets one attempt through, which must call done after record.
func (b *breaker) admit() (done func(), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.refusal(); err != nil {
		return nil, err
	}
	if b.cause == nil {
		return func() {}, nil
	}
	b.probing = true
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.probing = false
	}, nil
}

// pause returns what is left of the server's delay.
func (b *breaker) pause() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.quietTill)
}

// record takes an attempt's outcome, and reports whether the breaker is open.
func (b *breaker) record(f *Failure) (open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	switch {
	case now.Before(b.openTill):
		return true // the attempt began before the breaker opened
	case f == nil || f.Kind.ofOneCall():
		// One record's content must not turn the model off for all.
		b.failures, b.cause = 0, nil
		return false
	}
	b.failures++
	if b.cause != nil || b.failures >= b.after || !f.Kind.Retryable() || f.Delay > b.maxWait {
		b.cause, b.openTill = f, now.Add(max(b.cooldown, min(f.Delay, longestDelay)))
		return true
	}
	if till := now.Add(f.Delay); till.After(b.quietTill) {
		b.quietTill = till
	}
	return false
}
