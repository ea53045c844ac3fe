package history

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	// maxStoredBytes is below the limit of a text, which a Raw may be nearly all of.
	maxStoredBytes = 500 << 10
	// maxStoredDepth leaves room for the batch around a Raw, and maxArgumentDepth for
	// the Raw around a call's arguments.
	maxStoredDepth   = events.MaxDepth - 8
	maxArgumentDepth = maxStoredDepth - 8

	clipMark = "\n[…]\n"
)

// Stored returns the message that a record gets for a piece, and the tokens of what that
// leaves out. Ingest takes it as exactly one message. It has no media data, and a piece
// that is too large or too deep keeps only its text and calls, clipped.
func Stored(format string, p Piece) (m events.Message, omittedTokens int) {
	d, err := dialectOf(format)
	if err != nil {
		return events.Message{Text: omitted}, 0
	}
	raw := d.storable(p)
	m = events.Message{Format: format, Raw: json.RawMessage(raw)}
	if raw == p.Raw {
		return m, 0
	}
	return m, max(0, d.tokens(p.Raw)-d.tokens(raw))
}

func (d *dialect) storable(p Piece) string {
	raw := strings.ToValidUTF8(d.withoutMedia(outline.Of(p.Raw)), "\uFFFD")
	if d.isStorable(raw) {
		return raw
	}
	m, err := d.derive(outline.Of(raw))
	// Escapes make a text up to six times as long, so the first budget may not do.
	for budget := maxStoredBytes * 9 / 10; err == nil && budget > 0; budget /= 2 {
		raw = d.plain(clipMessage(withStorableNames(m), budget))
		if d.isStorable(raw) {
			return raw
		}
	}
	role := events.RoleUser
	if p.Role == events.RoleAssistant {
		role = p.Role
	}
	return d.plain(events.Message{Role: role, Text: omitted})
}

func (d *dialect) isStorable(raw string) bool {
	if len(raw) > maxStoredBytes {
		return false
	}
	message := outline.Of(raw)
	if !message.IsObject() || message.Depth() > maxStoredDepth || isCrowded(message) {
		return false
	}
	messages, err := formats.Expand(events.Message{Format: d.api.Name(), Raw: json.RawMessage(raw)})
	return err == nil && len(messages) == 1
}

// withStorableNames replaces the ids and names that a record refuses. Some gateways write a
// signature into a call's id, and a small model may call a tool without a name.
func withStorableNames(m events.Message) events.Message {
	fit := func(name string) string {
		if len(name) <= events.MaxNameBytes {
			return name
		}
		return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	m.Name, m.ToolCallID, m.ToolCalls = fit(m.Name), fit(m.ToolCallID), slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].ID, m.ToolCalls[i].Name = fit(call.ID), fit(cmp.Or(call.Name, "unnamed"))
	}
	return m
}

// clipMessage shares a budget of bytes between the text and the calls' arguments.
func clipMessage(m events.Message, budget int) events.Message {
	share := budget / (1 + len(m.ToolCalls))
	m.Text, m.ToolCalls = clip(m.Text, share), slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].Arguments = json.RawMessage(clipArguments(provider.ArgumentObject(call.Arguments), share))
	}
	return m
}

// clipArguments keeps an object's keys and its short values, which say what the call was for.
func clipArguments(object string, budget int) string {
	arguments := outline.Of(object)
	if arguments.Has() && len(object) <= budget && arguments.Depth() <= maxArgumentDepth {
		return object
	}
	fields := slices.Collect(arguments.Children)
	share := budget / (1 + len(fields))
	var patches []outline.Patch
	for _, field := range fields {
		if len(field.Raw()) > share || field.Depth() >= maxArgumentDepth {
			text := gjson.Parse(field.Raw()).String()
			patches = append(patches, field.Replace(rawjson.Quote(clip(text, share))))
		}
	}
	clipped := arguments.With(patches...)
	if len(clipped) > 2*budget { // its keys alone are too much
		return "{}"
	}
	return cmp.Or(clipped, "{}")
}

// clip keeps both ends of a text, since a tool's errors are often at the end.
func clip(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	head, tail := text[:budget/2], text[len(text)-budget/2:]
	return strings.ToValidUTF8(head, "") + clipMark + strings.ToValidUTF8(tail, "")
}
