package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/proxy/reply"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

const (
	// mostRounds is how often the model is asked for one reply. The last time it may call no tool.
	mostRounds = 5
	// problemBytes of an error's body are read, to see whether it asks for a retry.
	problemBytes = 64 << 10
	// headStart is about how long a request takes to leave.
	headStart = 2 * time.Millisecond
)

// A turn is the work on one call.
type turn struct {
	*Proxy
	*conversation
	call  *upstream.Call
	began time.Time

	// located is false for a request without messages, and in an outage of the store. It then goes
	// whole, and leaves no trace: the next brings the same messages again.
	located bool
	// renamed says that the record which the request names is another user's.
	renamed bool
	router  *router
	place   place
	view    threads.View
	plan    plan
	// unchanged is the tokens with which the plan begins as the request before it did.
	unchanged int
	// memories were found for the request, and found has what each of the model's searches did.
	memories []lookup.Memory
	found    [][]lookup.Memory
	// own is the request's lead.
	own lead
	// publish sends the request's messages, and announce does that and writes its leads. Each acts
	// once. They come after the call has gone out, so as not to compete with it, unless it waits for them.
	publish  func() receipt
	announce func()

	usage events.ProxyUsage
}

func (t *turn) serve(ctx context.Context) {
	how := t.prepare(ctx)
	if record := t.recordID(); record != "" {
		t.call.Header().Set("Echo-Record", reads.NameFor(t.call.Tenant, record))
	}
	t.call.Header().Set("Echo-Tokens", fmt.Sprintf("%d/%d", t.plan.tokens, t.tokens()))
	telemetry.ProxySent(t.call.Upstream.Name, how, time.Since(t.began))
	t.converse(ctx)
}

func (t *turn) recordID() string {
	if t.located {
		return t.place.record
	}
	return t.name
}

// prepare plans the request, and says how it goes upstream.
func (t *turn) prepare(ctx context.Context) string {
	if len(t.messages) == 0 { // the model is to greet; the tool must be there all the same
		t.planAnew()
		return telemetry.SentWhole
	}
	t.located = t.locate(ctx)
	if !t.located {
		t.view = threads.View{}
		t.planAnew()
		return telemetry.SentInOutage
	}
	p := t.place
	t.publish = func() receipt { return receipt{} }
	if !p.aside {
		t.publish = sync.OnceValue(func() receipt { return t.sendRequest(ctx) })
		t.settle(ctx)
		t.remember(ctx)
	}
	t.unchanged = t.plan.sharedWith(p.from.Edits, t.reserve)
	t.own = lead{
		Record: p.record, Branch: p.branch, First: p.first, Aside: p.aside, Kin: p.kin, Time: t.began.UnixMilli(), Setup: t.setup,
		binding: t.bind(&t.plan, p.from.binding),
	}
	begun := t.router.begun(p, t.own, t.view.Base)
	t.announce = sync.OnceFunc(func() {
		t.publish()
		t.write(ctx, begun)
	})
	time.AfterFunc(headStart, t.announce)
	if t.own.Edits == "" {
		return telemetry.SentWhole
	}
	return telemetry.SentCompacted
}

// write changes leads, also for a client that has left.
func (t *turn) write(ctx context.Context, all changes) {
	t.withStore(context.WithoutCancel(ctx), func(ctx context.Context) error { return t.router.apply(ctx, all) })
}

// converse asks the model, and again for as long as it only recalls. The client sees one reply.
func (t *turn) converse(ctx context.Context) {
	var relay *reply.Relay
	var replies []json.RawMessage
	for {
		resp, err := t.ask()
		if err != nil || resp.StatusCode != http.StatusOK {
			t.finish(ctx, "", nil)
			t.refuse(relay, resp, err)
			return
		}
		if relay == nil {
			relay = reply.NewRelay(t.Format, t.call.Answer(resp), t.CanRecall)
		}
		round, err := relay.Round(resp.Header.Get("Content-Type"), resp.Body)
		resp.Body.Close()
		t.count(round)
		if err != nil {
			t.finish(ctx, "", nil)
			t.breakOff(relay, err)
			return
		}
		rounds := t.plan.Pending
		if len(round.Recalls) > 0 || len(rounds) > 0 {
			replies = append(replies, json.RawMessage(round.Raw))
			rounds = t.rounds(replies, t.recallRoom(), t.view.Fates, t.searcher(ctx))
		}
		if !round.Again || len(rounds) == mostRounds {
			if round.Again || bytesOf(rounds) > roundsBytes {
				// Later requests have the reply as the client has it, which its thinking does not fit.
				rounds, t.own.Stale = nil, len(t.messages)+1
			}
			t.finish(ctx, relay.Seen(), rounds)
			_ = relay.Close() // the client may have left
			return
		}
		t.plan.Pending, t.plan.NoCalls = rounds, len(rounds) == mostRounds-1
	}
}

