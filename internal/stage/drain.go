package stage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// A Stage does one part's work on records.
type Stage interface {
	Part() core.Part
	// Reads names the heads that a pass loads from one moment.
	Reads() []core.Part
	// Pass may begin a transaction on pass.State, and the Runner commits it. Before
	// any work that is slow or paid for, a pass that is not Claimed returns
	// ErrNeedsClaim. ctx ends if the claim is lost.
	Pass(ctx context.Context, pass *Pass) (Next, error)
}

// A Keeper is a Stage that has work which only its own process can do.
type Keeper interface {
	// DueHere returns the records with such work, wherever their wake-ups went. Only the
	// sweep calls it.
	DueHere(ctx context.Context) []string
}

// ErrNeedsClaim asks the Runner to claim the record and begin the pass again.
var ErrNeedsClaim = errors.New("the pass needs the claim")

// Next says when a stage has more to do, unless it is woken sooner.
type Next struct {
	Now bool
	// At is zero for never.
	At time.Time
}

// A Pass is one turn of a stage on a record.
type Pass struct {
	*core.State
	runner *Runner
	reads  []core.Part
	claim  store.Claim
}

// Claimed says whether this worker alone is at the stage's work on the record.
func (s *Pass) Claimed() bool { return s.claim.Token != "" }

// Fresh loads the record again.
func (s *Pass) Fresh(ctx context.Context) *core.State { return s.runner.Load(ctx, s.Record, s.reads) }

// Secrets returns the record's secrets.
func (s *Pass) Secrets(ctx context.Context) (map[string][]byte, error) {
	return retried(ctx, s.runner, "read secrets", func() (map[string][]byte, error) { return s.runner.Store.Secrets(ctx, s.Record) })
}

// Update commits a rule of the runs in the middle of a pass, exactly once and under
// the claim. The rule runs on a fresh State, and again after each conflict, so it must
// be quick and have no other effect. Update is safe for concurrent use.
func (s *Pass) Update(ctx context.Context, rule func(*core.LogTx)) error {
	for {
		state := s.runner.Load(ctx, s.Record, core.LogParts)
		var done Committed
		err := s.runner.guard(ctx, state, func() error {
			rule(state.BeginLog())
			return nil
		})
		if err == nil {
			done, err = s.runner.commit(ctx, state, store.Commit{Claim: s.claim}, true)
		}
		if err == nil {
			return s.runner.Announce(ctx, done)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// Drain runs a stage on a record until it has caught up, or another worker has
// the work in hand. After an error the due index brings the record back.
func (r *Runner) Drain(ctx context.Context, record string, stage Stage) error {
	for {
		err := r.passes(ctx, record, stage, store.Claim{})
		if !errors.Is(err, ErrNeedsClaim) {
			return err
		}
		woken, err := r.claimed(ctx, record, stage)
		if err != nil || !woken {
			return err
		}
	}
}

func (r *Runner) passes(ctx context.Context, record string, stage Stage, claim store.Claim) error {
	for {
		select {
		case <-r.Stopping:
			return nil
		default:
		}
		more, err := r.pass(ctx, record, stage, claim)
		if errors.Is(err, store.ErrConflict) {
			continue
		}
		if err != nil || !more {
			return err
		}
	}
}

func (r *Runner) pass(ctx context.Context, record string, stage Stage, claim store.Claim) (more bool, err error) {
	wakes := store.WakesKey(stage.Part())
	state := r.Load(ctx, record, stage.Reads(), append(r.Memory.take(record).ahead, wakes)...)
	pass := &Pass{State: state, runner: r, reads: stage.Reads(), claim: claim}
	var next Next
	err = r.guard(ctx, pass.State, func() (err error) {
		if pass.Err() == nil {
			next, err = stage.Pass(ctx, pass)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	commit := store.Commit{Claim: claim}
	if !next.Now {
		pass.ExpectHead(stage.Part()) // the work that it has seen done may have been lost since
		commit.Rest = &store.Rest{Part: stage.Part(), Wakes: pass.Stored(wakes), Until: next.At}
	}
	done, err := r.commit(ctx, pass.State, commit, false)
	if err != nil {
		return false, err
	}
	if ahead := state.Foreseen(); ahead != nil {
		r.Memory.keep(record, memo{ahead: ahead})
	}
	return next.Now || done.receipt.Woken, r.Announce(ctx, done)
}

// claimed runs passes under the claim, if it can be had. It says whether the stage
// was woken while the claim kept other workers away.
func (r *Runner) claimed(ctx context.Context, record string, stage Stage) (woken bool, err error) {
	claim, ttl := store.Claim{Part: stage.Part(), Token: rand.Text()}, cmp.Or(r.ClaimTTL, DefaultClaimTTL)
	ours, err := retried(ctx, r, "claim a record", func() (bool, error) { return r.Store.Claim(ctx, record, claim, ttl) })
	if err != nil || !ours {
		return false, err
	}

	held, lose := context.WithCancelCause(ctx)
	beating := make(chan struct{})
	go func() {
		defer close(beating)
		r.heartbeat(held, record, claim, ttl, lose)
	}()
	err = r.passes(held, record, stage, claim)
	lost := errors.Is(err, store.ErrClaimLost) || errors.Is(context.Cause(held), store.ErrClaimLost)
	lose(nil)
	<-beating
	if lost {
		return false, nil
	}

	// A claim that cannot be released expires.
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	woken, _ = r.Store.Release(releasing, record, claim)
	return woken, err
}

// heartbeat renews a claim until ctx ends. An outage does not lose the claim:
// only another worker taking it does.
func (r *Runner) heartbeat(ctx context.Context, record string, claim store.Claim, ttl time.Duration, lose context.CancelCauseFunc) {
	beat := time.NewTicker(ttl / 4)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
			if ours, err := r.Store.Renew(ctx, record, claim, ttl); err == nil && !ours {
				lose(store.ErrClaimLost)
			}
		}
	}
}
