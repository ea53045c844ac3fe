package formats_test

import (
	"os"
	"strings"
	"testing"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

// A real window moves over each conversation, and is read after every message.
func TestARecordsContextsAreAccepted(t *testing.T) {
	t.Parallel()
	for _, source := range providertest.Formats {
		for _, capacity := range []int{2, 5, 0} {
			rec := must(record.New(record.Config{Table: record.NoTable, Options: events.Options{Topic: "none", Capacity: &capacity, MaxTokens: new(0)}}))
			for raw := range strings.Lines(string(must(os.ReadFile("testdata/" + source + ".jsonl")))) {
				must(rec.Do(t.Context(), events.Command{Message: own(source, raw)}))
				for _, format := range providertest.Formats {
					body := must(rec.ContextAs(t.Context(), events.Query{Format: format, Alternate: capacity == 5}))
					if err := providertest.Check(format, body); err != nil {
						t.Fatalf("%s as %s, capacity %d: %v\n%s", source, format, capacity, err, body)
					}
				}
			}
		}
	}
}
