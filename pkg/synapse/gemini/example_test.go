package gemini_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/echo/echo/pkg/synapse/gemini"
)

func Example() {
	// This server stands in for Gemini. Leave BaseURL out to use the real one.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"candidates":[{"content":{"parts":[{"text":"Lisbon"}]},"finishReason":"STOP"}]}`)
	}))
	defer server.Close()

	ctx := context.Background()
	client, err := gemini.New(ctx, gemini.Config{APIKey: "your-key", Model: "gemini-3.5-flash-lite", BaseURL: server.URL})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	reply, err := client.Prompt(ctx, "What is the capital of Portugal?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply)
	// Output: Lisbon
}
