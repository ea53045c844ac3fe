package core

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/echo/echo/pkg/events"
)

// A Listing is what a change means for the lists of records, and for its tenant's usage. It is
// worked out from the heads, so no rule can forget it, and a store applies it with the change.
// A Wipe takes the record off all lists.
type Listing struct {
	// Enters says that the record is new to the lists. Updated is zero if that stays as it is.
	Enters  bool
	Updated time.Time
	// Title and Topic are Folded, and nil if they stay as they are.
	Title, Topic *string
	// Disowned is the owner that loses the record. Owner is the one that has it, as Holding says.
	Disowned, Owner string
	Holding         Holding
	// Usage is added to the tenant's counters. It is nil for a record of the operator's.
	// Proxied is added to those of [Everyone].
	Usage, Proxied map[string]int
}

// Everyone stands for a tenant that has all records. No other can have its name.
const Everyone = ".all"

// OwnerOf names a user among those of all tenants, in a form that is safe in a key. It is "" for no user.
func OwnerOf(tenant, user string) string {
	if user == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(tenant + ":" + user))
	return hex.EncodeToString(sum[:16])
}

// IsAnothers says that a record has a user, and that someone else is named for it.
func IsAnothers(has, named string) bool { return has != "" && named != "" && has != named }

// Folded returns a text as lists compare it: without letter case.
func Folded(text string) string { return norm.NFC.String(cases.Fold().String(text)) }

// A card is what the lists know of one head.
type card struct {
	updated             time.Time
	title, topic, owner string
	usage               events.TenantUsage
}

func cardOf(head any) (c card) {
	switch h := head.(type) {
	case *LogHead:
		if h.Exists() {
			c = card{updated: h.Updated, title: h.Settings.Title, owner: h.Owner}
			c.usage.Messages, c.usage.Proxy = h.Count, h.Thread.Usage
		}
	case *TopicHead:
		c.topic, c.usage.Models = h.Current().LabelOrNone(), h.Verdicts.Plus(h.Labels)
	case *WindowHead:
		c.usage.Models = h.Usage
	case *AgentHead:
		c.usage.Models = h.Usage
	}
	return c
}

// relist has the change tell the lists all, as if they had never heard of the record.
func (s *State) relist() {
	for i := range s.heads {
		s.heads[i].was = card{}
	}
}

func (s *State) listing() (l Listing) {
	if s.change.Wipe {
		return Listing{Disowned: s.heads[0].was.owner}
	}
	if tenant, _ := events.SplitRecord(s.Record); tenant != "" {
		l.Usage = map[string]int{}
	}
	for _, h := range s.heads {
		if h.writable {
			l.note(h.was, cardOf(h.value))
		}
	}
	if l.Owner != "" {
		l.Holding.Record, l.Holding.Epoch = s.Record, s.Epoch()
		if next, advanced := s.change.Set[epochKey]; advanced {
			l.Holding.Epoch = string(next)
		}
	}
	return l
}

func (l *Listing) note(was, is card) {
	if !is.updated.Equal(was.updated) {
		l.Enters, l.Updated = was.updated.IsZero(), is.updated
	}
	if is.title != was.title {
		l.Title = new(Folded(is.title))
	}
	if is.topic != was.topic {
		l.Topic = new(Folded(is.topic))
	}
	if is.owner != was.owner {
		l.Disowned = was.owner
	}
	if is.owner != "" {
		l.Owner, l.Holding.Count = is.owner, is.usage.Messages
	}
	if was.usage.Proxy != is.usage.Proxy {
		l.Proxied = map[string]int{}
		AddGrowth(l.Proxied, events.TenantUsage{Proxy: was.usage.Proxy}, events.TenantUsage{Proxy: is.usage.Proxy})
	}
	if l.Usage != nil {
		AddGrowth(l.Usage, was.usage, is.usage)
	}
}

// counters returns the numbers of a usage, by the names under which they are stored.
func counters(u *events.TenantUsage) map[string]*int {
	m, p := &u.Models, &u.Proxy
	return map[string]*int{
		"requests": &u.Requests, "limited": &u.Limited, "messages": &u.Messages,
		"m.calls": &m.Calls, "m.input": &m.InputTokens, "m.output": &m.OutputTokens,
		"p.requests": &p.Requests, "p.recalls": &p.Recalls, "p.input": &p.InputTokens, "p.output": &p.OutputTokens,
		"p.cached": &p.CachedTokens, "p.written": &p.CacheWriteTokens, "p.sent": &p.SentTokens, "p.history": &p.HistoryTokens,
		"p.input_cost": &p.InputCost, "p.sent_cost": &p.SentCost, "p.history_cost": &p.HistoryCost,
		"p.cacheable": &p.Cacheable, "p.misses": &p.CacheMisses, "p.changes": &p.SetupChanges,
	}
}

// UsageOf returns the usage that has these counters.
func UsageOf(counts map[string]int) *events.TenantUsage {
	usage := &events.TenantUsage{}
	for name, into := range counters(usage) {
		*into = counts[name]
	}
	return usage
}

// AddGrowth adds to counts what has been used between two readings.
func AddGrowth(counts map[string]int, was, is events.TenantUsage) {
	if was == is {
		return
	}
	before := counters(&was)
	for name, now := range counters(&is) {
		if *now > *before[name] {
			counts[name] += *now - *before[name]
		}
	}
}
