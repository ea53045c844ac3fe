package tenancy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

const (
	// keyPrefix starts every key. The tenant's name follows, then "_", and 130 random bits.
	keyPrefix = "echo" + keyMark
	keyMark   = "_tk1_"
	// mostKeys may be a tenant's at once.
	mostKeys = 100
)

// IsKey says that a token is meant as a tenant's key, even if it was pasted badly. Where no token is
// needed, such a caller must be refused, and not taken for the operator.
func IsKey(token string) bool { return strings.Contains(token, keyMark) }

func tenantOfKey(secret string) string {
	rest := strings.TrimPrefix(secret, keyPrefix)
	return rest[:max(0, strings.LastIndex(rest, "_"))]
}

// hashOf needs no salt and no stretching, since a key cannot be guessed.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// A tenant is one as it is stored.
type tenant struct {
	Keys    []key         `json:"keys,omitempty"`
	Limits  events.Limits `json:"limits,omitzero"`
	Erasing bool          `json:"erasing,omitempty"`
}

type key struct {
	ID      string    `json:"id"`
	Hash    string    `json:"hash"`
	Created time.Time `json:"created"`
}

func (k key) shown() events.Key { return events.Key{ID: k.ID, CreatedAt: k.Created} }

func (t *tenant) shown(name string) events.Tenant {
	shown := events.Tenant{Tenant: name, Keys: []events.Key{}, Limits: t.Limits, Erasing: t.Erasing}
	for _, k := range t.Keys {
		shown.Keys = append(shown.Keys, k.shown())
	}
	return shown
}

func (a *Admin) list(ctx context.Context) (events.Tenants, error) {
	list := events.Tenants{Tenants: []events.Tenant{}}
	all, _, err := tenants.all(ctx, a.Store, "")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list.Tenants = append(list.Tenants, all[name].shown(name))
	}
	return list, err
}

// Describe returns a tenant with its usage. One that has only written through NATS has no more than that.
func (a *Admin) Describe(ctx context.Context, name string) (events.Tenant, error) {
	t, err := tenants.get(ctx, a.Store, name)
	if err != nil {
		return events.Tenant{}, err
	}
	counts, err := a.Store.Usage(ctx, name)
	switch {
	case err != nil:
		return events.Tenant{}, unavailable(err)
	case t == nil && len(counts) == 0:
		return events.Tenant{}, events.Errorf(events.CodeNotFound, "there is no tenant %s", name)
	case t == nil:
		t = &tenant{}
	}
	shown := t.shown(name)
	shown.Usage = core.UsageOf(counts)
	return shown, nil
}

// change edits a tenant, which it makes if need be.
func (a *Admin) change(ctx context.Context, name string, edit func(*tenant) error) (*tenant, error) {
	erasure, err := orders.get(ctx, a.Store, order{Tenant: name}.key())
	if err != nil {
		return nil, err
	}
	return tenants.update(ctx, a.Store, name, func(t *tenant) (*tenant, error) {
		if t == nil {
			t = &tenant{}
		}
		if t.Erasing || (erasure != nil && !erasure.Ended) {
			return nil, events.Errorf(events.CodeNotIdle, "tenant %s is being erased; try again when that has ended", name)
		}
		return t, edit(t)
	})
}

func (a *Admin) createKey(ctx context.Context, name string) (events.Key, error) {
	secret := keyPrefix + name + "_" + rand.Text()
	made := key{ID: strings.ToLower(rand.Text()[:12]), Hash: hashOf(secret), Created: time.Now().UTC().Truncate(time.Second)}
	_, err := a.change(ctx, name, func(t *tenant) error {
		if len(t.Keys) >= mostKeys {
			return events.Errorf(events.CodeLimit, "tenant %s has %d keys, which is the limit; revoke one", name, mostKeys)
		}
		t.Keys = append(t.Keys, made)
		return nil
	})
	shown := made.shown()
	shown.Key = secret
	return shown, err
}

// revokeKey does not quote the id, since a caller may have given the key in its place.
func (a *Admin) revokeKey(ctx context.Context, name, id string) (revoked events.Key, err error) {
	_, err = a.change(ctx, name, func(t *tenant) error {
		at := slices.IndexFunc(t.Keys, func(k key) bool { return k.ID == id })
		if at < 0 {
			return events.Errorf(events.CodeNotFound, "tenant %s has no key of that id", name)
		}
		revoked, t.Keys = t.Keys[at].shown(), slices.Delete(t.Keys, at, at+1)
		return nil
	})
	return revoked, err
}

func (a *Admin) setLimits(ctx context.Context, name string, limits events.Limits) (events.Tenant, error) {
	t, err := a.change(ctx, name, func(t *tenant) error {
		t.Limits = limits
		return limits.Validate()
	})
	if err != nil {
		return events.Tenant{}, err
	}
	return t.shown(name), nil
}

// shut revokes all of a tenant's keys, and lets none be made.
func (a *Admin) shut(ctx context.Context, name string) error {
	_, err := tenants.update(ctx, a.Store, name, func(*tenant) (*tenant, error) { return &tenant{Erasing: true}, nil })
	return err
}
