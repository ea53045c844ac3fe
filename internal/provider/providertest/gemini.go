package providertest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text                           *string
	ThoughtSignature               string
	FunctionCall, FunctionResponse *struct {
		ID, Name       string
		Args, Response object
	}
}

func checkGemini(body []byte) error {
	var request struct {
		SystemInstruction *geminiContent
		Contents          []geminiContent
	}
	// Gemini reads each field under two names.
	body = []byte(camelCase.Replace(string(body)))
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	if s := request.SystemInstruction; s != nil && (len(s.Parts) == 0 || s.Parts[0].Text == nil) {
		return errors.New("systemInstruction: want text")
	}
	var open []string
	before := ""
	for i, c := range append(request.Contents, geminiContent{"user", []geminiPart{{Text: new("Next")}}}) {
		var calls, responses []string
		for _, p := range c.Parts {
			if f := p.FunctionCall; f != nil {
				if c.Role != "model" || before != "user" || !geminiName.MatchString(f.Name) {
					return fmt.Errorf("content %d: misplaced or misnamed call", i)
				}
				if calls == nil && p.ThoughtSignature == "" {
					return fmt.Errorf("content %d: unsigned call", i)
				}
				calls = append(calls, f.Name+" "+f.ID)
			}
			if f := p.FunctionResponse; f != nil {
				if c.Role != "user" || f.Response == nil {
					return fmt.Errorf("content %d: bad response", i)
				}
				responses = append(responses, f.Name+" "+f.ID)
			}
		}
		switch {
		case c.Role != "user" && (c.Role != "model" || i == 0):
			return fmt.Errorf("content %d: misplaced role %q", i, c.Role)
		case len(c.Parts) == 0:
			return fmt.Errorf("content %d: no parts", i)
		case !slices.Equal(open, responses):
			return fmt.Errorf("content %d: responses %q to calls %q", i, responses, open)
		}
		open, before = calls, c.Role
	}
	return nil
}

// CheckGeminiStrictly adds what Gemini's own turns may break, since they go back as
// they were. It holds for the turns that Echo writes.
func CheckGeminiStrictly(body []byte) error {
	var request struct{ Contents []geminiContent }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	for i, c := range request.Contents {
		for _, p := range c.Parts {
			if _, err := base64.StdEncoding.DecodeString(p.ThoughtSignature); err != nil {
				return fmt.Errorf("content %d: bad signature", i)
			}
		}
		for _, p := range c.Parts {
			if p.Text != nil && (*p.Text == "" || c.Parts[0].FunctionResponse != nil) {
				return fmt.Errorf("content %d: text that is empty or among responses", i)
			}
		}
	}
	return checkGemini(body)
}

var camelCase = strings.NewReplacer(`"function_call":`, `"functionCall":`, `"function_response":`, `"functionResponse":`, `"thought_signature":`, `"thoughtSignature":`)
