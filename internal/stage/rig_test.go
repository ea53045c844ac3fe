package stage_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// firstWord is a judge for which a message is about its first word. One that
// starts with "hi" has no subject, and one that starts with "maybe" is unclear.
type firstWord struct{}

func subjectOf(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return word
}

func (firstWord) HasTopic(text string) bool { return subjectOf(text) != "hi" }

func (firstWord) Label(lines []core.Line, _ bool) string { return subjectOf(lines[0].Text) }

func (firstWord) Weigh(q topic.Case) topic.Opinion {
	subject := subjectOf(q.Message.Text)
	about := func(s topic.Topic) bool { return subjectOf(s.Lines[0].Text) == subject }
	o := topic.Opinion{Stray: !about(q.Topic) && !about(q.Anchor), Returns: about(q.Anchor), Unsure: subject == "maybe"}
	if !about(q.Topic) {
		o.Streak = 1
		for i := len(q.Recent) - 1; i >= 0 && subjectOf(q.Recent[i].Text) == subject; i-- {
			o.Streak++
		}
	}
	return o
}

// rig is a pipeline for the record "r" whose every move the test makes.
type rig struct {
	world   *world
	runner  *stage.Runner
	reader  *reads.Reader
	topic   stage.Topic
	archive stage.Archive

	mu sync.Mutex
	// events are all that were ever published.
	events []events.Event
}

var (
	ctx        = context.Background()
	noOrigin   core.Origin
	summariser = extract.New()
	opening    = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
)

func newRig() *rig {
	store, log := newWorld(), zap.NewNop()
	r := &rig{
		world:   store,
		reader:  &reads.Reader{Store: store, Finder: search.New(nil, 1<<20)},
		topic:   stage.Topic{Judge: firstWord{}, Log: log},
		archive: stage.Archive{Summariser: summariser, Log: log},
	}
	r.runner = &stage.Runner{Store: store, Outlet: store, Stream: store, Log: log}
	store.Heard = func(e events.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	return r
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (*world) Wake(context.Context, string, core.Part) {}

// deliver ingests a command's JSON, and returns its rejection.
func (r *rig) deliver(data []byte, origin core.Origin) *events.Error {
	in := stage.Intake{Record: "r", Delivery: commands.Delivery{Origin: origin, Defaults: events.DefaultSettings()}}
	in.Parse(data)
	done, refusal, err := r.runner.Ingest(ctx, in)
	check(errors.Join(err, r.runner.Announce(ctx, done)))
	return refusal
}

func (r *rig) send(c events.Command) *events.Error {
	return r.deliver(must(events.Marshal(c)), core.Origin{})
}

func (r *rig) configure(o events.Options) {
	if err := r.send(events.Command{Type: events.CommandConfigure, Options: &o}); err != nil {
		panic(err)
	}
}

func (r *rig) add(texts ...string) {
	for _, text := range texts {
		if err := r.send(events.Command{Message: events.Message{Text: text}}); err != nil {
			panic(err)
		}
	}
}

func (r *rig) settle() {
	check(r.runner.Drain(ctx, "r", r.topic))
	check(r.runner.Drain(ctx, "r", r.archive))
}

func (r *rig) messages() (all []events.Stored) {
	for q := (events.Query{}); ; {
		page := must(r.reader.Messages(ctx, "r", q))
		if all, q.After = append(all, page.Messages...), page.Next; page.Next == 0 {
			return all
		}
	}
}

func (r *rig) context() (events.Context, error) { return r.reader.Context(ctx, "r", events.Query{}) }

func (r *rig) eventsOf(types ...string) []events.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e events.Event) bool { return !slices.Contains(types, e.Type) })
}

func (r *rig) compactions() (all []events.Compacted) {
	for _, e := range r.eventsOf(events.ContextCompacted) {
		all = append(all, must(events.DataOf[events.Compacted](e)))
	}
	return all
}

func code(err error) string {
	if e, ok := errors.AsType[*events.Error](err); ok && e != nil {
		return e.Code
	}
	return ""
}

// long returns a text about a subject, of some 150 tokens.
func long(subject string) string {
	return subject + strings.Repeat(" The harbour ferry leaves every hour and takes bicycles on board.", 12)
}
