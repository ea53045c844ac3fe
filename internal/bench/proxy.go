//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// pause follows each request, as the time of a tool would.
const pause = 30 * time.Millisecond

// A size is a length of history. A growing conversation is timed while it is within spread of it.
// growing and unseen are the numbers of requests to time, the latter for each of unseenTokens.
type size struct {
	tokens, spread, growing, unseen int
	unseenTokens                    []int
}

var sizes = []size{
	{tokens: 2_000, spread: 500, growing: 80, unseen: 20, unseenTokens: []int{2_000}},
	{tokens: 100_000, spread: 10_000, growing: 80, unseen: 10, unseenTokens: []int{90_000, 120_000}}, // within the budget, and over it
}

// A comparison sends the same requests by several routes. The first is the direct one.
type comparison struct {
	*site
	agentRuns *agentRuns
	provider  *provider
	routes    []route
	// turns counts the requests, each of which starts with another route.
	turns int
}

// proxy compares the delay that each proxy adds.
func proxy(ctx context.Context, s *site) (err error) {
	c := &comparison{site: s}
	if c.agentRuns, err = readRuns(s.runs); err != nil {
		return err
	}
	if c.provider, err = startProvider(s.providerAddress); err != nil {
		return err
	}
	defer c.provider.server.Close()
	if err := c.startRoutes(ctx); err != nil {
		return err
	}
	if _, err := c.growing(ctx, sizes[0], 10); err != nil { // to warm up
		return err
	}
	for _, size := range sizes {
		growing, err := c.growing(ctx, size, s.sized(size.growing))
		if err != nil {
			return err
		}
		c.report("a growing conversation", growing)
		for _, tokens := range size.unseenTokens {
			unseen, err := c.unseen(ctx, tokens, s.sized(size.unseen))
			if err != nil {
				return err
			}
			c.report("a history at first sight", unseen)
		}
	}
	return c.firstEvent(ctx, s.sized(20))
}

func (c *comparison) startRoutes(ctx context.Context) error {
	if _, err := c.startPipeline(ctx); err != nil {
		return err
	}
	bare, err := c.startBare(ctx, c.provider)
	if err != nil {
		return err
	}
	echo, err := c.startEcho(ctx, c.provider)
	if err != nil {
		return err
	}
	c.routes = []route{{name: "direct", base: c.provider.url + "/v1"}, bare, echo}
	for _, given := range c.peerProxies {
		peer, err := c.startPeer(ctx, c.provider, given)
		if err != nil {
			return err
		}
		c.routes = append(c.routes, peer)
	}
	return nil
}

// A sample is one request, sent by every route.
type sample struct {
	tokens int
	// record is Echo's for it.
	record string
	// trips are in the order of the routes.
	trips []trip
}

// A trip is one request by one route.
type trip struct {
	// there lasts until the provider has the request, and back from its first event until the
	// client has the last.
	there, back time.Duration
	// forwarded counts the bytes that reached the provider.
	forwarded int64
}

func (t trip) took() time.Duration { return t.there + t.back }

// send sends a conversation's request by each route. If the history is new, it lets Echo's
// workers take it in before the next route's turn, which their work would slow.
func (c *comparison) send(ctx context.Context, talk *conversation, isNew bool) (sample, error) {
	c.turns++
	body := talk.request()
	result := sample{tokens: talk.tokens, trips: make([]trip, len(c.routes))}
	for k := range c.routes {
		i := (c.turns + k) % len(c.routes)
		script := c.provider.expect(talk, nil)
		began := time.Now()
		reply, err := c.routes[i].open(ctx, body, talk.mark())
		if err != nil {
			return result, err
		}
		ended, err := reply.finish()
		if err != nil {
			return result, fmt.Errorf("%s: %w", c.routes[i].name, err)
		}
		if calls := script.calls.Load(); calls != 1 {
			return result, fmt.Errorf("%s called the provider %d times for one request", c.routes[i].name, calls)
		}
		result.trips[i] = trip{there: script.asked.Load().Sub(began), back: ended.Sub(*script.began.Load()), forwarded: script.received.Load()}
		if c.routes[i].name == echoRoute {
			result.record = reply.record
		}
		if c.routes[i].name == echoRoute && isNew {
			if err := c.awaitRecord(ctx, reply.record, 1); err != nil {
				return result, err
			}
		}
		time.Sleep(pause)
	}
	return result, nil
}

// growing times requests that each extend the one before by the model's reply and its results.
func (c *comparison) growing(ctx context.Context, size size, count int) (samples []sample, _ error) {
	for len(samples) < count {
		talk := c.newConversation(c.agentRuns)
		talk.growTo(size.tokens - size.spread)
		first, err := c.send(ctx, talk, true)
		if err != nil {
			return nil, err
		}
		requests := 1
		for talk.grow(); talk.tokens <= size.tokens+size.spread && len(samples) < count; talk.grow() {
			next, err := c.send(ctx, talk, false)
			if err != nil {
				return nil, err
			}
			if next.record != first.record {
				return nil, fmt.Errorf("a conversation went from record %s to %s", first.record, next.record)
			}
			samples, requests = append(samples, next), requests+1
		}
		if err := c.awaitRecord(ctx, first.record, requests); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

// unseen times requests of which no proxy has seen any message.
func (c *comparison) unseen(ctx context.Context, tokens, count int) (samples []sample, _ error) {
	for range count {
		talk, err := c.conversationOf(c.agentRuns, tokens)
		if err != nil {
			return nil, err
		}
		next, err := c.send(ctx, talk, true)
		if err != nil {
			return nil, err
		}
		samples = append(samples, next)
	}
	return samples, nil
}

// report takes a route's added delay for a request as its time less the direct one.
func (c *comparison) report(what string, samples []sample) {
	var tokens, bytes []int64
	var direct []time.Duration
	for _, s := range samples {
		tokens, bytes, direct = append(tokens, int64(s.tokens)), append(bytes, s.trips[0].forwarded), append(direct, s.trips[0].took())
	}
	fmt.Printf("%s: %d requests, median %d tokens in %d kB; direct %s\n", what, len(samples), median(tokens), median(bytes)/1000, millis(median(direct)))
	var echo time.Duration
	for i := 1; i < len(c.routes); i++ {
		var added, there []time.Duration
		var shares []float64
		for _, s := range samples {
			own, direct := s.trips[i], s.trips[0]
			added, there = append(added, own.took()-direct.took()), append(there, own.there-direct.there)
			shares = append(shares, float64(own.forwarded)/float64(direct.forwarded))
		}
		slices.Sort(added)
		fmt.Printf("  %-9s adds a median of %s (%s on the way there), 90th percentile %s; forwards %.2f of the bytes",
			c.routes[i].name, millis(median(added)), millis(median(there)), millis(added[len(added)*9/10]), median(shares))
		if c.routes[i].name == echoRoute {
			echo = median(added)
		} else if echo != 0 { // the peers come after Echo
			fmt.Printf("; Echo's ratio %.3f", float64(echo)/float64(median(added)))
		}
		fmt.Println()
	}
}

func millis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
