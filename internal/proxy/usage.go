package proxy

import (
	"github.com/echo/echo/internal/proxy/reply"
	"github.com/echo/echo/pkg/events"
)

// leastCached is a prefix that every provider caches.
const leastCached = 4096

// count adds one answer of the provider's to the turn's usage.
func (t *turn) count(round reply.Round) {
	if t.usage.Requests == 0 {
		t.usage = events.ProxyUsage{Requests: 1, HistoryTokens: t.tokens()}
		t.judgeCache(round.Usage)
		t.own.Input = round.Usage.Input
	}
	t.usage = t.usage.Plus(events.ProxyUsage{
		Recalls: len(round.Recalls), SentTokens: t.plan.tokens + roundTokens(t.plan.Pending),
		InputTokens: round.Usage.Input, CachedTokens: round.Usage.Cached, CacheWriteTokens: round.Usage.CacheWrite, OutputTokens: round.Usage.Output,
	})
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
