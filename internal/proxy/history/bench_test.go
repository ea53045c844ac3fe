package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/proxy/history"
)

// agentBody returns about 100,000 tokens of a coding agent's work, in 301 messages.
func agentBody(f talk) string {
	const line = "\tif err := load(ctx, \"config.yaml\"); err != nil { return fmt.Errorf(\"load: %w\", err) }\n"
	items := []string{f.user("Fix the failing test.")}
	for i := range 150 {
		id := fmt.Sprint("id", i)
		r := reply{id: id, text: "I will read the next file.", reasons: true, calls: []call{{id, "read", `{"path":"internal/app/load.go"}`}}}
		items = append(items, f.reply(r)...)
		items = append(items, f.results(r.calls, strings.Repeat(line, 24), "", "")...)
	}
	return f.body(true, items...)
}

func BenchmarkReadAndWrite(b *testing.B) {
	stub := &history.Stub{Text: "The file internal/app/load.go, 24 lines. (Archived a1)", Arguments: arguments(`{"path":"load.go"}`)}
	for _, format := range providertest.Formats {
		body := agentBody(talk(format))
		for _, c := range []struct {
			name string
			edit history.Edit
		}{{"whole", history.Edit{}}, {"stubs", history.Edit{Stub: stub}}, {"stubs without reasoning", history.Edit{Stub: stub, NoReasoning: true}}} {
			plan := history.Plan{Edits: make([]history.Edit, 301)}
			for i := range 150 {
				plan.Edits[i] = c.edit
			}
			b.Run(format+"/"+c.name, func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				for b.Loop() {
					read(b, format, body).Write(plan)
				}
			})
		}
	}
}

func BenchmarkLargeImage(b *testing.B) {
	f := talk(anthropic)
	body := f.body(true, f.blocks("user", f.image(pixel[:64]+strings.Repeat("A", 63<<20))))
	b.Run("ReadAndWrite", func(b *testing.B) {
		for b.Loop() {
			read(b, anthropic, body).Write(history.Plan{Summary: "So far."})
		}
	})
	p := read(b, anthropic, body).Pieces[0]
	b.Run("GistOf", func(b *testing.B) {
		for b.Loop() {
			gist(b, anthropic, p)
		}
	})
	b.Run("Stored", func(b *testing.B) {
		for b.Loop() {
			history.Stored(anthropic, p)
		}
	})
}

func gist(t failer, format string, p history.Piece) history.Gist {
	t.Helper()
	g, err := history.GistOf(format, p)
	if err != nil {
		t.Fatalf("%v: %.300s", err, p.Raw)
	}
	return g
}
