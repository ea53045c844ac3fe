package proxy

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/pkg/events"
)

// Routing decides only which record a request is written to. What goes upstream is checked
// against the record's own links, so a wrong guess here costs tokens, and shows no one's text to
// another.
//
// Two conversations are one only if they share a reply that came through the proxy. Each such
// reply waits for one request to go on from it, so users who open alike each keep their record.
// A second request from there is an edit, and starts a branch, which rewinds the record. If both
// branches go on, the older keeps the record, and the younger gets its own.

// A request's leads are looked for at its last few turns first, and then at so many more.
const nearTurns, farTurns = 4, 2048

// A place is where a request belongs.
type place struct {
	record string
	// from is the lead that the request goes on from, if it has one, and at the index of that.
	from lead
	at   int
	// tip is the record's, as it was.
	tip       tip
	branch    int64
	contested bool
	// first says that the request starts the record, and returns that it takes it back from another branch.
	first, returns bool
	// aside says that the request seems to be no part of the record's conversation, such as one
	// for a title, and is not written there. kin says that it shares its start all the same.
	aside, kin bool
}

// A router places one request.
type router struct {
	*conversation
	book
	now time.Time
	// claim notes that the request goes on from a lead. It can wait until the call is under way.
	claim changes
}

// A find is a lead, and how the request stands to it.
type find struct {
	lead
	at int
	// branches says that another request has gone on from it.
	branches bool
}

func (r *router) route(ctx context.Context) (place, error) {
	f, found, err := r.find(ctx)
	if err != nil {
		return place{}, err
	}
	switch {
	case found:
		err = r.fetch(ctx, tipKey(f.Record))
		return r.placeBy(f, r.tip(f.Record)), err
	case r.name != "":
		return r.placeByName(r.tip(r.name)), nil
	}
	return r.ownPlace(), nil
}