// ask sends the plan. If the provider refuses some thinking as stale, it asks once more, and from
// then on has the provider drop such thinking itself.
func (t *turn) ask() (*http.Response, error) {
	var edit func(http.Header)
	if t.plan.DropStale {
		edit = history.AllowDropStale
	}
	resp, err := t.call.Send(t.Write(t.plan.Plan), edit)
	if err != nil || resp.StatusCode != http.StatusBadRequest || t.plan.DropStale {
		return resp, err
	}
	problem, _ := io.ReadAll(io.LimitReader(resp.Body, problemBytes)) // a failure comes again when the rest is read
	if !t.IsStaleThinking(resp.StatusCode, problem) {
		resp.Body = readCloser{io.MultiReader(bytes.NewReader(problem), resp.Body), resp.Body}
		return resp, nil
	}
	resp.Body.Close()
	t.Log.Info("the provider refused stale thinking; asking once more, with drop_block", zap.String("record", t.recordID()))
	t.plan.DropStale = true
	resp, err = t.ask()
	t.own.Dropped = err == nil && resp.StatusCode == http.StatusOK
	return resp, err
}

type readCloser struct {
	io.Reader
	io.Closer
}

// refuse passes on that a round got no answer, or one with an error's status.
func (t *turn) refuse(relay *reply.Relay, resp *http.Response, err error) {
	streams := relay != nil && relay.Streams()
	if err == nil {
		defer resp.Body.Close()
	}
	switch {
	case streams && err != nil:
		_ = relay.Fail(http.StatusBadGateway, []byte("the upstream did not go on with the reply")) // the client may have left
	case streams:
		problem, _ := io.ReadAll(io.LimitReader(resp.Body, problemBytes)) // the status tells enough
		_ = relay.Fail(resp.StatusCode, problem)
	case err != nil:
		t.call.Fail(err)
	default:
		t.call.Relay(resp)
	}
}

// breakOff ends an answer that is no reply. The first round's ends as the provider's did, so a
// broken connection looks broken. A later round's is an error, since the client has part of a reply.
func (t *turn) breakOff(relay *reply.Relay, cause error) {
	reported := errors.Is(cause, reply.ErrReported)
	if len(t.plan.Pending) > 0 && !reported {
		t.refuse(relay, nil, cause)
		return
	}
	_ = relay.Close() // the client may have left
	if !reported && !errors.Is(cause, reply.ErrUnfinished) {
		t.call.Abort()
	}
}

// finish records the reply that the client has got, or that there was none. It comes before the
// reply's end, so that the client's next request finds its lead on any replica.
func (t *turn) finish(ctx context.Context, seen string, rounds []history.Round) {
	if t.usage.Requests > 0 {
		telemetry.ProxyUsed(t.call.Upstream.Name, t.usage)
	}
	if !t.located {
		return
	}
	t.announce()
	if t.place.first && t.settings().User != "" { // an erasure of the user that follows the reply must find the record
		t.publish().await(core.LongestSettling)
	}
	piece := history.ReplyPiece(seen)
	g := gist{}
	if seen != "" {
		g = t.gistOf(t.Format, piece)
	}
	if !g.readable {
		t.write(ctx, t.router.failed(t.own))
		t.sendUsage(ctx)
		return
	}
	t.own.Rounds = len(rounds)+len(t.memories) > 0 && !t.place.aside
	t.write(ctx, t.router.answered(t.place, t.own, g.Gist))
	if t.place.aside {
		t.sendUsage(ctx)
		return
	}
	sent := t.sendReply(ctx, piece, t.nextLink(g.Gist), rounds)
	if t.own.Rounds { // or another replica may be first with the client's version, which has none
		sent.await(core.LongestSettling)
	}
}
