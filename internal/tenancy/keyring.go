package tenancy

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

const (
	// RefreshEvery is how often a gateway is to refresh its Keyring.
	RefreshEvery = time.Second
	// trustFor is how long a keyring holds without that, and so the longest that a revoked key opens anything.
	trustFor       = 4 * time.Second
	refreshTimeout = 2 * time.Second
)

// A Keyring is a copy of all tenants, so that a request costs no call to the store. It is safe
// for concurrent use.
type Keyring struct {
	store store.Store
	now   atomic.Pointer[ring]
	// refreshing is held by the one who reads the store.
	refreshing chan struct{}
}

type ring struct {
	tenants map[string]*tenant
	version string
	// asOf is when the store was asked, so the ring has all that was changed before.
	asOf time.Time
}

// An Access is a key, without its secret. The zero value is the operator's.
type Access struct {
	Tenant, Key string
}

// A Standing is what a keyring knows of an Access.
type Standing struct {
	// Valid says that it had not been revoked, and Sure that this is recent enough to act on.
	Valid, Sure bool
	Limits      events.Limits
}

// NewKeyring returns one that knows no key until it is refreshed.
func NewKeyring(db store.Store) *Keyring {
	k := &Keyring{store: db, refreshing: make(chan struct{}, 1)}
	k.now.Store(&ring{})
	return k
}

// Refresh returns once the keyring has all that was changed before the call. Those who call at
// once share a read, which is of one short field unless something has changed.
func (k *Keyring) Refresh(ctx context.Context) error {
	called := time.Now()
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	select {
	case k.refreshing <- struct{}{}:
		defer func() { <-k.refreshing }()
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	next := *k.now.Load()
	if next.asOf.After(called) {
		return nil
	}
	next.asOf = time.Now()
	changed, version, err := tenants.all(ctx, k.store, next.version)
	if err != nil {
		return err
	}
	if changed != nil {
		next.tenants, next.version = changed, version
	}
	k.now.Store(&next)
	return nil
}

// Find returns whose a key is. It asks the store for one that it does not know, so a new key works at once.
func (k *Keyring) Find(ctx context.Context, secret string) (_ Access, found bool, _ error) {
	name, hash := tenantOfKey(secret), hashOf(secret)
	hasHash := func(k key) bool { return k.Hash == hash } // the time that this takes tells nothing of a key
	id := k.now.Load().keyID(name, hasHash)
	if id == "" {
		if err := k.Refresh(ctx); err != nil {
			return Access{}, false, err
		}
		id = k.now.Load().keyID(name, hasHash)
	}
	return Access{Tenant: name, Key: id}, id != "", nil
}

func (r *ring) keyID(name string, wanted func(key) bool) string {
	if t := r.tenants[name]; t != nil {
		if at := slices.IndexFunc(t.Keys, wanted); at >= 0 {
			return t.Keys[at].ID
		}
	}
	return ""
}

// Standing asks no store.
func (k *Keyring) Standing(a Access) Standing {
	r := k.now.Load()
	s := Standing{Sure: time.Since(r.asOf) < trustFor}
	if r.keyID(a.Tenant, func(k key) bool { return k.ID == a.Key }) != "" {
		s.Valid, s.Limits = true, r.tenants[a.Tenant].Limits
	}
	return s
}

// Has says that a tenant exists, and is not being erased.
func (k *Keyring) Has(name string) bool {
	t := k.now.Load().tenants[name]
	return t != nil && !t.Erasing
}
