package record_test

import (
	"context"
	"fmt"
	"log"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

func Example() {
	ctx := context.Background()
	// Without Table, New downloads the embedding table once, and judges better.
	rec, err := record.New(record.Config{Options: record.Options{Topic: "SATE2"}, Table: record.NoTable})
	if err != nil {
		log.Fatal(err)
	}
	for _, text := range []string{"The sky is blue.", "The sun is yellow.", "My name is John Doe.", "The sky is clear and the sun is out."} {
		if _, err := rec.Add(ctx, record.Message{Text: text}); err != nil {
			log.Fatal(err)
		}
	}
	messages, err := rec.Messages(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range messages {
		fmt.Println(m.Status, m.Text)
	}
	// Output:
	// included The sky is blue.
	// included The sun is yellow.
	// excluded My name is John Doe.
	// included The sky is clear and the sun is out.
}

func ExampleRecord_ContextAs() {
	ctx := context.Background()
	rec, err := record.New(record.Config{Table: record.NoTable})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := rec.Add(ctx, record.Message{Text: "Why is the sky blue?"}); err != nil {
		log.Fatal(err)
	}
	fields, err := rec.ContextAs(ctx, events.Query{Format: events.FormatOpenAI})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(fields))
	// Output: {"tokens":10,"messages":[{"role":"user","content":"Why is the sky blue?"}]}
}
