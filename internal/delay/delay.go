// Package delay lets time pass, for as long as a context lasts.
package delay

import (
	"context"
	"time"
)

// Sleep returns nil after d, or the context's cause if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
