package history

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	// framingTokens are what a message costs beyond its content.
	framingTokens = 4
	// distinctiveBytes is the length of a reply that is unlikely to be written twice.
	distinctiveBytes = 64
	// maxFields bounds a message and its blocks, since package provider may read all of
	// one again for each field.
	maxFields = 64
)

// A Gist is what is worth keeping of a piece between requests. It has no text, and depends
// on the format and the piece's Raw alone.
type Gist struct {
	// Digest is the same for a message however a client writes it. See [dialect.digest].
	Digest [sha256.Size]byte
	Calls  int
	// Reasons says that it has reasoning of any kind, and Bound is [provider.Weight.Bound].
	Reasons, Bound bool
	// Distinctive is true of a reply that is unlikely to be written twice.
	Distinctive bool
	// Tokens estimates the whole piece.
	Tokens int
}

// GistOf reads a piece. After an error the request must go upstream as it is.
func GistOf(format string, p Piece) (Gist, error) {
	d, err := dialectOf(format)
	if err != nil {
		return Gist{}, err
	}
	raw, err := outline.Parse(p.Raw)
	if err != nil {
		return Gist{}, fmt.Errorf("%s message: %w", format, err)
	}
	// A system message may have nothing but tools or settings. No record gets it.
	if p.Role == events.RoleSystem {
		return Gist{Digest: d.systemDigest(raw), Tokens: SetupTokens([]string{p.Raw})}, nil
	}
	m, err := d.derive(raw)
	if err != nil {
		return Gist{}, err
	}
	if p.Role != "" && m.Role != p.Role {
		return Gist{}, fmt.Errorf("%s message: it reads as the %s's and as the %s's", format, p.Role, m.Role)
	}
	if err := checkTraffic(m); err != nil {
		return Gist{}, fmt.Errorf("%s message: %w", format, err)
	}
	weight := d.api.Weigh(gjson.Parse(p.Raw))
	return Gist{
		Digest: d.digest(m, raw), Calls: len(m.ToolCalls), Reasons: weight.Reasoning > 0, Bound: weight.Bound,
		Distinctive: d.isDistinctive(m), Tokens: tokensOf(m, weight),
	}, nil
}

// Derive returns a piece's whole text and its calls.
func Derive(format string, p Piece) (events.Message, error) {
	d, err := dialectOf(format)
	if err != nil {
		return events.Message{}, err
	}
	return d.derive(outline.Of(p.Raw))
}

// derive returns the one message in raw, without its Raw.
func (d *dialect) derive(raw outline.Value) (events.Message, error) {
	if !raw.IsObject() || isCrowded(raw) {
		return events.Message{}, fmt.Errorf("%s message: want a JSON object of at most %d fields", d.api.Name(), maxFields)
	}
	messages, err := d.api.Derive(gjson.Parse(raw.Raw()))
	if err != nil {
		return events.Message{}, fmt.Errorf("%s message: %w", d.api.Name(), err)
	}
	if len(messages) != 1 {
		return events.Message{}, fmt.Errorf("%s message: it is %d messages, want one", d.api.Name(), len(messages))
	}
	m := messages[0]
	m.Raw = nil
	return m, nil
}

func isCrowded(message outline.Value) bool {
	for field := range message.Children {
		if field.IsArray() && slices.ContainsFunc(field.List(), hasManyFields) {
			return true
		}
	}
	return hasManyFields(message)
}

func hasManyFields(v outline.Value) bool { return v.IsObject() && v.Len() > maxFields }

// checkTraffic refuses calls and results that a record cannot hold. It could not keep
// them together.
func checkTraffic(m events.Message) error {
	m = withStorableNames(m)
	m.Text, m.Author = omitted, ""
	for i := range m.ToolCalls {
		m.ToolCalls[i].Arguments = nil
	}
	return events.Command{Message: m}.Validate()
}

func (d *dialect) isDistinctive(m events.Message) bool {
	hasID := slices.ContainsFunc(m.ToolCalls, func(call events.ToolCall) bool { return d.countedID(call.ID) != "" })
	return m.Role == events.RoleAssistant && (hasID || len(m.Text) >= distinctiveBytes)
}

// tokens is [Gist.Tokens], and 0 for what cannot be read.
func (d *dialect) tokens(raw string) int {
	m, err := d.derive(outline.Of(raw))
	if err != nil {
		return 0
	}
	return tokensOf(m, d.api.Weigh(gjson.Parse(raw)))
}

func tokensOf(m events.Message, weight provider.Weight) int {
	total := framingTokens + provider.TextTokens(m.Text) + weight.Attached + weight.Reasoning
	for _, call := range m.ToolCalls {
		total += provider.TextTokens(call.Name) + provider.TextTokens(string(call.Arguments))
	}
	return total
}

// SetupTokens estimates a [Request.Setup]. It reads all of it, so keep the result.
func SetupTokens(setup []string) int {
	total := 0
	for _, raw := range setup {
		total += framingTokens
		if isTools(outline.Of(raw)) {
			total += provider.TextTokens(rawjson.Compact(raw)) // the model reads a schema's keys too
		} else {
			total += provider.OpenAIRates.Value(gjson.Parse(raw))
		}
	}
	return total
}

func isTools(setup outline.Value) bool {
	elements := setup.List()
	return len(elements) > 0 && !elements[0].First("text", "content", "parts", "encrypted_content").Has()
}
