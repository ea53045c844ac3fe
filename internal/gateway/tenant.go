package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/pkg/events"
)

// This file is the wall around a tenant. All that a caller names goes through recordFor, which
// puts its tenant before it, so no route has a check of its own to forget.

// recordFor returns the id of the record that a tenant, or with "" the operator, calls so.
func recordFor(tenant, name string) (string, error) {
	if tenant == "" {
		return name, events.CheckRecord(name)
	}
	return events.JoinRecord(tenant, name), events.CheckID("record", name)
}

// tenantFor returns the tenant in which a call's user is. Only the operator may choose.
func tenantFor(own, named string) (string, error) {
	if own == "" {
		return named, nil
	}
	if named != "" && named != own {
		return "", events.Errorf(events.CodeForbidden, "a tenant's key is good for that tenant alone")
	}
	return own, nil
}

var (
	errRevoked     = events.Errorf(events.CodeUnauthorized, "the key is not one of this gateway's, or has been revoked")
	errUncheckable = events.Errorf(events.CodeUnavailable, "the key cannot be checked while the store is down; try again")
)

// identify sets whose key a call has. It leaves to confirm whether that is still so.
func (g *gateway) identify(c *call, key string) error {
	if g.keys == nil {
		return errUncheckable
	}
	access, found, err := g.keys.Find(c.r.Context(), key)
	switch {
	case err != nil:
		return errUncheckable
	case !found:
		return errRevoked
	}
	c.Access, c.ownLimits = access, g.keys.Standing(access).Limits
	return nil
}

// confirm fails unless the call's key, if it has one, is known not to be revoked.
func (g *gateway) confirm(ctx context.Context, c *call) error {
	if c.Tenant == "" {
		return nil
	}
	standing := g.keys.Standing(c.Access)
	if !standing.Valid || !standing.Sure {
		if g.keys.Refresh(ctx) != nil {
			return errUncheckable
		}
		standing = g.keys.Standing(c.Access)
	}
	if !standing.Valid {
		return errRevoked
	}
	return nil
}

// whileValid returns when ctx ends, or the call's key is no longer known to be good.
func (g *gateway) whileValid(ctx context.Context, c *call) error {
	for tick := time.Tick(tenancy.RefreshEvery / 4); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		if standing := g.keys.Standing(c.Access); !standing.Valid || !standing.Sure {
			return errRevoked
		}
	}
}

// keepKeys refreshes the keyring and saves the tenants' usage, until ctx ends. What the store
// does not take of that is lost.
func (g *gateway) keepKeys(ctx context.Context) {
	for tick := time.Tick(tenancy.RefreshEvery); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-tick:
			_ = g.keys.Refresh(ctx) // each request that this affects says so
		}
		saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), tenancy.RefreshEvery)
		for tenant, used := range g.quotas.takeUsage() {
			counts := map[string]int{}
			core.AddGrowth(counts, events.TenantUsage{}, used)
			if g.keys.Has(tenant) {
				_ = g.Reader.Store.AddUsage(saving, tenant, counts)
			}
		}
		cancel()
	}
}

// shown returns an event as the caller is to see it, if at all.
func (c *call) shown(e events.Event) (_ events.Event, ok bool) {
	e.Record, ok = reads.NameFor(c.Tenant, e.Record), true
	if c.Tenant != "" && e.Type == events.CommandRejected {
		e, ok = rewrite(e, func(r *events.Rejected) { r.Error = reads.TextFor(c.Tenant, r.Error) })
	}
	if ok && c.guest != nil {
		return guestEvent(e)
	}
	return e, ok
}

// statusFor gives a tenant what of a deployment's status tells nothing of the others, or of its servers.
func (g *gateway) statusFor(ctx context.Context, tenant string) (status events.Status, err error) {
	if tenant == "" {
		return g.Bus.Status(ctx)
	}
	// Each asking makes work for every program, so tenants share one.
	shared, err, _ := g.askingStatus.Do("", func() (any, error) { return g.Bus.Status(context.WithoutCancel(ctx)) })
	if err != nil {
		return status, err
	}
	whole := shared.(events.Status)
	status.Workers, status.Missing = []events.Worker{}, whole.Missing
	for _, w := range whole.Workers {
		status.Workers = append(status.Workers, events.Worker{Role: w.Role, Version: w.Version, Agents: w.Agents})
	}
	status.Workers = slices.CompactFunc(status.Workers, func(a, b events.Worker) bool { return a.Role == b.Role })
	if status.Commands, err = g.Bus.WaitingOf(ctx, tenant); err != nil {
		return status, err
	}
	described, err := g.admin.Describe(ctx, tenant)
	described.Limits = g.limits.ofTenant(described.Limits)
	status.Tenant = &described
	return status, err
}
