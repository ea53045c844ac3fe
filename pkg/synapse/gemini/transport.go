package gemini

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// transport sends the key in a header, and hides from the SDK the parts that
// are newer than it: it would take a thought for text, and fail on a part that
// holds only a signature.
type transport struct {
	next http.RoundTripper
	key  string
}

type reply struct {
	Candidates []struct {
		Content struct {
			Parts []part `json:"parts"`
		} `json:"content"`
		FinishReason any `json:"finishReason,omitempty"`
	} `json:"candidates"`
	PromptFeedback any `json:"promptFeedback,omitempty"`
	UsageMetadata  any `json:"usageMetadata,omitempty"`
}

type part struct {
	Text    string `json:"text"`
	Thought bool   `json:"thought,omitempty"`
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("X-Goog-Api-Key", t.key)
	res, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	if err == nil {
		data, err = textOnly(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the reply: %w", err)
	}
	res.Body, res.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	return res, nil
}

func textOnly(data []byte) ([]byte, error) {
	var r reply
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	for i := range r.Candidates {
		content := &r.Candidates[i].Content
		content.Parts = slices.DeleteFunc(content.Parts, func(p part) bool { return p.Thought || p.Text == "" })
	}
	return json.Marshal(r)
}
