//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

var verdicts = []string{"echo.events.*." + events.MessageIncluded, "echo.events.*." + events.MessageExcluded}

// latency compares the time from publishing a message to its verdict with the
// time to the floor's result.
func latency(ctx context.Context, s *site) error {
	if _, err := s.startPipeline(ctx); err != nil {
		return err
	}
	if err := s.startRelay(ctx); err != nil {
		return err
	}
	var floors, echoes []time.Duration
	var ratios []float64
	for range s.rounds {
		floor, err := s.paced(ctx, s.records(s.sized(100)), floorPath.in, floorPath.out)
		if err != nil {
			return err
		}
		before := s.cpu()
		echo, err := s.paced(ctx, s.records(s.sized(100)), settledPath.in, verdicts...)
		if err != nil {
			return err
		}
		fmt.Printf("  floor: median %v, 99th percentile %v; echo: %v, %v; %s\n",
			median(floor), floor[len(floor)*99/100], median(echo), echo[len(echo)*99/100], s.cpu().since(before, len(echo)))
		floors, echoes = append(floors, median(floor)), append(echoes, median(echo))
		ratios = append(ratios, float64(median(echo))/float64(median(floor)))
	}
	fmt.Printf("publish to verdict at %d a second: median %v, the floor %v; ratio %.1f\n", s.rate, median(echoes), median(floors), median(ratios))
	return nil
}

// paced sends messages at an even rate, and returns how long each took to its
// first result, shortest first.
func (s *site) paced(ctx context.Context, records []string, in string, results ...string) ([]time.Duration, error) {
	js, err := jetstream.New(s.conn)
	if err != nil {
		return nil, err
	}
	total := len(records) * turns
	arrived := make(chan *nats.Msg, 4*total)
	for _, subject := range results {
		sub, err := s.conn.ChanSubscribe(subject, arrived)
		if err != nil {
			return nil, err
		}
		defer func() { _ = sub.Unsubscribe() }()
	}
	sent, waited := make([]time.Time, 0, total), map[int]time.Duration{}
	tick := time.NewTicker(time.Second / time.Duration(s.rate))
	defer tick.Stop()
	for len(waited) < total && err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-tick.C:
			if i := len(sent); i < total {
				payload, _ := events.Marshal(s.talk.message(i%len(records), len(records), i/len(records))) // strings only
				sent = append(sent, time.Now())
				_, err = js.PublishAsync(in+records[i%len(records)], payload)
			}
		case m := <-arrived:
			now := time.Now()
			var result struct {
				ID   string
				Data events.Ref
			}
			err = json.Unmarshal(m.Data, &result)
			if i, _ := strconv.Atoi(result.ID + result.Data.ID); i < len(sent) && waited[i] == 0 {
				waited[i] = now.Sub(sent[i]).Round(time.Microsecond)
			}
		}
	}
	return slices.Sorted(maps.Values(waited)), err
}
