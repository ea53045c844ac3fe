package batch

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
)

// held returns a Queue that runs a batch each time that it is let go, and notes it.
func held(most int) (q *Queue[int], letGo chan struct{}, ran *[][]int) {
	letGo, ran = make(chan struct{}), new([][]int)
	return &Queue[int]{Most: most, Run: func(_ context.Context, items []int) {
		<-letGo
		*ran = append(*ran, items)
	}}, letGo, ran
}

func TestWhatWaitsIsRunTogetherAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, letGo, ran := held(3)
		returned := make(chan error, 6)
		for item := range 6 {
			go func() { returned <- q.Do(t.Context(), item) }()
			synctest.Wait()
		}
		for _, want := range []int{1, 4, 6} {
			letGo <- struct{}{}
			if synctest.Wait(); len(returned) != want {
				t.Errorf("%d callers have returned, want %d", len(returned), want)
			}
		}
		close(letGo)
		if err := q.Do(t.Context(), 6); err != nil || fmt.Sprint(*ran) != "[[0] [1 2 3] [4 5] [6]]" {
			t.Errorf("it ran %v: %v", *ran, err)
		}
	})
}

func TestACallerWhoLeavesFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, letGo, ran := held(3)
		go func() { _ = q.Do(t.Context(), 0) }()
		synctest.Wait()
		gone, leave := context.WithCancel(t.Context())
		leave()
		if err := q.Do(gone, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("the caller who left: %v", err)
		}
		stayed := make(chan error)
		go func() { stayed <- q.Do(t.Context(), 2) }()
		synctest.Wait()
		close(letGo)
		if err := <-stayed; err != nil || fmt.Sprint(*ran) != "[[0] [1 2]]" {
			t.Errorf("it ran %v: %v", *ran, err)
		}
	})
}
