package anthropic_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/echo/echo/pkg/synapse/anthropic"
)

func Example() {
	// This server stands in for Anthropic. Leave BaseURL out to use the real one.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"content":[{"type":"text","text":"Lisbon"}],"stop_reason":"end_turn"}`)
	}))
	defer server.Close()

	ctx := context.Background()
	client, err := anthropic.New(anthropic.Config{APIKey: "your-key", Model: "claude-haiku-4-5", BaseURL: server.URL})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := client.Prompt(ctx, "What is the capital of Portugal?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply)
	// Output: Lisbon
}
