package history_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A story is a conversation, and a plan for it.
type story struct {
	talk
	t     *rapid.T
	items []string
	edits []history.Edit
	// marks are the lifetimes that are left, in a valid order.
	marks []string
	ids   int
	// editing is false behind the part that the plan covers.
	editing bool
}

var texts = []string{"Hello.", "a \"quoted\" <b>\n\\ é 😀", " padded ", `{"cache_control":1}`}

func (s *story) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(s.t, "one in") == n }

func (s *story) words() string { return rapid.SampledFrom(texts).Draw(s.t, "text") }

func (s *story) id() string {
	s.ids++
	return fmt.Sprint("id", s.ids)
}

func (s *story) nextMark() (ttl string) {
	if len(s.marks) > 0 && s.oneIn(3) {
		ttl, s.marks = s.marks[0], s.marks[1:]
	}
	return ttl
}

func (s *story) edit(drop bool, calls int) history.Edit {
	if !s.editing {
		return history.Edit{}
	}
	e := history.Edit{Drop: drop, NoReasoning: s.oneIn(3)}
	if s.oneIn(3) {
		e.Stub = &history.Stub{Text: rapid.SampledFrom([]string{"(Archived a1)", ""}).Draw(s.t, "stub")}
	}
	if e.Stub != nil && s.oneIn(2) {
		e.Stub.Arguments = slices.Repeat(arguments(`{"path":"…"}`), calls)
	}
	return e
}

func (s *story) addUser() {
	item := s.user(s.words())
	if s.oneIn(2) {
		item = s.blocks("user", s.text(s.words(), s.nextMark()), s.image(pixel))
	}
	s.items, s.edits = append(s.items, item), append(s.edits, s.edit(s.oneIn(3), 0))
}

// addSystem writes one as Claude Code does: directly before a reply.
func (s *story) addSystem() {
	if s.talk != gemini && s.oneIn(4) {
		item := s.blocks("system", s.text(s.words(), s.nextMark()))
		s.items, s.edits = append(s.items, item), append(s.edits, history.Edit{})
	}
}

func (s *story) newReply(calls int, name func(i int) string) reply {
	r := reply{id: s.id(), reasons: s.oneIn(2), chunked: s.oneIn(2)}
	if calls == 0 || s.oneIn(2) {
		r.text = s.words()
	}
	for i := range calls {
		r.calls = append(r.calls, call{s.id(), name(i), `{"path": "a.go"}`})
	}
	return r
}

func (s *story) recallRound() history.Round {
	r := s.newReply(rapid.IntRange(1, 2).Draw(s.t, "recalls"), func(int) string { return events.ToolRecall })
	return history.Round{Reply: s.raw(r), Results: slices.Repeat([]events.Message{{Text: "Recalled."}}, len(r.calls))}
}

// rounds returns some that a client may have seen as r.
func (s *story) rounds(r reply) []history.Round {
	last := history.Round{}
	for len(r.calls) > 0 && s.oneIn(2) {
		at := rapid.IntRange(0, len(r.calls)).Draw(s.t, "place")
		r.calls = slices.Insert(slices.Clone(r.calls), at, call{s.id(), events.ToolRecall, "{}"})
		last.Results = append(last.Results, events.Message{Text: "Recalled."})
	}
	last.Reply = s.raw(r)
	return []history.Round{s.recallRound(), last}
}

func (s *story) addReply(calls int) {
	s.addSystem()
	r := s.newReply(calls, func(i int) string { return fmt.Sprint("read", i) })
	drop := s.oneIn(3)
	e := s.edit(drop, calls)
	if s.editing && s.oneIn(4) {
		e.Rounds = s.rounds(r)
	}
	s.items, s.edits = append(s.items, s.reply(r)...), append(s.edits, e)
	if calls == 0 {
		return
	}
	for range calls {
		s.edits = append(s.edits, s.edit(drop, 0))
	}
	words := ""
	if s.oneIn(4) {
		words, s.edits = s.words(), append(s.edits, s.edit(s.oneIn(3), 0))
	}
	s.items = append(s.items, s.results(r.calls, s.words(), s.nextMark(), words)...)
}

// addTurns goes on from the user's message, and ends with one.
func (s *story) addTurns(most int) {
	for range rapid.IntRange(0, most).Draw(s.t, "turns") {
		for range rapid.IntRange(0, 2).Draw(s.t, "steps") {
			s.addReply(rapid.IntRange(1, 3).Draw(s.t, "calls"))
		}
		s.addReply(0)
		s.addUser()
	}
}

func newStory(t *rapid.T, format string) (*story, history.Plan) {
	s := &story{talk: talk(format), t: t, marks: []string{"1h", "1h", "5m", "5m"}, editing: true}
	if (format == chat || format == responses) && s.oneIn(2) {
		s.items = []string{s.say("system", "Be brief.")}
	}
	s.addUser()
	s.addTurns(4)
	s.edits[len(s.edits)-1].Drop = false
	s.editing = false
	plan := history.Plan{Edits: s.edits, NoCalls: s.oneIn(4), DropStale: s.oneIn(4)}
	if s.oneIn(2) {
		plan.Summary = "So far: \"this\"."
	}
	return s, plan
}

func forAll(t *testing.T, property func(t *rapid.T, s *story, plan history.Plan)) {
	for _, format := range providertest.Formats {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			s, plan := newStory(t, format)
			property(t, s, plan)
		}))
	}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func read(t failer, format, body string) *history.Request {
	t.Helper()
	r, err := history.Read(format, body)
	if err != nil {
		t.Fatalf("%v\n%s", err, body)
	}
	return r
}

