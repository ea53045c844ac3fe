// Command broken is any of Echo's workers on a store with one safeguard taken out,
// to show that the checker notices.
//
//	broken fence|outbox|sweep ROLE [flags]
package main

import (
	"bytes"
	"context"
	"os"
	"slices"
	"time"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/store"
)

func main() {
	part, name := os.Args[1], os.Args[2]
	os.Args = slices.Delete(os.Args, 1, 3)
	roles := []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role}
	role := roles[slices.IndexFunc(roles, func(r app.Role) bool { return r.Name == name })]
	run := role.Run
	role.Run = func(ctx context.Context, n *app.Node, ready func()) error {
		n.Store = map[string]store.Store{"fence": noFence{n.Store}, "outbox": noOutbox{n.Store}, "sweep": noSweep{n.Store}}[part]
		return run(ctx, n, ready)
	}
	app.Main(role)
}

// noFence lets a worker that has lost its claim go on, and commit.
type noFence struct{ store.Store }

func (s noFence) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	c.Claim = store.Claim{}
	return s.Store.Commit(ctx, record, c)
}

func (noFence) Renew(context.Context, string, store.Claim, time.Duration) (bool, error) {
	return true, nil
}

// noOutbox keeps no event past its commit: only the committer can publish it.
type noOutbox struct{ store.Store }

func (s noOutbox) Outbox(ctx context.Context, record string, trim store.Trim, limit int) (store.Front, error) {
	front, err := s.Store.Outbox(ctx, record, trim, limit)
	for err == nil && len(front.Payloads) > 0 {
		commit, _, _ := bytes.Cut(front.Payloads[0], []byte(" "))
		from, to := front.Published, front.Published
		to.Seq++
		front, err = s.Store.Outbox(ctx, record, store.Trim{From: from.Seq, Count: 1, Commit: string(commit), To: to}, limit)
	}
	return front, err
}

// noSweep leaves all work to the wake-ups.
type noSweep struct{ store.Store }

func (noSweep) Due(context.Context, core.Part, time.Duration, time.Duration, int) ([]string, error) {
	return nil, nil
}
