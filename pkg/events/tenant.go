package events

import (
	"strings"
	"time"
)

// MaxTenantBytes is the length of a tenant's name.
const MaxTenantBytes = 64

// CheckTenant returns an [*Error] unless name can be a tenant's.
func CheckTenant(name string) error {
	if name == "" || len(name) > MaxTenantBytes || strings.ContainsFunc(name, alienToID) {
		return Errorf(CodeInvalid, "tenant %.140q: want 1 to %d of A-Z, a-z, 0-9, _ and -", name, MaxTenantBytes)
	}
	return nil
}

// JoinRecord returns the id by which the operator and NATS know a tenant's record, such as
// acme:demo. The operator's own records have the tenant "".
func JoinRecord(tenant, name string) string {
	if tenant == "" {
		return name
	}
	return tenant + ":" + name
}

// SplitRecord undoes [JoinRecord].
func SplitRecord(record string) (tenant, name string) {
	if tenant, name, found := strings.Cut(record, ":"); found && tenant != "" {
		return tenant, name
	}
	return "", record
}

// CheckRecord returns an [*Error] unless record is an id, alone or behind a tenant's name.
func CheckRecord(record string) error {
	tenant, name := SplitRecord(record)
	if tenant != "" && CheckTenant(tenant) == nil && CheckID("record", name) == nil {
		return nil
	}
	return CheckID("record", record)
}

// Verbs of an operator's request, the last token of echo.admin.<verb>. Each comment names the
// fields of [Admin] that it takes, and then its answer.
const (
	AdminTenants     = "tenants"      // none; Tenants
	AdminTenant      = "tenant"       // Tenant; Tenant
	AdminSetLimits   = "set_limits"   // Tenant, Limits; Tenant
	AdminCreateKey   = "create_key"   // Tenant; Key
	AdminRevokeKey   = "revoke_key"   // Tenant, Key; Key
	AdminEraseTenant = "erase_tenant" // Tenant, Wait; Erasure
	AdminEraseUser   = "erase_user"   // User, Tenant, Wait; Erasure
)

// Admin is the body of an operator's request on NATS.
type Admin struct {
	Tenant string `json:"tenant,omitempty"`
	User   string `json:"user,omitempty"`
	// Key is a key's id.
	Key    string `json:"key,omitempty"`
	Limits Limits `json:"limits,omitzero"`
	// Wait is the seconds for which the answer waits for an erasure to end: 10 if 0, and at most 25.
	Wait float64 `json:"wait,omitempty"`
}

// Tenants lists all tenants, in the order of their names and without their usage.
type Tenants struct {
	Tenants []Tenant `json:"tenants"`
}

// Tenant describes a customer whose keys reach its own records, and nothing else.
type Tenant struct {
	Tenant string `json:"tenant"`
	Keys   []Key  `json:"keys"`
	Limits Limits `json:"limits"`
	// Erasing says that it has been deleted, and that its records are not all gone yet.
	Erasing bool         `json:"erasing,omitempty"`
	Usage   *TenantUsage `json:"usage,omitempty"`
}

// A Key is one of a tenant's.
type Key struct {
	ID string `json:"id"`
	// Key is the secret. It is given once, when the key is made.
	Key       string    `json:"key,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// Limits bound what a tenant may ask of each replica of the gateway. 0 stands for the gateway's default.
type Limits struct {
	RequestsPerSecond float64 `json:"requests_per_second,omitempty"`
	// Streams are the event streams and the proxied requests that may be open at once.
	Streams int `json:"streams,omitempty"`
}

// Validate returns an [*Error] that names a limit out of range.
func (l Limits) Validate() error {
	const most = 1_000_000
	if !(l.RequestsPerSecond >= 0 && l.RequestsPerSecond <= most) || l.Streams < 0 || l.Streams > most {
		return Errorf(CodeInvalid, "requests_per_second and streams: want 0, for the default, to %d", most)
	}
	return nil
}

// TenantUsage is what a tenant has used. Deleting a record takes nothing off.
type TenantUsage struct {
	// Requests counts those to the gateway, and Limited those that got 429 instead.
	Requests int `json:"requests"`
	Limited  int `json:"limited"`
	Messages int `json:"messages"`
	// Models is what Echo's own models have spent: the Synapse and the agents.
	Models Usage      `json:"models"`
	Proxy  ProxyUsage `json:"proxy"`
}

// Erasure says how far the erasure of a user or a tenant is.
type Erasure struct {
	// Erased is false while it goes on, which it does by itself.
	Erased bool `json:"erased"`
	// Records counts those that it has found so far. A call after its end begins another, which counts anew.
	Records int `json:"records"`
}
