package client

import (
	"context"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/pkg/events"
)

// SearchUser returns the k messages of a user's records that best match the text, or 10 if k is 0.
func (c *Client) SearchUser(ctx context.Context, tenant, user, text string, k int) ([]events.Find, error) {
	found, err := read[events.Finds](ctx, c, "_", events.ReadUserSearch, events.Query{Tenant: tenant, User: user, Q: text, K: k})
	return found.Messages, err
}

// ExportUser passes each message of a user's records to handle, until that fails.
func (c *Client) ExportUser(ctx context.Context, tenant, user string, handle func(events.Record, events.Stored) error) error {
	return bus.ReadFunc(c.bus.Ask).Export(ctx, events.Query{Tenant: tenant, User: user}, handle)
}

// EraseUser erases all of a user's records. Erased is false if that is not done within ten seconds.
// The erasure then goes on by itself, and another call tells when it has ended.
func (c *Client) EraseUser(ctx context.Context, tenant, user string) (events.Erasure, error) {
	return c.erase(ctx, events.AdminEraseUser, events.Admin{Tenant: tenant, User: user})
}

// EraseTenant revokes a tenant's keys, and is EraseUser for all its records.
func (c *Client) EraseTenant(ctx context.Context, tenant string) (events.Erasure, error) {
	return c.erase(ctx, events.AdminEraseTenant, events.Admin{Tenant: tenant})
}

// erase waits half the time that ctx has left, if that is short, so that the answer still arrives.
func (c *Client) erase(ctx context.Context, verb string, r events.Admin) (events.Erasure, error) {
	if deadline, has := ctx.Deadline(); has {
		r.Wait = min(max(time.Until(deadline).Seconds()/2, 0.001), 10)
	}
	return manage[events.Erasure](ctx, c, verb, r)
}

// Tenants lists the tenants, without their usage.
func (c *Client) Tenants(ctx context.Context) ([]events.Tenant, error) {
	list, err := manage[events.Tenants](ctx, c, events.AdminTenants, events.Admin{})
	return list.Tenants, err
}

// Tenant returns a tenant's keys, limits and usage.
func (c *Client) Tenant(ctx context.Context, tenant string) (events.Tenant, error) {
	return manage[events.Tenant](ctx, c, events.AdminTenant, events.Admin{Tenant: tenant})
}

// SetLimits replaces a tenant's limits.
func (c *Client) SetLimits(ctx context.Context, tenant string, limits events.Limits) (events.Tenant, error) {
	return manage[events.Tenant](ctx, c, events.AdminSetLimits, events.Admin{Tenant: tenant, Limits: limits})
}

// CreateKey makes a key for the gateway, and the tenant if need be. Echo keeps only its hash.
func (c *Client) CreateKey(ctx context.Context, tenant string) (events.Key, error) {
	return manage[events.Key](ctx, c, events.AdminCreateKey, events.Admin{Tenant: tenant})
}

// RevokeKey ends the key of this id on every gateway, within five seconds.
func (c *Client) RevokeKey(ctx context.Context, tenant, id string) (events.Key, error) {
	return manage[events.Key](ctx, c, events.AdminRevokeKey, events.Admin{Tenant: tenant, Key: id})
}

func manage[T any](ctx context.Context, c *Client, verb string, r events.Admin) (T, error) {
	data, err := c.bus.AskAdmin(ctx, verb, r)
	return decode[T]("the answer to "+verb, data, err)
}
