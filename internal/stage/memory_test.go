package stage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// remembering returns a worker of its own for the rig's record.
func (r *rig) remembering() *stage.Runner {
	return &stage.Runner{Store: r.world, Outlet: r.world, Stream: r.world, Log: r.runner.Log, Memory: &stage.Memory{}}
}

// take has a worker ingest a message, and says whether it could by the quick way.
func take(worker *stage.Runner, id, text string) bool {
	in := stage.Intake{Record: "r", Delivery: commands.Delivery{Defaults: events.DefaultSettings()}}
	in.Command.Message = events.Message{ID: id, Text: text}
	done, taken := worker.IngestMessages(ctx, []stage.Intake{in})
	check(worker.Announce(ctx, done))
	return taken == 1
}

func (r *rig) loads(during func()) (count int) {
	r.world.before = func(request string) {
		if strings.HasPrefix(request, "fields") {
			count++
		}
	}
	during()
	r.world.before = nil
	return count
}

func (r *rig) texts() (all []string) {
	for _, m := range r.messages() {
		all = append(all, m.Text)
	}
	return all
}

func TestAMemorySparesLoads(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.configure(events.Options{Capacity: new(8)})
	ingest, topic, archive := r.remembering(), r.remembering(), r.remembering()
	for n := range 30 {
		loads := []int{
			r.loads(func() { take(ingest, fmt.Sprint("m", n), fmt.Sprint("ferry number ", n)) }),
			r.loads(func() { check(topic.Drain(ctx, "r", r.topic)) }),
			r.loads(func() { check(archive.Drain(ctx, "r", r.archive)) }),
		}
		if n >= 12 && !slices.Equal(loads, []int{0, 1, 1}) {
			t.Errorf("message %d took %v loads", n, loads)
		}
	}
}

func TestRememberedHeadsAreNeverTrusted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(*rig)
		id, text  string
		want      string
	}{
		"another replica adds": {func(r *rig) { r.add("other") }, "m3", "three", "one two other three"},
		"a retry":              {func(*rig) {}, "m1", "one", "one two"},
		"other text for an id": {func(*rig) {}, "m1", "uno", "one two"},
		"a delete":             {func(r *rig) { _ = r.send(events.Command{Type: events.CommandDelete}) }, "m3", "three", "three"},
		"the store goes back":  {func(r *rig) { r.world.goBack(2) }, "m3", "three", "one three"},
	} {
		r := newRig()
		worker := r.remembering()
		take(worker, "m1", "one")
		take(worker, "m2", "two")
		c.meanwhile(r)
		if taken := take(worker, c.id, c.text); taken == (c.text == "uno") || strings.Join(r.texts(), " ") != c.want {
			t.Errorf("%s: taken %v, and the record has %q", name, taken, r.texts())
		}
	}
}

func TestAMemoryForgets(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*rig, *stage.Runner){
		"at an erasure": func(_ *rig, worker *stage.Runner) { worker.Memory.Forget("r") },
		"with age":      func(_ *rig, worker *stage.Runner) { worker.Memory.Age(); worker.Memory.Age() },
		"at an erasure during a commit": func(r *rig, worker *stage.Runner) {
			r.world.before = func(request string) {
				if request == "commit" {
					worker.Memory.Forget("r")
				}
			}
			take(worker, "m2", "two")
		},
	} {
		r := newRig()
		worker := r.remembering()
		take(worker, "m1", "one")
		if forget(r, worker); r.loads(func() { take(worker, "m3", "three") }) == 0 {
			t.Errorf("%s: the heads are still there", name)
		}
	}
}
