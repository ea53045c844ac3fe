package app

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	logs "go.uber.org/zap/zaptest/observer"

	"github.com/echo/echo/internal/embedding"
)

func TestALateTableIsTriedAgainWithOneWarning(t *testing.T) {
	for name, onDisk := range map[string]bool{"a dead hub": false, "a damaged folder": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				core, warnings := logs.New(zap.WarnLevel)
				want, mended, attempts := &embedding.Table{}, time.Now().Add(3*time.Hour), 0
				late := &lateTable{log: zap.New(core), onDisk: func() bool { return onDisk }}
				late.load = func(context.Context) (*embedding.Table, error) {
					attempts++
					if time.Now().Before(mended) {
						return nil, errors.New("not now")
					}
					return want, nil
				}
				defer late.start(t.Context())()

				time.Sleep(time.Hour)
				if attempts != 0 {
					t.Error("it was loaded unasked")
				}
				for time.Now().Before(mended) {
					if late.get(t.Context()) != nil {
						t.Fatal("a table came from nowhere")
					}
					time.Sleep(time.Minute)
				}
				time.Sleep(longestTableWait)
				synctest.Wait()
				if got := late.get(t.Context()); got != want || warnings.Len() != 1 || attempts > 25 {
					t.Errorf("got %p after %d attempts, and the warnings %v", got, attempts, warnings.All())
				}
			})
		})
	}
}
