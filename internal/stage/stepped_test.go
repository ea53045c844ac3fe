package stage_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// A cache notes the requests of one format, as a provider's does.
type cache struct {
	query events.Query
	last  []string
}

// extends reads the context, and says whether it begins with the last one, byte for byte.
func (c *cache) extends(r *rig) (bool, error) {
	body, err := r.reader.Read(ctx, "r", events.ReadContext, c.query)
	var parts []string
	for key, field := range gjson.ParseBytes(body).ForEach {
		if key.Str != "tokens" && !field.IsArray() {
			parts = slices.Insert(parts, 0, field.Raw)
		} else if field.IsArray() {
			for _, message := range field.Array() {
				parts = append(parts, message.Raw)
			}
		}
	}
	extends := len(parts) >= len(c.last) && slices.Equal(parts[:len(c.last)], c.last)
	c.last = parts
	return extends, err
}

func isWholeUserMessage(m events.Stored) bool {
	return m.Role == events.RoleUser && m.Status == events.StatusIncluded && m.Stub == "" && m.Tokens < 100
}

func TestBetweenCompactionsEachContextExtendsTheLast(t *testing.T) {
	t.Parallel()
	extended, compacted := 0, 0
	checkOnFalseClock(t, func(t *rapid.T) {
		r, options := newRig(), drawOptions(t)
		options.Compaction = events.CompactionStepped
		options.MaxTokens = new(rapid.SampledFrom([]int{0, 6000, 12000, 30000}).Draw(t, "budget"))
		options.Capacity = new(rapid.SampledFrom([]int{0, 0, 8, 30}).Draw(t, "slots"))
		r.configure(*options)
		var caches []*cache
		for _, format := range append(slices.Clone(providertest.Formats), events.FormatEcho) {
			caches = append(caches, &cache{query: events.Query{Format: format}})
		}
		caches = append(caches, &cache{query: events.Query{Format: events.FormatOpenAI, Alternate: true}})

		seen := 0
		ask := func() {
			if rapid.IntRange(0, 3).Draw(t, "settles") > 0 {
				r.settle()
			}
			var broken []events.Query
			for _, c := range caches {
				if !must(c.extends(r)) {
					broken = append(broken, c.query)
				}
			}
			// A read that came before its compaction leaves the break to the next.
			before := len(r.compactions())
			r.settle()
			if len(r.compactions()) > seen {
				compacted++
			} else if extended++; len(broken) > 0 {
				t.Fatalf("no compaction, and yet the prefix has changed in %+v", broken)
			}
			seen = before
		}
		some := func() string { return words(rapid.SampledFrom([]int{1, 1, 60, 400}).Draw(t, "words")) }
		for turn := range rapid.IntRange(1, 8).Draw(t, "turns") {
			switch earlier := r.messages(); rapid.IntRange(0, 5).Draw(t, "aside") {
			case 4:
				r.addMessage(events.Message{Role: events.RoleSystem, Text: "It is late."})
			case 5: // a pin changes nothing that is whole in the context
				r.settle()
				if at := slices.IndexFunc(earlier, isWholeUserMessage); at >= 0 && len(r.compactions()) == seen {
					_ = r.send(events.Command{Type: events.CommandPin, Target: earlier[at].ID}) // it exists
					r.settle()
				}
			}
			r.add(rapid.SampledFrom([]string{"sky ", "sky ", "pizza "}).Draw(t, "subject") + some())
			ask()
			for step := range rapid.SampledFrom([]int{0, 0, 1, 3}).Draw(t, "steps") {
				from, id := rapid.SampledFrom(providertest.Formats).Draw(t, "from"), fmt.Sprint("call", turn, "x", step)
				r.addRaw(from, rawShapes[from][0], some(), some(), id, some())
				r.addRaw(from, rawShapes[from][1], id, some())
				ask()
			}
			r.addMessage(events.Message{Role: events.RoleAssistant, Text: "sky " + some()})
		}
	})
	if extended == 0 || compacted == 0 {
		t.Errorf("%d requests came without a compaction, and %d with one", extended, compacted)
	}
}

// chat adds turns about deliveries until the record has so many tokens, and calls ask before each reply.
func (r *rig) chat(tokens int, ask func()) {
	towns := strings.Fields("Porto Braga Faro Lisbon Evora Coimbra Aveiro")
	for turn := 0; must(r.reader.Record(ctx, "r")).Tokens.History < tokens; turn++ {
		town := towns[turn%len(towns)]
		r.add(fmt.Sprintf("delivery of order %d to %s: can it come on %d March before %d:30?", 48100+turn, town, 1+turn%28, 8+turn%9))
		r.settle()
		ask()
		r.addMessage(events.Message{Role: events.RoleAssistant, Text: fmt.Sprintf(
			"delivery to %s is possible on that day. Order %d now has the slot S-%d, and the fee is $%d.50. The driver will ring an hour ahead.",
			town, 48100+turn, 7000+3*turn, 4+turn%7)})
	}
	r.settle()
}

