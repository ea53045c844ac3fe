package tenancy

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// An answer waits so long for an erasure. LongestWait is within the time of a request.
const (
	DefaultWait = 10 * time.Second
	LongestWait = 25 * time.Second
)

// An Admin does what an operator asks. Its errors are all *events.Error.
type Admin struct {
	Store store.Store
	Bus   *bus.Bus
}

// Do answers a verb with JSON.
func (a *Admin) Do(ctx context.Context, verb string, r events.Admin) (json.RawMessage, error) {
	tenantIsOptional := verb == events.AdminTenants || verb == events.AdminEraseUser
	if err := events.CheckTenant(r.Tenant); err != nil && (r.Tenant != "" || !tenantIsOptional) {
		return nil, err
	}
	if !(r.Wait >= 0 && r.Wait <= LongestWait.Seconds()) {
		return nil, events.Errorf(events.CodeInvalid, "wait %v: want up to %v seconds", r.Wait, LongestWait.Seconds())
	}
	wait := cmp.Or(time.Duration(r.Wait*float64(time.Second)), DefaultWait)
	switch verb {
	case events.AdminTenants:
		return encoded(a.list(ctx))
	case events.AdminTenant:
		return encoded(a.Describe(ctx, r.Tenant))
	case events.AdminSetLimits:
		return encoded(a.setLimits(ctx, r.Tenant, r.Limits))
	case events.AdminCreateKey:
		return encoded(a.createKey(ctx, r.Tenant))
	case events.AdminRevokeKey:
		return encoded(a.revokeKey(ctx, r.Tenant, r.Key))
	case events.AdminEraseTenant:
		return encoded(a.erase(ctx, order{Tenant: r.Tenant}, wait))
	case events.AdminEraseUser:
		if err := events.CheckUser(r.User); err != nil {
			return nil, err
		}
		return encoded(a.erase(ctx, order{Tenant: r.Tenant, Owner: core.OwnerOf(r.Tenant, r.User)}, wait))
	}
	return nil, events.Errorf(events.CodeNotFound, "admin %.40q: want tenants, tenant, set_limits, create_key, revoke_key, erase_tenant or erase_user", verb)
}

func encoded[T any](answer T, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return core.Encode(answer), nil
}