func itemsOf(format, body string) []string {
	return rawjson.Elements(gjson.Get(body, listKeys[format]))
}

// accept holds a body to its provider's rules. Those know of no system message among
// Anthropic's, which must stand between the user's message and a reply.
func accept(t failer, format, body string) {
	t.Helper()
	if !json.Valid([]byte(body)) {
		t.Fatalf("invalid JSON: %s", body)
	}
	if format == anthropic {
		roles := regexp.MustCompile(`^(user|assistant|user(system)+(assistant|$))*$`)
		if !roles.MatchString(strings.NewReplacer(`"`, "", ",", "", "[", "", "]", "").Replace(gjson.Get(body, "messages.#.role").Raw)) {
			t.Fatalf("a system message is misplaced: %s", body)
		}
		body = strings.ReplaceAll(body, `"role":"system"`, `"role":"user"`)
	}
	if err := providertest.Check(format, []byte(body)); err != nil {
		t.Fatalf("%v\n%s", err, body)
	}
}

func countMarks(body string) int {
	return strings.Count(body, `"cache_control":{`) + strings.Count(body, `"prompt_cache_breakpoint":{`)
}

func TestAnyPlanGivesAValidRequest(t *testing.T) {
	forAll(t, func(t *rapid.T, s *story, plan history.Plan) {
		format, body := string(s.talk), s.body(true, s.items...)
		accept(t, format, body)
		r := read(t, format, body)
		if len(r.Pieces) != len(plan.Edits) {
			t.Fatalf("%d pieces, want %d", len(r.Pieces), len(plan.Edits))
		}
		if s.oneIn(3) {
			plan.Pending = []history.Round{s.recallRound()}
		}
		out := r.Write(plan)
		accept(t, format, out)
		if countMarks(out) > countMarks(body) {
			t.Fatalf("more cache marks than before: %s", out)
		}
		if again := r.Write(plan); again != out {
			t.Fatalf("a second Write gives %s, want %s", again, out)
		}
		for _, p := range read(t, format, out).Pieces {
			if _, err := history.GistOf(format, p); err != nil {
				t.Fatalf("%v: %s", err, p.Raw)
			}
		}
	})
}

func TestAnEmptyPlanOnlyAddsTheTool(t *testing.T) {
	forAll(t, func(t *rapid.T, s *story, plan history.Plan) {
		format, empty := string(s.talk), history.Plan{Edits: make([]history.Edit, len(plan.Edits))}
		body := " " + gjson.Get(s.body(false, s.items...), "@pretty").Raw
		if out := read(t, format, body).Write(empty); out != body {
			t.Fatalf("got %s, want %s", out, body)
		}
		body = s.body(true, s.items...)
		out := read(t, format, body).Write(empty)
		end := strings.Index(body, `],"`+listKeys[format])
		if format == gemini {
			end -= len("]}")
		}
		added := strings.TrimSuffix(strings.TrimPrefix(out, body[:end]+","), body[end:])
		if !json.Valid([]byte(added)) || !strings.Contains(added, `"name":"echo_recall"`) {
			t.Fatalf("it adds %s", added)
		}
	})
}

func TestAGrownRequestExtendsTheEarlierOne(t *testing.T) {
	forAll(t, func(t *rapid.T, s *story, plan history.Plan) {
		format := string(s.talk)
		write := func(plan history.Plan) []string {
			return itemsOf(format, read(t, format, s.body(true, s.items...)).Write(plan))
		}
		earlier := plan
		s.addSystem()
		r := s.newReply(0, nil)
		var seen history.Edit
		if s.oneIn(2) {
			seen.Rounds = s.rounds(r)
			earlier.Pending = seen.Rounds[:1]
		}
		before := write(earlier)
		s.items, s.edits = append(s.items, s.reply(r)...), append(s.edits, seen)
		s.addUser()
		s.addTurns(2)
		plan.Edits = s.edits
		after := write(plan)
		if len(after) < len(before) || !slices.Equal(after[:len(before)], before) {
			t.Fatalf("earlier:\n%s\nlater:\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
		}
	})
}

// ingest returns the one message that a record gets for a piece.
func ingest(t failer, format string, p history.Piece) (events.Message, int) {
	t.Helper()
	m, omitted := history.Stored(format, p)
	data, err := events.Marshal(events.Command{Type: events.CommandBatch, Messages: []events.Message{m}})
	if err != nil || len(data) > 600<<10 {
		t.Fatalf("%d bytes: %v", len(data), err)
	}
	command, err := events.ParseCommand(data)
	if err != nil {
		t.Fatalf("%v: %.300s", err, data)
	}
	messages, err := formats.Expand(command.Messages[0])
	if err != nil || len(messages) != 1 {
		t.Fatalf("%d messages, %v: %.300s", len(messages), err, data)
	}
	return messages[0], omitted
}

func TestEachPieceIsStoredAsOneMessage(t *testing.T) {
	forAll(t, func(t *rapid.T, s *story, _ history.Plan) {
		format := string(s.talk)
		for _, p := range read(t, format, s.body(true, s.items...)).Pieces {
			got, omitted := ingest(t, format, p)
			want, err := history.Derive(format, p)
			if err != nil || got.Role != p.Role || got.Text != want.Text || len(got.ToolCalls) != len(want.ToolCalls) {
				t.Fatalf("got %+v, want %+v (%v)", got, want, err)
			}
			if strings.Contains(string(got.Raw), pixel) || omitted > 0 != strings.Contains(p.Raw, pixel) {
				t.Fatalf("%d tokens omitted, and %s stored of %s", omitted, got.Raw, p.Raw)
			}
		}
	})
}
