//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
)

// turns is the length of a record among many: long enough to evict and summarise.
const turns = 60

func manyRecords(ctx context.Context, s *site) error {
	return s.againstFloor(ctx, s.sized(1000), turns)
}
func hotRecord(ctx context.Context, s *site) error { return s.againstFloor(ctx, 1, s.sized(30_000)) }

// againstFloor floods the floor and Echo by turns, with the same messages.
func (s *site) againstFloor(ctx context.Context, records, each int) error {
	if _, err := s.startPipeline(ctx); err != nil {
		return err
	}
	if err := s.startRelay(ctx); err != nil {
		return err
	}
	var floors, echoes, ratios []float64
	for range s.rounds {
		floor, err := s.round(ctx, "floor", floorPath, records, each)
		if err != nil {
			return err
		}
		echo, err := s.round(ctx, "echo ", settledPath, records, each)
		if err != nil {
			return err
		}
		floors, echoes, ratios = append(floors, floor), append(echoes, echo), append(ratios, echo/floor)
	}
	fmt.Printf("%d records of %d messages: %.0f settled a second, the floor %.0f; ratio %.2f\n", records, each, median(echoes), median(floors), median(ratios))
	return nil
}

func (s *site) round(ctx context.Context, name string, p path, records, each int) (float64, error) {
	bytesBefore, errBefore := s.redisFigure(ctx, "Memory", "used_memory")
	before := s.cpu()
	rate, err := s.flood(ctx, p, s.records(records), each)
	after := s.cpu()
	bytesAfter, errAfter := s.redisFigure(ctx, "Memory", "used_memory")
	fmt.Printf("  %s %6.0f a second; %d Redis bytes a message; %s\n", name, rate, (bytesAfter-bytesBefore)/(records*each), after.since(before, records*each))
	return rate, errors.Join(err, errBefore, errAfter)
}

// memory compares the workers' peaks after ten times as many records.
func memory(ctx context.Context, s *site) error {
	workers, err := s.startPipeline(ctx)
	if err != nil {
		return err
	}
	const each = 4
	few := s.sized(10_000)
	peaks := make([][]int64, len(workers))
	for round := 1; round <= 10; round++ {
		if _, err := s.flood(ctx, settledPath, s.records(few), each); err != nil {
			return err
		}
		for i, worker := range workers {
			peak, err := worker.PeakMemory()
			if err != nil {
				return err
			}
			peaks[i] = append(peaks[i], peak)
		}
	}
	for i, worker := range workers {
		first, last := peaks[i][0], peaks[i][9]
		fmt.Printf("%s: %d MB at most after %d records, %d MB after %d; ratio %.2f\n", worker.Name, first/1e6, few, last/1e6, 10*few, float64(last)/float64(first))
	}
	return nil
}
