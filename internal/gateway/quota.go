package gateway

import (
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/echo/echo/pkg/events"
)

// burstSeconds of requests may come at once.
const burstSeconds = 2

// quotas keep one caller from taking what the others need. They hold for this replica.
type quotas struct {
	limits limits

	mu      sync.Mutex
	streams int
	// shares are forgotten when they are idle.
	shares map[holder]*share
}

// A holder is a tenant, or the tokens of one record.
type holder struct{ tenant, record string }

func (h holder) String() string {
	if h.record != "" {
		return "this record's tokens"
	}
	return "this tenant's keys"
}

type share struct {
	requests *rate.Limiter
	streams  int
	// used has yet to be added to a tenant's usage.
	used events.TenantUsage
}

// A bound is a holder's limits.
type bound struct {
	holder
	events.Limits
}

// tooMany is a refusal that passes.
type tooMany struct {
	cause *events.Error
	wait  time.Duration
}

func (e *tooMany) Error() string { return e.cause.Error() }
func (e *tooMany) Unwrap() error { return e.cause }

// retryAfter is the header's value.
func (e *tooMany) retryAfter() string { return fmt.Sprint(max(1, int(math.Ceil(e.wait.Seconds())))) }

// boundsOf returns what limits a call. The tokens come first, so that those of one record cannot
// use up their tenant's rate by asking in vain.
func (q *quotas) boundsOf(c *call) (bounds []bound) {
	if c.guest != nil {
		bounds = append(bounds, bound{holder{record: c.record}, q.limits.guest})
	}
	if c.Tenant != "" {
		bounds = append(bounds, bound{holder{tenant: c.Tenant}, q.limits.ofTenant(c.ownLimits)})
	}
	return bounds
}

// shareOf needs q.mu.
func (q *quotas) shareOf(b bound) *share {
	perSecond, burst := rate.Limit(b.RequestsPerSecond), int(math.Ceil(burstSeconds*b.RequestsPerSecond))
	s := q.shares[b.holder]
	if s == nil {
		s = &share{requests: rate.NewLimiter(perSecond, burst)}
		q.shares[b.holder] = s
	}
	if s.requests.Limit() != perSecond {
		s.requests = rate.NewLimiter(perSecond, burst)
	}
	return s
}

// admit counts a call, unless it is over a rate.
func (q *quotas) admit(c *call) error {
	bounds := q.boundsOf(c)
	if len(bounds) == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	used, now := &q.shareOf(bounds[len(bounds)-1]).used, time.Now()
	used.Requests++
	for _, b := range bounds {
		requests := q.shareOf(b).requests
		if !requests.AllowN(now, 1) {
			used.Limited++
			wait := time.Duration((1 - requests.TokensAt(now)) / b.RequestsPerSecond * float64(time.Second))
			return &tooMany{events.Errorf(events.CodeLimit, "%s may make %g requests a second", b.holder, b.RequestsPerSecond), wait}
		}
	}
	return nil
}

// open counts a call among its holders' streams until it leaves. An event stream has a consumer
// on NATS, so those are bounded in all too.
func (q *quotas) open(c *call, consumers int) (leave func(), err error) {
	bounds := q.boundsOf(c)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.streams+consumers > q.limits.streams {
		return nil, &tooMany{cause: events.Errorf(events.CodeLimit, "this gateway has %d streams open, which is its limit", q.limits.streams)}
	}
	var shares []*share
	for _, b := range bounds {
		if q.shareOf(b).streams >= b.Streams {
			q.shareOf(bounds[len(bounds)-1]).used.Limited++
			return nil, &tooMany{cause: events.Errorf(events.CodeLimit, "%s have %d streams open, which is their limit", b.holder, b.Streams)}
		}
		shares = append(shares, q.shareOf(b))
	}
	add := func(sign int) {
		q.streams += sign * consumers
		for _, s := range shares {
			s.streams += sign
		}
	}
	add(1)
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		add(-1)
	}, nil
}

// takeUsage returns what each tenant has used since the last call.
func (q *quotas) takeUsage() map[string]events.TenantUsage {
	q.mu.Lock()
	defer q.mu.Unlock()
	usage := map[string]events.TenantUsage{}
	for h, s := range q.shares {
		if h.tenant != "" && s.used != (events.TenantUsage{}) {
			usage[h.tenant] = s.used
		}
		s.used = events.TenantUsage{}
	}
	maps.DeleteFunc(q.shares, func(_ holder, s *share) bool {
		return s.streams == 0 && s.requests.Tokens() >= float64(s.requests.Burst())
	})
	return usage
}
