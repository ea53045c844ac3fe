package responses_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/echo/echo/pkg/synapse/responses"
)

func Example() {
	// This server stands in for a local one, such as Ollama's.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"Lisbon"}]}]}`)
	}))
	defer server.Close()

	ctx := context.Background()
	client, err := responses.New(responses.Config{Model: "llama3.2", BaseURL: server.URL + "/v1"})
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
