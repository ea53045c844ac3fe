package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// Blank reports whether text has nothing but white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// JoinTexts puts each text that is not empty on a line of its own.
func JoinTexts(texts []string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}

// Plain replaces each character outside A-Z, a-z, 0-9, _ and - with _.
func Plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}, name)
}

// SafeID returns id if it is plain and has 1 to limit bytes. Otherwise it
// returns such an id that ends in a hash, so that distinct ids stay distinct.
func SafeID(id string, limit int) string {
	safe := Plain(id)
	if safe == id && id != "" && len(id) <= limit {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	suffix := "_" + hex.EncodeToString(sum[:6])
	return safe[:min(len(safe), limit-len(suffix))] + suffix
}

// Digest returns 32 bits of a hash of text, in hexadecimal.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

// Invalid returns an [*events.Error] that says what is wrong with a message.
func Invalid(format string, args ...any) error {
	return events.Errorf(events.CodeInvalid, format, args...)
}

// Within puts a place before the message of an [*events.Error].
func Within(place string, err error) error {
	if e, ok := errors.AsType[*events.Error](err); ok {
		return events.Errorf(e.Code, "%s: %s", place, e.Message)
	}
	return err
}
