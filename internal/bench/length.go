//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
)

// fill returns a record of each size. They end in the same stretch of talk, whose
// message k has the id that s.talk.message(0, 1, k) gives.
func (s *site) fill(ctx context.Context, options events.Options, sizes ...int) ([]string, error) {
	records, end := s.records(len(sizes)), slices.Max(sizes)
	for i, record := range records {
		if _, err := s.client.Do(ctx, record, events.Command{Type: events.CommandConfigure, Options: &options}); err != nil {
			return nil, err
		}
		for n := end - sizes[i]; n < end; n += events.MaxBatch {
			batch := events.Command{Type: events.CommandBatch}
			for k := n; k < min(n+events.MaxBatch, end); k++ {
				batch.Messages = append(batch.Messages, s.talk.message(0, 1, k))
			}
			if _, err := s.client.Do(ctx, record, batch); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

func compareLengths(what string, sizes []int, short, long time.Duration) {
	fmt.Printf("%s %v among %d messages, %v among %d; ratio %.2f\n",
		what, short.Round(time.Microsecond), sizes[0], long.Round(time.Microsecond), sizes[1], float64(long)/float64(short))
}

// length compares one more message on a record of 1,000 messages and on one of 10,000, with
// the default window and with windows that keep all.
func length(ctx context.Context, s *site) error {
	if _, err := s.startPipeline(ctx); err != nil {
		return err
	}
	if err := s.compareGrowth(ctx, "the default window", events.Options{}); err != nil {
		return err
	}
	for _, compaction := range []string{events.CompactionRolling, events.CompactionStepped} {
		options := events.Options{Compaction: compaction, Capacity: new(0), MaxTokens: new(0)}
		if err := s.compareGrowth(ctx, compaction+", without limits", options); err != nil {
			return err
		}
	}
	return nil
}

// compareGrowth has the two records take turns. It also reads the context, if that has a limit.
func (s *site) compareGrowth(ctx context.Context, name string, options events.Options) error {
	const samples = 400
	sizes, limited := []int{s.sized(1000), s.sized(10_000)}, options.MaxTokens == nil
	records, err := s.fill(ctx, options, sizes...)
	if err != nil {
		return err
	}
	var adds, reads [2][]time.Duration
	for n := range 2 * samples {
		i, start := (n+n/2)%2, time.Now()
		if _, err := s.client.Add(ctx, records[i], s.talk.message(0, 1, sizes[1]+n/2)); err != nil {
			return err
		}
		added := time.Now()
		if limited {
			if _, err := s.client.Context(ctx, records[i], events.Query{}); err != nil {
				return err
			}
		}
		adds[i], reads[i] = append(adds[i], added.Sub(start)), append(reads[i], time.Since(added))
	}
	compareLengths(name+": add and settle: median", sizes, median(adds[0]), median(adds[1]))
	compareLengths(name+": add and settle: mean", sizes, mean(adds[0]), mean(adds[1]))
	if limited {
		compareLengths(name+": read the context: median", sizes, median(reads[0]), median(reads[1]))
	}
	return nil
}

func mean(times []time.Duration) (total time.Duration) {
	for _, t := range times {
		total += t
	}
	return total / time.Duration(len(times))
}

// remove compares a remove, until it has settled, in a record of 500 messages and in
// one of 50,000. They take turns, with messages from all over each.
func remove(ctx context.Context, s *site) error {
	if _, err := s.startPipeline(ctx); err != nil {
		return err
	}
	sizes := []int{s.sized(500), s.sized(50_000)}
	records, err := s.fill(ctx, events.Options{}, sizes...)
	if err != nil {
		return err
	}
	samples := min(100, sizes[0])
	var times [2][]time.Duration
	for n := range 2 * samples {
		i := (n + n/2) % 2
		k := sizes[1] - sizes[i] + n/2*sizes[i]/samples
		command, start := events.Command{Type: events.CommandRemove, Target: s.talk.message(0, 1, k).ID}, time.Now()
		if _, err := s.client.Do(ctx, records[i], command); err != nil {
			return err
		}
		times[i] = append(times[i], time.Since(start))
	}
	compareLengths("remove: median", sizes, median(times[0]), median(times[1]))
	compareLengths("remove: mean", sizes, mean(times[0]), mean(times[1]))
	compareLengths("remove: longest", sizes, slices.Max(times[0]), slices.Max(times[1]))
	return nil
}
