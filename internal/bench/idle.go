//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// idle counts the commands that Redis runs for five programs with no work, those in scripts too.
func idle(ctx context.Context, s *site) error {
	const period = 10 * time.Second
	_, err := s.startPipeline(ctx)
	if err == nil {
		_, err = s.start(ctx, "agent-worker", "--provider", "openai", "--model", "unused", "--base-url", "http://127.0.0.1:1")
	}
	if err == nil {
		_, err = s.start(ctx, "gateway", "--http", "127.0.0.1:0")
	}
	if err == nil {
		_, err = s.flood(ctx, settledPath, s.records(100), 4)
	}
	if err := errors.Join(err, delay.Sleep(ctx, 2*time.Second)); err != nil {
		return err
	}
	before, errBefore := s.redisFigure(ctx, "Stats", "total_commands_processed")
	errPause := delay.Sleep(ctx, period)
	after, errAfter := s.redisFigure(ctx, "Stats", "total_commands_processed")
	fmt.Printf("five idle programs: %.0f Redis commands a second\n", float64(after-before)/period.Seconds())
	return errors.Join(errBefore, errPause, errAfter)
}

// takeover kills topic-workers in a model's call, and times how long it is until another makes that call.
func takeover(ctx context.Context, s *site) error {
	called := make(chan struct{}, 1)
	model := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is the caller's end noticed
		called <- struct{}{}
		<-r.Context().Done()
	}))
	defer model.Close()
	defer s.group.Close() // first, since the model waits for its callers
	awaitCall := func() error {
		select {
		case <-called:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	config, err := s.startBesideModel(ctx, model.URL)
	if err != nil {
		return err
	}
	holder, err := s.start(ctx, "topic-worker", "--config", config)
	if err == nil {
		err = s.client.Send(ctx, "held", events.Command{Message: events.Message{Text: trainText}})
	}
	if err == nil {
		err = awaitCall()
	}
	if err != nil {
		return err
	}
	var longest time.Duration
	for range s.rounds {
		next, err := s.start(ctx, "topic-worker", "--config", config)
		if err != nil {
			return err
		}
		holder.Kill()
		killed := time.Now()
		if err := awaitCall(); err != nil {
			return err
		}
		holder, longest = next, max(longest, time.Since(killed))
	}
	fmt.Printf("a dead worker's record is taken within %v; claim_ttl is %v\n", longest.Round(10*time.Millisecond), stage.DefaultClaimTTL)
	return nil
}
