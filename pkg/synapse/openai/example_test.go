package openai_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/echo/echo/pkg/synapse/openai"
)

func Example() {
	// This server stands in for a local one, such as Ollama's.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"message":{"content":"Lisbon"},"finish_reason":"stop"}]}`)
	}))
	defer server.Close()

	ctx := context.Background()
	client, err := openai.New(openai.Config{Model: "llama3.2", BaseURL: server.URL + "/v1"})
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
