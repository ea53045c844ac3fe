package history

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hash"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// A hasher puts a tag and a length before each text, so that no two sequences read alike.
type hasher struct {
	hash hash.Hash
	// buffer saves a copy of a whole image.
	buffer []byte
}

func newHasher() hasher { return hasher{sha256.New(), make([]byte, 1<<10)} }

func (h hasher) add(tag byte, text string) {
	h.hash.Write(binary.AppendUvarint(append(h.buffer[:0], tag), uint64(len(text))))
	for text != "" {
		n := copy(h.buffer, text)
		h.hash.Write(h.buffer[:n])
		text = text[n:]
	}
}

func (h hasher) sum() [sha256.Size]byte { return [sha256.Size]byte(h.hash.Sum(nil)) }

// digest covers the role, the text, the calls, the call that a result answers, and the
// media. It leaves out all that clients change when they send a message again: its form,
// cache marks, reasoning, the ids of items, and the white space at the ends of a text.
// In a reply no white space counts, since its blocks and chunks get joined in many ways.
//
// Records are found by it, so a change to it parts each conversation from its record.
func (d *dialect) digest(m events.Message, raw outline.Value) [sha256.Size]byte {
	h := newHasher()
	h.add('r', m.Role)
	audio := raw.Get("audio").Get("id")
	switch {
	case d == geminiDialect && m.Role == events.RoleTool: // its text is JSON as the client wrote it
		h.add('n', m.Name)
		for _, part := range raw.Get("parts").List() {
			h.addValue(part.First(responseKeys...).Get("response"))
		}
	case d == chatDialect && audio.Has() && !raw.Get("content").Has(): // it comes back without its transcript
		h.add('m', audio.Str())
	case m.Role == events.RoleAssistant:
		h.add('t', strings.Map(dropSpace, m.Text))
	default:
		h.add('t', strings.TrimSpace(m.Text))
	}
	h.add('i', d.countedID(m.ToolCallID))
	for _, call := range m.ToolCalls {
		h.add('i', d.countedID(call.ID))
		h.add('n', call.Name)
		h.addArguments(call.Arguments)
	}
	d.addMedia(h, raw)
	return h.sum()
}

// systemDigest covers a system message's text, or all of one that has none.
func (d *dialect) systemDigest(raw outline.Value) [sha256.Size]byte {
	m, err := d.derive(raw)
	if err == nil && m.Text != "" {
		return d.digest(m, raw)
	}
	h := newHasher()
	h.addValue(outline.Of(withoutMarks(raw)))
	return h.sum()
}

func dropSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}

// countedID is "" for Gemini, whose clients drop the ids of calls or make their own.
func (d *dialect) countedID(id string) string {
	if d == geminiDialect {
		return ""
	}
	return id
}

// Gemini's Python SDK sends back in URL-safe base64 what came in the standard one.
var standardBase64 = strings.NewReplacer("-", "+", "_", "/")

func (d *dialect) addMedia(h hasher, raw outline.Value) {
	eachMedium(raw, func(medium outline.Value, _ bool) {
		sources := appendSources(nil, medium)
		slices.SortStableFunc(sources, byKey)
		for _, source := range sources {
			text := source.Str()
			if d == geminiDialect && source.Key() == "data" {
				text = standardBase64.Replace(strings.TrimRight(text, "="))
			}
			h.add('m', text)
		}
	})
}

func byKey(a, b outline.Value) int { return cmp.Compare(a.Key(), b.Key()) }

func (h hasher) addArguments(arguments json.RawMessage) {
	v, err := outline.Parse(string(arguments))
	switch {
	case len(arguments) == 0, v.IsString() && provider.Blank(v.Str()):
		h.addValue(outline.Of("{}"))
	case err != nil: // they are beyond the parser's limits
		h.add('a', string(arguments))
	default:
		h.addValue(v)
	}
}

// addValue adds JSON whatever its white space, its escapes and the order of its keys.
func (h hasher) addValue(v outline.Value) {
	switch {
	case v.IsString():
		h.add('s', v.Str())
	case v.IsObject():
		h.add('{', "")
		for _, field := range slices.SortedStableFunc(v.Children, byKey) {
			h.add('k', field.Key())
			h.addValue(field)
		}
		h.add('}', "")
	case v.IsArray():
		h.add('[', "")
		for element := range v.Children {
			h.addValue(element)
		}
		h.add(']', "")
	default:
		h.add('l', plainLiteral(v.Raw()))
	}
}

// plainLiteral writes 1.0 and 1e0 as 1. An integer keeps all its digits.
func plainLiteral(literal string) string {
	if !strings.ContainsAny(literal, ".eE") {
		return literal
	}
	number, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return literal
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
