//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// longestHold is how long the provider waits for the client to see the first event.
	longestHold = time.Second
	// opening is how many streams are opened at once.
	opening = 16
)

// firstEvent has the provider keep back the rest of a reply until the client has its first event.
func (c *comparison) firstEvent(ctx context.Context, count int) error {
	lags, held := make([][]time.Duration, len(c.routes)), make([]int, len(c.routes))
	for range count {
		talk, err := c.conversationOf(c.agentRuns, sizes[0].tokens)
		if err != nil {
			return err
		}
		for i, r := range c.routes {
			lag, wasHeld, err := c.lagOfFirstEvent(ctx, r, talk)
			if err != nil {
				return err
			}
			lags[i] = append(lags[i], lag)
			if wasHeld {
				held[i]++
			}
			time.Sleep(pause)
		}
	}
	fmt.Println("the first event, from the provider's write to the client:")
	for i, r := range c.routes {
		fmt.Printf("  %-9s median %s; held back in %d of %d\n", r.name, millis(median(lags[i])), held[i], count)
	}
	return nil
}

func (c *comparison) lagOfFirstEvent(ctx context.Context, r route, talk *conversation) (lag time.Duration, held bool, _ error) {
	hold, release := context.WithTimeout(ctx, longestHold)
	defer release()
	script := c.provider.expect(talk, hold.Done())
	reply, err := r.open(ctx, talk.request(), talk.mark())
	if err != nil {
		return 0, false, err
	}
	arrived, held := time.Now(), hold.Err() != nil
	release()
	if _, err := reply.finish(); err != nil {
		return 0, false, err
	}
	began := script.began.Load()
	if began == nil {
		return 0, false, fmt.Errorf("%s did not call the provider", r.name)
	}
	return arrived.Sub(*began), held, nil
}

// streams compares the memory of the bare proxy and of the gateway, with many replies under way.
func streams(ctx context.Context, s *site) error {
	runs, err := readRuns(s.runs)
	if err != nil {
		return err
	}
	p, err := startProvider(s.providerAddress)
	if err != nil {
		return err
	}
	defer p.server.Close()
	if _, err := s.startPipeline(ctx); err != nil {
		return err
	}
	talks, requests := make([]*conversation, s.sized(1000)), [][]byte{}
	var bytes []int64
	for i := range talks {
		if talks[i], err = s.conversationOf(runs, s.streamTokens); err != nil {
			return err
		}
		requests = append(requests, talks[i].request())
		bytes = append(bytes, int64(len(requests[i])))
	}
	fmt.Printf("%d open streams, each of its own conversation of about %d tokens, median %d kB:\n", len(talks), s.streamTokens, median(bytes)/1000)
	for _, start := range []func(context.Context, *provider) (route, error){s.startBare, s.startEcho} {
		r, err := start(ctx, p)
		if err != nil {
			return err
		}
		if err := s.holdStreams(ctx, p, r, talks[0], requests); err != nil {
			return err
		}
	}
	return nil
}

// holdStreams opens a stream for each request, and then lets them end. All get the reply of one conversation.
func (s *site) holdStreams(ctx context.Context, p *provider, r route, talk *conversation, requests [][]byte) error {
	idle, err := r.process.PeakMemory()
	if err != nil {
		return err
	}
	hold, release := context.WithCancel(ctx)
	defer release()
	p.expect(talk, hold.Done())
	open := make([]*stream, len(requests))
	var group errgroup.Group
	group.SetLimit(opening)
	for i, request := range requests {
		group.Go(func() (err error) {
			open[i], err = r.open(ctx, request, talk.mark())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	peak, err := r.process.PeakMemory()
	if err != nil {
		return err
	}
	fmt.Printf("  %-9s %d MB resident at most, %d MB before the first\n", r.name, peak/1e6, idle/1e6)
	release()
	for _, reply := range open {
		if _, err := reply.finish(); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	if r.name != echoRoute {
		return nil
	}
	for _, reply := range open {
		if err := s.awaitRecord(ctx, reply.record, 1); err != nil {
			return err
		}
	}
	return nil
}
