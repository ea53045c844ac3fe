package tenancy_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/pkg/events"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig starts ingest and the eraser apart, and only when it is told to.
type rig struct {
	*testing.T
	*app.Node
	admin *tenancy.Admin
}

func newRig(t *testing.T) rig {
	t.Parallel()
	n := gatewaytest.Pipeline(t, app.Config{}, topicworker.Role, archiveworker.Role)
	return rig{t, n, &tenancy.Admin{Store: n.Store, Bus: n.Bus}}
}

func (r rig) start(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = run(ctx) }) // it ends with the context
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func (r rig) ingest(ctx context.Context) error {
	return r.Worker("ingest").RunIngest(ctx, events.DefaultSettings(), func() {})
}

func (r rig) eraser(ctx context.Context) error { return r.admin.RunEraser(ctx, zap.NewNop()) }

func configure(user string) []byte {
	return fmt.Appendf(nil, `{"type":"configure","options":{"user":%q}}`, user)
}

func (r rig) erased(wait float64) bool {
	return bytes.Contains(must(r.admin.Do(r.Context(), events.AdminEraseUser, events.Admin{User: "ann", Wait: wait})), []byte(`"erased":true`))
}

func (r rig) records() string { return fmt.Sprint(must(r.Store.Records(r.Context(), "", 10))) }

func TestAnErasureWaitsForTheCommandsBeforeIt(t *testing.T) {
	r := newRig(t)
	must(0, r.Bus.Send(t.Context(), "waiting", "1", configure("ann")))
	r.start(r.eraser)
	if r.erased(2.5) { // the eraser has looked by then, even if it missed the wake-up
		t.Fatal("the user is said to be erased while a command of theirs waits")
	}
	r.start(r.ingest)
	if !r.erased(25) || r.records() != "[]" {
		t.Errorf("the records are %s", r.records())
	}
}

func TestAnErasureSparesARecordThatHasBecomeAnothers(t *testing.T) {
	r := newRig(t)
	stop := r.start(r.ingest)
	must(r.Bus.Do(t.Context(), "given", configure("ann")))
	stop()
	must(0, r.Bus.Send(t.Context(), "given", "1", configure("bob")))
	r.start(r.eraser)
	for waiting := 1; waiting < 2; waiting = must(r.Bus.Waiting(t.Context())) { // until the delete is behind that
		r.erased(0.01)
	}
	r.start(r.ingest)
	if !r.erased(25) || r.records() != "[given]" {
		t.Errorf("the records are %s", r.records())
	}
}

// A stuck store lets no event out, and so no erasure of events.
type stuck struct{ store.Store }

func (stuck) Outbox(context.Context, string, store.Trim, int) (store.Front, error) {
	return store.Front{}, errors.New("stuck")
}

func TestAnErasureHasNotEndedWhileEventsOfTheUserAreLeft(t *testing.T) {
	t.Parallel()
	n := gatewaytest.Pipeline(t, app.Config{}, app.Role{Name: "idle", Run: func(ctx context.Context, _ *app.Node, ready func()) error {
		ready()
		<-ctx.Done()
		return nil
	}})
	r := rig{t, n, &tenancy.Admin{Store: n.Store, Bus: n.Bus}}
	stopIngest := r.start(func(ctx context.Context) error {
		w := n.Worker("ingest")
		w.Store, w.Grace = stuck{n.Store}, 1
		return w.RunIngest(ctx, events.DefaultSettings(), func() {})
	})
	must(0, n.Bus.Send(t.Context(), "r", "1", configure("ann")))
	must(0, n.Bus.AwaitTaken(t.Context()))
	stopEraser := r.start(r.eraser)
	for len(must(n.Store.Holdings(t.Context(), core.OwnerOf("", "ann")))) > 0 {
		r.erased(0.01)
	}
	stopEraser()

	r.start(r.eraser) // it finds no record in the user's list
	if r.erased(7) {  // longer than the lease of the first
		t.Fatal("the user is said to be erased while their events are in the stream")
	}
	stopIngest()
	r.start(r.ingest)
	if !r.erased(25) {
		t.Error("the erasure does not end")
	}
}
