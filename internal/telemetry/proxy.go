package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/echo/echo/pkg/events"
)

// How the proxy has sent a request.
const (
	SentCompacted = "compacted"
	SentWhole     = "whole"
	// SentUnread is for a request that Echo cannot read or follow.
	SentUnread = "unread"
	// SentInOutage is for one that went whole because the store did not answer.
	SentInOutage = "outage"
)

var (
	proxyRequests = counter("echo_proxy_requests_total", "Requests for a model's reply, by how they went upstream.", "upstream", "sent")
	proxyTokens   = counter("echo_proxy_tokens_total", "Tokens as the provider reported them, and as Echo counts what it sent and the whole history.", "upstream", "kind")
	proxyCache    = counter("echo_proxy_cache_total", "Requests that the provider's cache should have served, by whether it did.", "upstream", "outcome")
	proxyRecalls  = counter("echo_proxy_recalls_total", "Calls of echo_recall that the proxy answered.", "upstream")

	proxyDelay = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "echo_proxy_delay_seconds", Help: "Time from reading a request to sending it upstream.", Buckets: prometheus.ExponentialBuckets(0.00025, 2, 17),
	})
)

// ProxySent counts a request that goes upstream after a delay.
func ProxySent(upstream, how string, delay time.Duration) {
	proxyRequests.WithLabelValues(upstream, how).Inc()
	proxyDelay.Observe(delay.Seconds())
}

// ProxyUsed counts what an answered request has used.
func ProxyUsed(upstream string, u events.ProxyUsage) {
	for kind, count := range map[string]int{
		"input": u.InputTokens, "cached": u.CachedTokens, "cache_write": u.CacheWriteTokens, "output": u.OutputTokens,
		"sent": u.SentTokens, "history": u.HistoryTokens,
	} {
		proxyTokens.WithLabelValues(upstream, kind).Add(float64(max(count, 0)))
	}
	for outcome, count := range map[string]int{"hit": u.Cacheable - u.CacheMisses, "miss": u.CacheMisses - u.SetupChanges, "setup_changed": u.SetupChanges} {
		proxyCache.WithLabelValues(upstream, outcome).Add(float64(count))
	}
	proxyRecalls.WithLabelValues(upstream).Add(float64(u.Recalls))
}
