package stage_test

import (
	"errors"
	"math/rand/v2"
	"time"

	"pgregory.net/rapid"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// maxDepth is how many steps may be held up inside one another.
const maxDepth = 3

// A schedule plays commands as a troubled pipeline would. The stages and the sweep run
// now and then, also between two requests of another step. Commands come again, under
// their id or as redeliveries, and their events may be left for others to publish.
type schedule struct {
	*rig
	t        *rapid.T
	commands []events.Command
	// random decides inside a step, where a draw's panic would be taken for the rule's.
	random *rand.Rand
	// ingester takes the plain messages.
	ingester *stage.Runner
	// once says that no command is sent twice.
	once bool

	origin    core.Origin
	ingesting bool
	depth     int
}

func (r *rig) schedule(t *rapid.T, commands []events.Command) *schedule {
	s := &schedule{rig: r, ingester: r.runner, t: t, commands: commands, origin: core.Origin{Stream: "s", Time: time.Unix(0, 0)}}
	s.random = rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "schedule"), 0))
	oneIn := rapid.SampledFrom([]int{1000, 20, 8}).Draw(t, "one interruption in")
	r.runner.Swept = rapid.Bool().Draw(t, "swept")
	if s.random.IntN(2) == 0 { // it hears of no erasure, so its heads are often stale
		s.ingester = r.remembering()
		s.ingester.Swept = r.runner.Swept
	}
	r.world.before = func(string) {
		if s.depth < maxDepth && s.random.IntN(oneIn) == 0 {
			s.depth++
			defer func() { s.depth-- }()
			s.act(s.random.IntN(4))
		}
	}
	return s
}

// play calls after whenever no step is under way.
func (s *schedule) play(after func()) {
	quietly := func() {
		s.depth = maxDepth
		after()
		s.depth = 0
	}
	for len(s.commands) > 0 {
		s.ingest()
		s.act(s.random.IntN(8))
		quietly()
	}
	s.depth, s.runner.Swept = maxDepth, false
	check(s.runner.Flush(ctx, "r"))
	s.settle()
	after()
}

func (s *schedule) act(who int) {
	switch who {
	case 0:
		s.ingest()
	case 1:
		check(s.runner.Drain(ctx, "r", s.topic))
	case 2:
		check(s.runner.Drain(ctx, "r", s.archive))
	case 3:
		check(s.runner.Flush(ctx, "r"))
	case 4:
		s.settle()
	}
}

func (s *schedule) intake(c events.Command) stage.Intake {
	s.origin.Seq++
	in := stage.Intake{Record: "r", Delivery: commands.Delivery{Origin: s.origin, Defaults: events.DefaultSettings()}}
	in.Parse(must(events.Marshal(c)))
	return in
}

// ingest takes the next commands, unless it is at that already.
func (s *schedule) ingest() {
	if s.ingesting || len(s.commands) == 0 {
		return
	}
	s.ingesting = true
	var waiting []stage.Intake
	for _, c := range s.commands[:min(len(s.commands), max(1, s.random.IntN(8)-3))] {
		waiting = append(waiting, s.intake(c))
	}
	done, taken := s.ingester.IngestMessages(ctx, waiting)
	if taken == 0 {
		done, taken = s.ingestOne(waiting[0]), 1
	}
	s.commands, s.ingesting = s.commands[taken:], false
	if dies := s.random.IntN(8) == 0; !dies {
		check(s.runner.Announce(ctx, done))
	}
}

func (s *schedule) ingestOne(in stage.Intake) stage.Committed {
	done, refusal, err := s.runner.Ingest(ctx, in)
	check(err)
	if s.once {
		return done
	}
	switch s.random.IntN(8) {
	case 6:
		if again, _, err := s.runner.Ingest(ctx, in); err != nil || again.Record() != "" {
			s.t.Errorf("a redelivery was committed: %v", err)
		}
	case 7:
		again, second, err := s.runner.Ingest(ctx, s.intake(in.Command))
		if check(errors.Join(err, s.runner.Announce(ctx, again))); (second == nil) != (refusal == nil) {
			s.t.Errorf("%s was taken once and rejected once", in.Command.ID)
		}
	}
	return done
}
