package app

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowStartIsReadyForTheProxyAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var o observer
		want := func(purpose string, ready bool) {
			t.Helper()
			if problem := o.readiness(t.Context(), purpose); (problem == nil) != ready {
				t.Errorf("for %q: %v", purpose, problem)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		o.serveEarly(ctx)
		want("proxy", false)
		<-time.After(slowStart)
		want("proxy", true)
		want("reads", false)
		want("", false)
		stop()
		synctest.Wait()
		want("proxy", false)
	})
}