func TestALongChatKeepsItsPrefixAndWhatTheUserSaidToLast(t *testing.T) {
	t.Parallel()
	lasting := []string{"My daughter has a peanut allergy.", "Do not change the public API."}
	for _, budget := range []int{2000, 8000} {
		r := newRig()
		r.configure(events.Options{Preset: events.PresetThrifty, MaxTokens: &budget, Topic: "SIMT"})
		r.add("delivery dates are what I need help with.", lasting[0], "pizza is nice, is it not?", lasting[1])
		c, requests, extended := &cache{query: events.Query{Format: events.FormatAnthropic}}, 0, 0
		r.chat(5*budget, func() {
			if requests++; must(c.extends(r)) {
				extended++
			}
		})
		if extended*10 < requests*9 || len(r.compactions()) < 4 {
			t.Errorf("in %d tokens, %d of %d contexts extend the last, with %d compactions", budget, extended, requests, len(r.compactions()))
		}
		last := strings.Join(c.last, "\n")
		for i, text := range lasting {
			if status := r.messages()[1+2*i].Status; !strings.Contains(last, text) || status != events.StatusExcluded {
				t.Errorf("in %d tokens, %q is %s, and the last context is %.1500s", budget, text, status, last)
			}
		}
		if strings.Contains(last, "pizza") {
			t.Errorf("in %d tokens, small talk has lasted", budget)
		}
		for _, done := range r.compactions() {
			if done.TokensAfter >= done.TokensBefore || done.TokensAfter > budget*3/4 {
				t.Errorf("in %d tokens: %+v", budget, done)
			}
		}
	}
}

func TestALargeSystemPromptLeavesTheRestToTheTalk(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.configure(events.Options{Preset: events.PresetThrifty, MaxTokens: new(4000), Topic: "none", System: new(words(3000))})
	c, requests, extended := &cache{query: events.Query{Format: events.FormatOpenAI}}, 0, 0
	r.chat(8000, func() {
		if requests++; must(c.extends(r)) {
			extended++
		}
	})
	if extended*4 < requests*3 {
		t.Errorf("%d of %d contexts extend the last", extended, requests)
	}
}

func TestAHundredStepsOfBoundThinkingWithCompactions(t *testing.T) {
	t.Parallel()
	for _, stepsInATurn := range []int{100, 10} {
		b, kept := newBinder(t, events.Options{Preset: events.PresetThrifty, MaxTokens: new(12000)}), 0
		for step := range 100 {
			if step%stepsInATurn == 0 {
				b.add("sky: find out why the tests fail.")
			}
			b.settle()
			id := fmt.Sprint("step", step)
			b.reply(30, "Looking.", id)
			b.addResult(id, fmt.Sprintf("Run %d:\n%s", step, words(100+step%7*150)))
			if step > 0 && slices.Contains(b.sent, b.written[len(b.written)-2]) {
				kept++
			}
			if (step+1)%stepsInATurn == 0 {
				b.settle()
				b.reply(30, "Done.")
			}
		}
		// Only a compaction costs a request the thinking of the step before it.
		if compactions := len(b.compactions()); compactions < 3 || kept < 99-compactions {
			t.Errorf("turns of %d steps: %d compactions, and %d requests had the latest thinking", stepsInATurn, compactions, kept)
		}
	}
}

// A scribe is a model that sums up in a line of its own, with the own words of what it reads.
type scribe struct {
	parrot
	read *[]string
}

func (s scribe) Describe(context.Context, string, int) (string, events.Usage, error) {
	*s.read = append(*s.read, "a stub")
	return "Something", events.Usage{Calls: 1}, nil
}

func (s scribe) Summarise(_ context.Context, summary string, lines []core.Line, _ int) (string, events.Usage, error) {
	*s.read = append(*s.read, summary+wordsOf(lines))
	return fmt.Sprintf("Part %d spoke of %s.", len(*s.read), wordsOf(lines)), events.Usage{Calls: 1}, nil
}

type claimCounter struct {
	store.Store
	claims *int
}

func (c claimCounter) Claim(ctx context.Context, record string, claim store.Claim, lease time.Duration) (bool, error) {
	*c.claims++
	return c.Store.Claim(ctx, record, claim, lease)
}

func TestACompactionAsksTheSynapseOnceAndARemovalRedoesOneSegment(t *testing.T) {
	t.Parallel()
	r, read, claims := newRig(), []string{}, 0
	r.archive.Advisor, r.runner.Store = scribe{read: &read}, claimCounter{r.world, &claims}
	r.configure(events.Options{Preset: events.PresetThrifty, MaxTokens: new(3000), Topic: "none"})
	for i := range 8 {
		r.addMessage(events.Message{ID: fmt.Sprint(i), Text: "Look at " + wordOf(fmt.Sprint(i)) + " please."})
		r.addCall(fmt.Sprint(i), "read", map[string]int{"page": i})
		r.addResult(fmt.Sprint(i), long(fmt.Sprint("Page ", i)))
		r.chat(1500*(i+1), func() {})
	}
	if compactions := len(r.compactions()); len(read) < 3 || len(read) > compactions || claims != len(read) || slices.Contains(read, "a stub") {
		t.Fatalf("%d compactions took %d claims and the calls %q", compactions, claims, read)
	}

	summary := func() []string { return core.SummaryLines(must(r.reader.Record(ctx, "r")).Summary) }
	before, asked := summary(), len(read)
	others := slices.DeleteFunc(slices.Clone(before), func(line string) bool { return strings.Contains(line, wordOf("0")) })
	if err := r.send(events.Command{Type: events.CommandRemove, Target: "0"}); err != nil {
		t.Fatal(err)
	}
	r.settle()
	after := strings.Join(summary(), "\n")
	lost := func(line string) bool { return !strings.Contains(after, line) }
	if len(others) < 2 || len(others) == len(before) || len(read) != asked+1 || strings.Contains(after, wordOf("0")) || slices.ContainsFunc(others, lost) {
		t.Errorf("with %d more calls, %q became %q", len(read)-asked, before, after)
	}
}
