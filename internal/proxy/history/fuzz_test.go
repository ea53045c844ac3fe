package history_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// anyPlan takes three bits of choices for each piece.
func anyPlan(r *history.Request, choices uint64) history.Plan {
	f := talk(r.Format)
	round := history.Round{Reply: f.raw(reply{id: "r", calls: []call{{"r", events.ToolRecall, "{}"}, {"c", "read", "{}"}}})}
	list := []history.Edit{keep, drop, noReasoning, stub(""), stub("s", `{"a":1}`), stub("s"), {Rounds: []history.Round{round}}, {Stub: stub("s").Stub, NoReasoning: true}}
	plan := history.Plan{Summary: "S", NoCalls: true, DropStale: true, Pending: []history.Round{round}}
	for i := range r.Pieces {
		plan.Edits = append(plan.Edits, list[choices>>(i%21*3)&7])
	}
	return plan
}

func FuzzAnyBodyAndPlanGiveJSON(f *testing.F) {
	for i, format := range providertest.Formats {
		items := lines(strings.Join(forms[format], ""))
		for choices := range uint64(8) {
			f.Add(uint8(i), talk(format).body(true, items...), choices*0o111_111_111_111_111_111_111)
			f.Add(uint8(i), talk(format).body(true, items[choices], items[len(items)-1]), choices*0o13)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, body string, choices uint64) {
		checkAnyBody(t, providertest.Formats[int(which)%len(providertest.Formats)], body, choices)
	})
}

func checkAnyBody(t *testing.T, format, body string, choices ...uint64) {
	r, err := history.Read(format, body)
	if err != nil {
		return
	}
	history.SetupTokens(r.Setup)
	for _, p := range r.Pieces {
		_, _ = history.GistOf(format, p) // it may refuse
		ingest(t, format, p)
	}
	for _, choice := range choices {
		if out := r.Write(anyPlan(r, choice)); !json.Valid([]byte(out)) {
			t.Fatalf("invalid JSON: %s\nfrom %s", out, body)
		}
	}
}

func TestAValueOfAnyTypeAnywhereDoesNoHarm(t *testing.T) {
	for _, format := range providertest.Formats {
		f := talk(format)
		work := reply{id: "1", text: "B", reasons: true, calls: []call{{"c1", "read", "{}"}, {"c2", "read", "{}"}}}
		items := slices.Concat([]string{f.blocks("user", f.text("A", "1h"), f.image(pixel))}, f.reply(work), f.results(work.calls, "R", "5m", "C"))
		body := outline.Of(f.body(true, items...))
		for values := slices.Collect(body.Children); len(values) > 0; values = values[1:] {
			values = slices.AppendSeq(values, values[0].Children)
			for _, other := range []string{`null`, `1`, `""`, `[]`, `{}`, `[1]`, `[[]]`, `[{}]`, `{"":{}}`} {
				checkAnyBody(t, format, body.With(values[0].Replace(other)), 0o44444, 0o77777, 0o33333, 0o01120, 0o10061, 0o00010)
			}
		}
	}
}

// Work that grew with the square of these sizes would take minutes.
func TestLongRequestsAreLinear(t *testing.T) {
	const n = 20_000
	for _, format := range providertest.Formats {
		f := talk(format)
		for _, items := range [][]string{
			slices.Repeat([]string{f.blocks("user", f.text("A", "5m"))}, n),
			slices.Repeat([]string{f.say("assistant", "A")}, n),
			slices.Repeat([]string{f.user("A"), f.say("system", "B")}, n/2),
			f.results(slices.Repeat([]call{{"c", "read", "{}"}}, n), "R", "", ""),
		} {
			r := read(t, format, f.body(true, items...))
			if out := r.Write(anyPlan(r, 0o1015_1015_1015_1015_1015)); !json.Valid([]byte(out)) {
				t.Errorf("%s: invalid JSON", format)
			}
		}
	}
}
