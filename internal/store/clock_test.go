package store_test

import (
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/redis"
)

func TestRedisMayHaveAnotherClock(t *testing.T) {
	t.Parallel()
	for _, off := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		server, start := miniredis.RunT(t), time.Now().Add(off)
		server.SetTime(start)
		db := must(redis.New("redis://"+server.Addr(), "echo"))
		defer db.Close()
		p := probe{t, db}

		p.change(wake)
		p.is("the backlog", must(p.Backlog(p.Context(), topic, time.Second)), 1)
		p.rest(p.field(store.WakesKey(topic)), time.Now().Add(5*time.Minute))
		p.is("a timer", []any{p.due(topic), must(p.Backlog(p.Context(), topic, time.Second))}, []any{false, 0})
		server.SetTime(start.Add(5*time.Minute + time.Second))
		p.is("a timer that has run out", p.due(topic), true)
	}
}
