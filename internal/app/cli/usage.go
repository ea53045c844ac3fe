package cli

import (
	"fmt"

	"github.com/echo/echo/pkg/events"
)

// printProxyUsage shows what a record's requests through the proxy have used.
func (c *console) printProxyUsage(u events.ProxyUsage) {
	c.field("Proxy", count(u.Requests, "request")+", "+count(u.Recalls, "recall"))
	c.field("Reported", describeReported(u))
	c.field("Estimated", describeEstimated(u))
	if u.HistoryCost > 0 {
		c.field("Cost", describeCost(u))
	}
	if missesOften(u) {
		c.field("Cache", fmt.Sprintf("missed in %d of the %d requests that it should have served. %s", u.CacheMisses, u.Cacheable, causeOfMisses(u)))
	}
}

func describeReported(u events.ProxyUsage) string {
	if u.InputTokens == 0 && u.OutputTokens == 0 {
		return "no usage from the provider"
	}
	cache := fmt.Sprint(u.CachedTokens, " cached")
	if u.CacheWriteTokens > 0 {
		cache += fmt.Sprintf(", %d written to the cache", u.CacheWriteTokens)
	}
	return fmt.Sprintf("%s in (%s), %d out", count(u.InputTokens, "token"), cache, u.OutputTokens)
}

func describeEstimated(u events.ProxyUsage) string {
	text := fmt.Sprintf("%s sent, %d with the whole history", count(u.SentTokens, "token"), u.HistoryTokens)
	if 0 <= u.SentTokens && u.SentTokens < u.HistoryTokens {
		text += fmt.Sprintf(": %d%% fewer", 100*(u.HistoryTokens-u.SentTokens)/u.HistoryTokens)
	}
	return text
}

// describeCost is in tokens at the plain price of input.
func describeCost(u events.ProxyUsage) string {
	text := fmt.Sprintf("estimated %d with a cache, %d with the whole history: %s", u.SentCost, u.HistoryCost, describeRatio(share(u.SentCost, u.HistoryCost)))
	if u.InputCost > 0 {
		text += fmt.Sprintf("; %d by the reported tokens", u.InputCost)
	}
	return text
}

// missesOften says that the cache has missed more often than a provider's does by chance: at
// least three times, and in more than a fifth of the requests that it should have served.
func missesOften(u events.ProxyUsage) bool {
	return u.CacheMisses >= 3 && 5*u.CacheMisses > u.Cacheable
}

// causeOfMisses names the likeliest one. The console's savings.js has the same rule.
func causeOfMisses(u events.ProxyUsage) string {
	if 2*u.SetupChanges >= u.CacheMisses {
		return "The client changes its model, system prompt or tools between requests."
	}
	if u.CachedTokens == 0 && u.CacheWriteTokens == 0 {
		return "Nothing was ever cached. With Anthropic, that means that the client sets no cache marks."
	}
	return "The provider drops its cache early, or the record's cache.lifetime is too long."
}

func describeExchange(x events.Exchanged) string {
	text := count(x.Added, "new message")
	if x.Usage != nil {
		text += "; " + describeReported(*x.Usage)
	}
	return text
}
