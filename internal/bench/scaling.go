//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"time"
)

const (
	modelTime = 200 * time.Millisecond
	// workerSlots is each topic-worker's concurrency.
	workerSlots = 16
)

var asked = regexp.MustCompile(`Judge messages ([\d, ]+)\.`)

// slowModel is an OpenAI-compatible server that finds everything on topic.
func slowModel(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body) // a request that is cut asks for a label
	reply := "Small talk"
	if match := asked.FindSubmatch(request); match != nil {
		reply = `[{"fit":"topic","n":` + strings.ReplaceAll(string(match[1]), ", ", `},{"fit":"topic","n":`) + `}]`
	}
	time.Sleep(modelTime)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{
		map[string]any{"finish_reason": "stop", "message": map[string]string{"role": "assistant", "content": reply}},
	}})
}

// trainText sets a topic, whose label costs a call of the model.
const trainText = "The night train to Lisbon leaves from platform nine."

// startBesideModel runs ingest and an archive-worker, and returns the configuration of a
// topic-worker that asks a model about each record's first message.
func (s *site) startBesideModel(ctx context.Context, url string) (config string, err error) {
	config, err = s.writeConfig("ingest", "defaults: {topic: NSATE1}")
	if err == nil {
		_, err = s.start(ctx, "ingest", "--config", config)
	}
	if err == nil {
		_, err = s.start(ctx, "archive-worker")
	}
	if err != nil {
		return "", err
	}
	return s.writeConfig("topic", fmt.Sprintf("judge: llm\nconcurrency: %d\nsynapse: {provider: openai, model: slow, base_url: %q, concurrency: %[1]d}", workerSlots, url))
}

// scaling adds topic-workers that wait for a model. Each record gets one message
// in a round, so that every message costs one call, however long it has waited.
func scaling(ctx context.Context, s *site) error {
	model := httptest.NewServer(http.HandlerFunc(slowModel))
	defer model.Close()
	config, err := s.startBesideModel(ctx, model.URL)
	if err != nil {
		return err
	}
	s.talk = talk{{Text: trainText}}
	var single float64
	for workers := 1; workers <= 4; workers++ {
		if _, err := s.start(ctx, "topic-worker", "--config", config); err != nil {
			return err
		}
		if workers == 3 {
			continue
		}
		rate, err := s.flood(ctx, settledPath, s.records(s.sized(1600)*workers), 1)
		if err != nil {
			return err
		}
		if workers == 1 {
			single = rate
		}
		fmt.Printf("%d topic-workers of %d slots: %.0f messages a second; %.2f of linear\n", workers, workerSlots, rate, rate/single/float64(workers))
	}
	return nil
}