// turns returns the indexes at which a request or a reply may have ended, the latest first.
func (r *router) turns() []int {
	var indexes []int
	for i := len(r.messages); i >= 1 && len(indexes) < farTurns; i-- {
		if i == len(r.messages) || r.isReply(i) || r.isReply(i+1) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (r *router) keysAt(indexes []int) (keys []string) {
	for _, i := range indexes {
		keys = append(keys, r.linkAt(i))
	}
	return keys
}

// replyKey leads from a reply alone.
func (c *conversation) replyKey(g history.Gist) string {
	return hashed("reply", c.scope, string(g.Digest[:]))
}

func (r *router) find(ctx context.Context) (f find, found bool, err error) {
	turns, latest := r.turns(), r.latestReply()
	keys := r.keysAt(turns[:min(len(turns), nearTurns)])
	if r.name != "" {
		keys = append(keys, tipKey(r.name))
	}
	if err := r.fetch(ctx, keys...); err != nil {
		return f, false, err
	}
	for _, at := range []int{len(r.messages), latest} {
		if waiting(r.leads(r.linkAt(at)), r.now) >= 0 {
			return r.take(ctx, at)
		}
	}
	if latest > 0 && len(r.leads(r.linkAt(latest))) == 0 {
		f, found, err = r.findByReplyAlone(ctx, r.messages[latest-1].Gist)
	}
	if found || err != nil {
		return f, found, err
	}
	return r.findLatestShared(ctx, turns)
}

// take goes on from a lead that waits. Of several it claims one at once, since another user's
// request may be about to do the same.
func (r *router) take(ctx context.Context, at int) (f find, found bool, err error) {
	key := r.linkAt(at)
	leads := r.leads(key)
	if len(leads) == 1 {
		r.claim = changes{key: change(func(now []lead) []lead {
			if i := slices.Index(now, leads[0]); i >= 0 {
				now[i].Waits = false
			}
			return now
		})}
		return find{lead: leads[0], at: at}, true, nil
	}
	pending := changes{key: change(func(now []lead) []lead {
		i := waiting(now, r.now)
		found = i >= 0
		if found {
			f, now[i].Waits = find{lead: now[i], at: at}, false
		}
		return now
	})}
	err = r.apply(ctx, pending)
	return f, found && len(pending) == 0, err
}

// findByReplyAlone is for a client that has changed its history before the latest reply: it has
// summarised it, dropped its start, or taken out what it had added for one request.
func (r *router) findByReplyAlone(ctx context.Context, reply history.Gist) (find, bool, error) {
	key := r.replyKey(reply)
	if !reply.Distinctive {
		return find{}, false, nil
	}
	if err := r.fetch(ctx, key); err != nil {
		return find{}, false, err
	}
	l, found := sole(r.leads(key))
	if !found {
		return find{}, false, nil
	}
	err := r.fetch(ctx, tipKey(l.Record))
	t := r.tip(l.Record)
	l.Input, l.Rounds = 0, false // neither the cache nor the record has what the request has
	return find{lead: l, at: r.latestReply()}, t.Reply == key, err
}

// findLatestShared returns the latest lead, unless several records have one there.
func (r *router) findLatestShared(ctx context.Context, turns []int) (find, bool, error) {
	for i, at := range turns {
		if i == nearTurns {
			if err := r.fetch(ctx, r.keysAt(turns[i:])...); err != nil {
				return find{}, false, err
			}
		}
		leads, repeats := r.leads(r.linkAt(at)), at == len(r.messages)
		switch {
		case len(leads) == 0:
			continue
		case repeats && r.opens(): // anyone may open so
			return find{}, false, nil
		case waiting(leads, r.now) >= 0:
			return r.take(ctx, at)
		}
		l, found := sole(leads)
		// Behind a request's lead comes its reply, as the client has rewritten it.
		return find{lead: l, at: at, branches: repeats || r.isReply(at)}, found, nil
	}
	return find{}, false, nil
}

func (r *router) placeBy(f find, t tip) place {
	p := place{record: f.Record, from: f.lead, at: f.at, tip: t, branch: f.Branch, contested: t.Contested}
	repeats := f.at == len(r.messages)
	p.first = f.First && repeats
	// A record's first request may be an application's examples, which all its users send.
	sharesOnlyTheStart := f.First && t.Length > f.at
	otherSetup := r.setup != f.Setup && r.setup != t.Setup
	displaced := t.Branch != 0 && t.Branch != f.Branch
	switch {
	case f.Aside && repeats:
		p.aside, p.kin = true, f.Kin
	case f.Aside && r.replaces(t, f.Kin):
		p.branch, p.contested = r.newBranch(), false
	case f.Aside, sharesOnlyTheStart && r.name == "":
		return r.ownPlace().after(f)
	case f.branches && otherSetup && !repeats:
		p.aside, p.kin = true, true
	case f.branches:
		p.branch, p.contested = r.newBranch(), false
	case displaced && t.Contested:
		return r.ownPlace().after(f)
	case displaced:
		p.contested, p.returns = true, true
	}
	return p
}

// replaces says that a conversation which began aside, and goes on, is the record's own: its
// client has summarised the history, or edited its start. A sub-agent has a prompt of its own, or
// works while the record's conversation waits for it.
func (r *router) replaces(t tip, kin bool) bool {
	alike := r.hasSetup && r.setup == t.Setup
	return t.Rests && (kin || alike || !t.Continued)
}

// placeByName is for a request that has no lead.
func (r *router) placeByName(t tip) place {
	p := place{record: r.name, tip: t, branch: r.newBranch(), first: true}
	p.kin = t.Opening == r.links[0]
	opensAgain := p.kin && r.setup == t.Setup
	p.aside = t.Branch != 0 && !opensAgain
	return p
}

// ownPlace is a new record. That of a named conversation has the name as its start.
func (r *router) ownPlace() place {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	record := events.JoinRecord(r.tenant, recordPrefix+hex.EncodeToString(random[:]))
	if r.name != "" {
		record = siblingOf(r.name, hex.EncodeToString(random[:]))
	}
	return place{record: record, branch: r.newBranch(), first: true}
}

// siblingOf returns an id that starts as a record's does.
func siblingOf(record, suffix string) string {
	tenant, name := events.SplitRecord(record)
	return events.JoinRecord(tenant, name[:min(len(name), 100)]+"--"+suffix)
}

// after keeps what a lead of another record knows of the provider's side.
func (p place) after(f find) place {
	p.from, p.at = f.lead, f.at
	p.from.Rounds, p.first = false, false
	return p
}

func (r *router) newBranch() int64 { return r.now.UnixNano() }

// begun returns what a request changes at its start. Own is its lead, and base the record's.
func (r *router) begun(p place, own lead, base int) changes {
	all := changes{}
	maps.Copy(all, r.claim)
	all[r.linkAt(len(r.links))] = adding(own)
	all[r.linkAt(r.asked())] = adding(own)
	if !p.aside {
		next := tip{
			Branch: p.branch, Contested: p.contested, Base: base, Setup: r.setup, Opening: r.links[0],
			Length: r.asked(), Continued: !p.first,
		}
		all[tipKey(p.record)] = change(func(tip) tip { return next })
	}
	return all
}

// failed returns what a request changes that got no reply. The same request again is its retry.
func (r *router) failed(own lead) changes {
	own.Waits = true
	return changes{r.linkAt(len(r.links)): adding(own)}
}

// answered returns what a reply changes.
func (r *router) answered(p place, own lead, reply history.Gist) changes {
	own.First, own.Waits = false, true
	all, key := changes{r.nextLink(reply): adding(own)}, r.replyKey(reply)
	if p.aside {
		return all
	}
	if reply.Distinctive {
		own.Waits = false
		all[key] = adding(own)
	}
	all[tipKey(p.record)] = change(func(t tip) tip {
		if t.Branch == p.branch && t.Length == r.asked() {
			t.Reply, t.Rests = key, reply.Calls == 0
		}
		return t
	})
	return all
}
