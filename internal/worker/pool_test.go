package worker

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestPoolBoundsItsWorkAndMergesWakeUps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var started []string
		finish := make(chan struct{})
		p := newPool(2, func(j job) {
			mu.Lock()
			started = append(started, j.record)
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
			p.add(job{record: record})
		}
		expect("a", "b")
		close(finish)
		expect("a", "a", "b", "c")
		p.close()
		p.add(job{record: "d"})
		expect("a", "a", "b", "c")
	})
}
