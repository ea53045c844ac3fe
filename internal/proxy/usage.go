package proxy

import (
	"math"

	"github.com/echo/echo/internal/bill"
	"github.com/echo/echo/internal/proxy/reply"
	"github.com/echo/echo/pkg/events"
)

// leastCached is a prefix that every provider caches.
const leastCached = 4096

// count adds one answer of the provider's to the turn's usage.
func (t *turn) count(round reply.Round) {
	prices := bill.Prices{Cache: t.settings().Cache, Minimum: bill.CommonMinimum}
	costOf := func(cached, total int) int {
		return int(math.Round(prices.Of(float64(min(cached, total)), float64(total))))
	}
	sent, u := t.plan.tokens+roundTokens(t.plan.Pending), round.Usage
	cached := t.own.Sent // by the round before
	if t.usage.Requests == 0 {
		var whole int
		cached, whole = t.stillCached()
		t.usage = events.ProxyUsage{Requests: 1, HistoryTokens: t.tokens(), HistoryCost: costOf(whole, t.tokens())}
		t.judgeCache(u)
		t.own.Input, t.own.Whole = u.Input, t.tokens()
	}
	t.own.Sent = sent
	plain := float64(u.Input - u.Cached - u.CacheWrite)
	t.usage = t.usage.Plus(events.ProxyUsage{
		Recalls: len(round.Recalls), SentTokens: sent, SentCost: costOf(cached, sent),
		InputTokens: u.Input, CachedTokens: u.Cached, CacheWriteTokens: u.CacheWrite, OutputTokens: u.Output,
		InputCost: int(math.Round(max(plain, 0) + prices.Read*float64(u.Cached) + prices.Write*float64(u.CacheWrite))),
	})
}

// stillCached estimates the tokens that this request has in common with the one before: as Echo
// sends them, and as the client does.
func (t *turn) stillCached() (sent, whole int) {
	last := t.place.from
	if t.lapsed() || last.Setup != t.setup {
		return 0, 0
	}
	return min(last.Sent, t.unchanged), last.Whole
}

// judgeCache notes a miss if the provider has read less than half of the last request from its
// cache, though Echo has changed nothing in that and the cache has not lapsed.
func (t *turn) judgeCache(u reply.Usage) {
	last := t.place.from
	if !u.ReportsCache || last.Input < leastCached || last.Edits != t.own.Edits || t.lapsed() {
		return
	}
	t.usage.Cacheable = 1
	if 2*u.Cached >= last.Input {
		return
	}
	t.usage.CacheMisses = 1
	if last.Setup != t.setup {
		t.usage.SetupChanges = 1
	}
}
