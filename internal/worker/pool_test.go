package worker

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/echo/echo/internal/bus"
)

func TestPoolBoundsItsWorkAndMergesWakeUps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var started []string
		finish := make(chan struct{})
		p := newPool(2, func(record string, _ bus.Cause) {
			mu.Lock()
			started = append(started, record)
			mu.Unlock()
			<-finish
		})
		expect := func(want ...string) {
			t.Helper()
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			if got := slices.Sorted(slices.Values(started)); !slices.Equal(got, want) {
				t.Errorf("started %v, want %v", got, want)
			}
		}
		for _, record := range []string{"a", "a", "a", "b", "c", "c"} {
			p.add(record, bus.Cause{})
		}
		expect("a", "b")
		close(finish)
		expect("a", "a", "b", "c")
		p.close()
		p.add("d", bus.Cause{})
		expect("a", "a", "b", "c")
	})
}
