package providertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func checkResponses(body []byte) error {
	var request struct{ Input []object }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	items := append(request.Input, object{"role": "user", "content": "Next"})
	var open, used []string
	for i, item := range items {
		kind, id, callID := cmp.Or(text(item["type"]), "message"), text(item["id"]), text(item["call_id"])
		if id != "" && slices.Contains(used, id) {
			return fmt.Errorf("item %d: duplicate id %s", i, id)
		}
		used = append(used, id)
		if err := checkItem(kind, item); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
		switch {
		case kind == "reasoning" && !isModels(items[i+1]):
			return fmt.Errorf("item %d: reasoning without its following item", i)
		case strings.HasSuffix(kind, "_call") && callID != "":
			if len(callID) > 64 || slices.Contains(used, "call "+callID) {
				return fmt.Errorf("item %d: bad id %q", i, callID)
			}
			open, used = append(open, kind+"_output "+callID), append(used, "call "+callID)
		case strings.HasSuffix(kind, "_call_output"):
			at := slices.Index(open, kind+" "+callID)
			if at < 0 {
				return fmt.Errorf("item %d: answers no call", i)
			}
			open = slices.Delete(open, at, at+1)
		case !isModels(item) && len(open) > 0:
			return fmt.Errorf("item %d: unanswered calls %q", i, open)
		}
	}
	return nil
}

func isModels(item object) bool {
	return item["role"] == "assistant" || item["role"] == nil && !strings.HasSuffix(text(item["type"]), "_output")
}

func checkItem(kind string, item object) error {
	for key, value := range item {
		if value == nil && key == "status" || key == "echo_stamp" || key == "parsed_arguments" {
			return fmt.Errorf("unknown parameter %s", key)
		}
	}
	switch kind {
	case "message":
		if !slices.Contains([]any{"user", "assistant", "system", "developer"}, item["role"]) || item["content"] == nil {
			return errors.New("bad role or no content")
		}
		for _, part := range objects(item["content"]) {
			isOutput := part["type"] == "output_text" || part["type"] == "refusal"
			if isOutput != (item["role"] == "assistant") || !isOutput && !strings.HasPrefix(text(part["type"]), "input_") {
				return fmt.Errorf("unknown part %v", part["type"])
			}
		}
	case "function_call":
		if !openAIName.MatchString(text(item["name"])) || !json.Valid([]byte(text(item["arguments"]))) || text(item["call_id"]) == "" {
			return fmt.Errorf("bad function %v", item)
		}
	case "reasoning":
		if item["id"] == nil || item["summary"] == nil {
			return errors.New("reasoning needs an id and a summary")
		}
	}
	return nil
}
