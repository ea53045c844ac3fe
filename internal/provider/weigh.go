package provider

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/tokenizer"
)

// A text longer than exactBytes is estimated from evenly spaced samples, since
// each read of a context weighs its messages.
const (
	exactBytes  = 64 << 10
	samples     = 32
	sampleBytes = 1 << 10
)

// unbilled fields say how to treat a block, and the model does not read them.
var unbilled = []string{"type", "cache_control", "prompt_cache_breakpoint", StampField}

// Rest estimates the tokens of an object's fields, apart from those named.
func (r Rates) Rest(object gjson.Result, counted ...string) int {
	total := 0
	for key, value := range object.ForEach {
		if !slices.Contains(counted, key.Str) && !slices.Contains(unbilled, key.Str) {
			total += r.Field(key.Str, value)
		}
	}
	return total
}

// Field estimates the tokens of one field.
func (r Rates) Field(key string, value gjson.Result) int {
	switch {
	case !rawjson.Has(value), value.Raw == "[]", value.Raw == `""`:
		return 0
	case value.Type == gjson.String && isEncrypted(key):
		return encryptedTokens(value.Raw)
	}
	return 1 + r.Value(value)
}

// Value estimates the tokens of any JSON that a model is sent, with its media at
// the provider's rates.
func (r Rates) Value(v gjson.Result) int {
	switch {
	case v.Type == gjson.String:
		return r.stringTokens(v.Str)
	case v.IsArray():
		total := 0
		for _, element := range v.ForEach {
			total += 1 + r.Value(element)
		}
		return total
	case v.IsObject():
		m, found := mediumOf(v)
		if found {
			return r.mediumTokens(m)
		}
		return r.Rest(v)
	}
	return 1 + len(v.Raw)/3
}

func (r Rates) stringTokens(text string) int {
	m, isURL := mediumOfDataURL(text)
	switch {
	case isURL:
		return r.mediumTokens(m)
	case looksEncoded(text):
		m = medium{data: text}
		m.kind = m.sniff()
		if m.kind == "" {
			return encryptedTokens(text)
		}
		return r.mediumTokens(m)
	}
	return TextTokens(text)
}

func isEncrypted(key string) bool {
	return strings.HasPrefix(key, "encrypted") || strings.HasSuffix(key, "ignature")
}

// encryptedTokens is for text that the provider decrypts. Base64 has four bytes
// for three, and a token has about four.
func encryptedTokens(base64 string) int { return 1 + len(base64)/4 }

// looksEncoded reports whether text starts with a long run of base64.
func looksEncoded(text string) bool {
	const run = 256
	if len(text) < run {
		return false
	}
	start := strings.NewReplacer("+", "-", "/", "-", "=", "-").Replace(text[:run])
	return Plain(start) == start && !strings.Contains(text, " ")
}

// TextTokens estimates the tokens of a text, from samples if it is long.
func TextTokens(text string) int {
	if len(text) <= exactBytes {
		return tokenizer.Count(text)
	}
	sampled := 0
	for i := range samples {
		start := i * (len(text) - sampleBytes) / (samples - 1)
		sampled += tokenizer.Count(strings.ToValidUTF8(text[start:start+sampleBytes], ""))
	}
	const margin = 1.1
	return int(margin * float64(sampled) * float64(len(text)) / (samples * sampleBytes))
}
