package proxy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/compact"
	"github.com/echo/echo/pkg/events"
)

// A compaction that a request brings about is made while the model writes, and applies from the
// next request on. A request waits for it only where that would be too late.
const (
	// A request that is over the budget waits for as long as the stages move, up to longestWait.
	longestWait, longestStandstill = 10 * time.Second, 2 * time.Second
	// For so long after a wait in vain, only such requests wait.
	stallMemory = 10 * time.Second

	firstPoll, longestPoll = time.Millisecond, 16 * time.Millisecond
)

// locate finds the request's record, and reads it. It says false in an outage of the store.
func (t *turn) locate(ctx context.Context) bool {
	t.router = &router{conversation: t.conversation, book: book{store: t.Leads, known: map[string][]byte{}}, now: t.began}
	routed := t.withStore(ctx, func(ctx context.Context) (err error) {
		t.place, err = t.router.route(ctx)
		return err
	})
	if !routed || !t.look(ctx) {
		return false
	}
	switch p := &t.place; {
	case t.isAnothers() && t.name != "" && !t.renamed:
		t.renamed, t.name = true, siblingOf(t.name, hashed("user", t.call.User)[:16])
		t.relink(hashed("record", t.name))
		return t.locate(ctx)
	case t.isAnothers():
		t.place = t.router.ownPlace()
		return t.look(ctx)
	case p.aside && p.tip.Base != t.view.Base: // what it would disturb has been deleted
		p.aside, p.first, p.branch = false, true, t.router.newBranch()
	case t.view.Foreign && p.first, p.aside && t.overBudget():
		t.place = t.router.ownPlace()
		return t.look(ctx)
	}
	return true
}

// isAnothers says that the record's user is not the request's, as when an application numbers each
// user's chats from 1. To share it would give one's words to the other's memory and export.
func (t *turn) isAnothers() bool {
	has := t.view.Settings
	return has != nil && core.IsAnothers(has.User, t.call.User)
}

// look reads the record, and plans the request by it.
func (t *turn) look(ctx context.Context) bool {
	return t.withStore(ctx, func(ctx context.Context) error {
		view, err := t.Records.Thread(ctx, t.place.record, t.links)
		if err != nil {
			return err
		}
		t.view = view
		err = t.recollect(ctx)
		t.planAnew()
		return err
	})
}

func (t *turn) planAnew() {
	t.allowFor(t.settings())
	t.plan = t.planBy(t.view)
}

// settings are the record's, once it has this request's options.
func (t *turn) settings() events.Settings {
	settings := events.DefaultSettings().With(t.Defaults).With(t.defaults())
	if t.view.Settings != nil {
		settings = *t.view.Settings
	}
	return settings.With(*cmp.Or(t.call.Options, &events.Options{}))
}

// defaults are the options of a record that the proxy makes.
func (t *turn) defaults() events.Options {
	options := t.call.Upstream.Options
	options.Preset = cmp.Or(options.Preset, events.PresetThrifty)
	return options
}

func (t *turn) budget() int { return core.Limit(t.settings().MaxTokens) }

func (t *turn) overBudget() bool { return t.plan.tokens > t.budget() }

// lapsed says that the provider's cache has lost the last request.
func (t *turn) lapsed() bool {
	last := t.place.from.Time
	return last != 0 && core.Lapsed(t.settings().Cache, t.began.Sub(time.UnixMilli(last)))
}

// settled says that the stages have done all that the request brings about.
func (t *turn) settled() bool {
	v := t.view
	return v.Matched == len(t.links) && v.Settled && !v.Beyond && *v.Settings == t.settings()
}

// gainsByWaiting says that the stages' work in progress bears on more than this request's size.
func (t *turn) gainsByWaiting() bool {
	lacksRounds := t.place.from.Rounds && t.view.Matched < t.place.at
	// At a user's turn a compaction costs no thinking. One request later it would take that of a
	// call which awaits its result.
	thinksAnew := !t.inToolLoop() && slices.ContainsFunc(t.messages, func(m message) bool { return m.Bound })
	freeToCompact := t.lapsed() && t.CanRecall
	awaitsRewind := !t.view.Applies && t.view.Matched > 0
	return lacksRounds || thinksAnew || freeToCompact || awaitsRewind || t.outrunsStages()
}

// outrunsStages says that earlier requests may bring about a compaction which the stages have yet to
// make, as when a model answers faster than they work. One that comes so late saves much less.
func (t *turn) outrunsStages() bool {
	end := t.latestReply() - 1
	if !t.CanRecall || t.place.at == 0 || t.view.Folded >= end {
		return false
	}
	since := t.view.SinceLook
	growth := compact.Growth{Window: t.plan.tokens - t.reserve, Loose: since.Loose, Requests: since.Requests, NewTopic: since.NewTopic}
	for _, m := range t.messages[t.view.Folded:end] {
		growth.Loose += m.Tokens
		if m.role != events.RoleAssistant {
			growth.Requests++
		}
		growth.NewTurn = growth.NewTurn || m.role == events.RoleUser
	}
	return compact.Due(growth)
}

// settle waits for the record's stages, if the request needs them.
func (t *turn) settle(ctx context.Context) {
	start := time.Now()
	moved, progress := start, t.view.Progress
	for poll := firstPoll; !t.settled(); poll = min(2*poll, longestPoll) {
		deadline := start.Add(core.LongestSettling)
		switch stalled := start.Sub(time.Unix(0, t.stalledAt.Load())) < stallMemory; {
		case t.overBudget():
			deadline = moved.Add(longestStandstill)
		case stalled || !t.gainsByWaiting():
			return
		}
		if time.Now().After(deadline) || time.Since(start) > longestWait {
			if moved.Equal(start) {
				t.stalledAt.Store(time.Now().UnixNano())
			}
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-t.publish().lost:
			return
		case <-time.After(poll):
		}
		if !t.look(ctx) {
			return
		}
		if t.view.Progress != progress {
			moved, progress = time.Now(), t.view.Progress
		}
	}
	if t.overBudget() && t.CanRecall {
		t.cutNewest(&t.plan, t.budget())
	}
}
