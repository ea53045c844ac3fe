package search_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

func TestEvictedIsFoundUntilRemoved(t *testing.T) {
	t.Parallel()
	rec, err := record.New(record.Config{Table: record.NoTable, Options: record.Options{Capacity: new(1)}})
	if err != nil {
		t.Fatal(err)
	}
	for i, text := range []string{"我对青霉素过敏", "Is Tuesday free?", "Book Tuesday morning."} {
		if _, err := rec.Add(t.Context(), record.Message{ID: fmt.Sprint("m", i+1), Text: text}); err != nil {
			t.Fatal(err)
		}
	}
	if found, err := rec.Search(t.Context(), "青霉素", 1); err != nil || len(found) != 1 || found[0].ID != "m1" {
		t.Fatalf("found %+v, %v; want m1", found, err)
	}
	if _, err := rec.Do(t.Context(), events.Command{Type: events.CommandRemove, Target: "m1"}); err != nil {
		t.Fatal(err)
	}
	if found, err := rec.Search(t.Context(), "青霉素", 10); err != nil || len(found) != 0 {
		t.Fatalf("after its removal: found %+v, %v", found, err)
	}
}

// BenchmarkRecord compares a warm search with a plain read of the context, on
// the public conversations repeated to 10,000 messages.
func BenchmarkRecord(b *testing.B) {
	messages := readLines[events.Message](b, "recall-messages.jsonl")
	questions := readLines[struct{ Query string }](b, "recall-questions.jsonl")
	rec, err := record.New(record.Config{Table: embeddingtest.Dir(b), Options: record.Options{Topic: "none"}})
	if err != nil {
		b.Fatal(err)
	}
	for i := range messages {
		messages[i].ID = ""
	}
	for batch := range slices.Chunk(slices.Repeat(messages, 10000/len(messages)+1)[:10000], events.MaxBatch) {
		if _, err := rec.Do(b.Context(), events.Command{Type: events.CommandBatch, Messages: batch}); err != nil {
			b.Fatal(err)
		}
	}
	search := func(b *testing.B, i int) {
		if _, err := rec.Search(b.Context(), questions[i%len(questions)].Query, 10); err != nil {
			b.Fatal(err)
		}
	}
	search(b, 0)
	b.Run("search", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			search(b, i)
		}
	})
	b.Run("context", func(b *testing.B) {
		for b.Loop() {
			if _, err := rec.Context(b.Context(), events.Query{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func readLines[T any](b *testing.B, name string) (rows []T) {
	data, err := os.ReadFile(testenv.Data(b, name))
	if err != nil {
		b.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var row T
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			b.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}
