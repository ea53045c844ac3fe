package gemini

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	"google.golang.org/genai"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/pkg/events"
)

// A draft is a reply as far as it has streamed.
type draft struct {
	parts   []*genai.Part
	text    strings.Builder
	finish  genai.FinishReason
	blocked genai.BlockedReason
	usage   events.Usage
}

// add takes a chunk, and returns its text without the thoughts.
func (d *draft) add(chunk *genai.GenerateContentResponse) string {
	if u := chunk.UsageMetadata; u != nil && u.PromptTokenCount > 0 {
		d.usage.InputTokens, d.usage.OutputTokens = int(u.PromptTokenCount), int(u.CandidatesTokenCount+u.ThoughtsTokenCount)
	}
	if chunk.PromptFeedback != nil {
		d.blocked = cmp.Or(chunk.PromptFeedback.BlockReason, d.blocked)
	}
	if len(chunk.Candidates) == 0 || chunk.Candidates[0] == nil {
		return ""
	}
	candidate, before := chunk.Candidates[0], d.text.Len()
	d.finish = cmp.Or(candidate.FinishReason, d.finish)
	if candidate.Content != nil {
		for _, p := range candidate.Content.Parts {
			if p != nil {
				d.addPart(p)
			}
		}
	}
	return d.text.String()[before:]
}

// addPart joins pieces of text, but never with a part that is signed.
func (d *draft) addPart(p *genai.Part) {
	if !p.Thought {
		d.text.WriteString(p.Text)
	}
	last := len(d.parts) - 1
	switch {
	case plain(*p) && p.Text == "":
	case plain(*p) && last >= 0 && plain(*d.parts[last]) && d.parts[last].Thought == p.Thought:
		d.parts[last].Text += p.Text
	default:
		d.parts = append(d.parts, p)
	}
}

// plain reports whether the part has nothing but text.
func plain(p genai.Part) bool {
	p.Text, p.Thought = "", false
	return reflect.ValueOf(p).IsZero()
}

func (d *draft) message() (events.Message, error) {
	if err := d.failure(); err != nil {
		return events.Message{}, err
	}
	var calls []events.ToolCall
	for _, p := range d.parts {
		if call := p.FunctionCall; call != nil {
			arguments, err := events.Marshal(call.Args)
			if err != nil {
				return events.Message{}, err
			}
			calls = append(calls, events.ToolCall{ID: call.ID, Name: call.Name, Arguments: arguments})
		}
	}
	cut := d.finish == genai.FinishReasonMaxTokens || d.finish == "CONTINUATION"
	message, err := llm.Finish(d.text.String(), calls, cut)
	if err != nil {
		return events.Message{}, err
	}
	message.Format = events.FormatGemini
	message.Raw, err = d.raw()
	return message, err
}

// failure reads the finish reason, of which new ones keep coming.
func (d *draft) failure() error {
	if d.blocked != "" {
		return llm.Failf(llm.Blocked, "the provider's filter stopped the prompt: %s", d.blocked)
	}
	switch d.finish {
	case "STOP", "MAX_TOKENS", "CONTINUATION":
		return nil
	case "", "FINISH_REASON_UNSPECIFIED":
		return llm.Failf(llm.Unavailable, "the stream ended before the reply was finished")
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL":
		return llm.Failf(llm.Malformed, "the reply ended with %s", d.finish)
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR":
		return llm.Failf(llm.Blocked, "the provider's filter stopped the reply: %s", d.finish)
	}
	return llm.Failf(llm.BadReply, "the reply ended with %s", d.finish)
}

func (d *draft) raw() (json.RawMessage, error) {
	// emptyText is a part whose text the SDK's type would leave out.
	type emptyText struct {
		Text      string `json:"text"`
		Thought   bool   `json:"thought,omitempty"`
		Signature []byte `json:"thoughtSignature"`
	}
	parts := make([]any, len(d.parts))
	for i, p := range d.parts {
		unsigned := *p
		unsigned.ThoughtSignature = nil
		if parts[i] = p; p.Text == "" && plain(unsigned) {
			parts[i] = emptyText{"", p.Thought, p.ThoughtSignature}
		}
	}
	return events.Marshal(object{"role": roleModel, "parts": parts})
}
