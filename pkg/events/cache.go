package events

import (
	"cmp"
	"time"
)

// Cache describes a provider's prompt cache.
type Cache struct {
	// Read and Write are the prices of a token that is found in the cache, and of one
	// that is put there, as ratios to plain input. Without a cache both are 1.
	Read  float64 `json:"read"`
	Write float64 `json:"write"`
	// Lifetime is how long an unused prefix lasts, such as 5m or 1h.
	Lifetime string `json:"lifetime"`
}

// CacheOptions change a [Cache]. A field that is empty or nil changes nothing.
type CacheOptions struct {
	Read     *float64 `json:"read,omitempty"`
	Write    *float64 `json:"write,omitempty"`
	Lifetime string   `json:"lifetime,omitempty"`
}

func (c Cache) with(o *CacheOptions) Cache {
	if o != nil {
		override(&c.Read, o.Read)
		override(&c.Write, o.Write)
		c.Lifetime = cmp.Or(o.Lifetime, c.Lifetime)
	}
	return c
}

func (o *CacheOptions) validate() error {
	if o == nil {
		return nil
	}
	if r := o.Read; r != nil && !(*r >= 0 && *r <= 1) {
		return Errorf(CodeInvalid, "cache.read %v: want 0 to 1, as a ratio to the price of plain input", *r)
	}
	if w := o.Write; w != nil && !(*w >= 1 && *w <= 10) {
		return Errorf(CodeInvalid, "cache.write %v: want 1 to 10, as a ratio to the price of plain input", *w)
	}
	if lifetime, err := time.ParseDuration(o.Lifetime); o.Lifetime != "" && (err != nil || lifetime <= 0) {
		return Errorf(CodeInvalid, "cache.lifetime %.40q: want a duration, such as 5m or 1h", o.Lifetime)
	}
	return nil
}
