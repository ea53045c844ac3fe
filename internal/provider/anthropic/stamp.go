package anthropic

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// Anthropic signs a block of thinking over all that came before it in its request,
// and refuses it once any of that has changed. Earlier thinking may be removed from
// the front or from the back, but not from the middle, and never be put back.
//
// So each reply that has thinking gets a stamp of two digests, "prefix-before".
// Prefix is that of its request: the model, the tools, the system prompt and the
// messages, without thinking or cache marks. Before is that of the last thinking
// that its request had.

// A prefix is the digest of a request so far.
type prefix struct {
	sum  hash.Hash
	role string
}

func newPrefix(fixed ...string) *prefix {
	p := &prefix{sum: sha256.New()}
	for _, text := range fixed {
		p.write(text)
	}
	return p
}

func (p *prefix) write(text string) {
	p.sum.Write([]byte(text))
	p.sum.Write([]byte{0})
}

// add takes no notice of where turns of one role part, as Anthropic takes none.
func (p *prefix) add(t provider.Turn) {
	for _, block := range t.Parts {
		if isThinking(block) {
			continue
		}
		if t.Role != p.role {
			p.write(t.Role)
			p.role = t.Role
		}
		p.write(block)
	}
}

func (p *prefix) String() string { return hex.EncodeToString(p.sum.Sum(nil)[:4]) }

// lastThinking returns the digest of the last block of thinking in the turns.
func lastThinking(turns []provider.Turn) string {
	for _, t := range slices.Backward(turns) {
		for _, block := range slices.Backward(t.Parts) {
			if isThinking(block) {
				return provider.Digest(signatureOf(block))
			}
		}
	}
	return ""
}

// dropStaleThinking keeps the latest thinking whose prefix is unchanged, and the
// thinking before it for as long as each is what its successor's request had. It
// returns the digest of the whole request. Fixed is what precedes the messages.
func dropStaleThinking(turns []provider.Turn, fixed ...string) string {
	p := newPrefix(fixed...)
	unchanged := make([]bool, len(turns))
	for i, t := range turns {
		stamped, _, _ := strings.Cut(t.Stamp, "-")
		unchanged[i] = stamped == p.String() && t.Role == events.RoleAssistant
		p.add(t)
	}

	started, ended, wanted := false, false, ""
	for i, t := range slices.Backward(turns) {
		thinks := slices.ContainsFunc(t.Parts, isThinking)
		if !thinks && t.Stamp == "" {
			continue
		}
		fits := thinks && unchanged[i] && (!started || lastThinking(turns[i:i+1]) == wanted)
		if fits && !ended {
			started = true
			_, wanted, _ = strings.Cut(t.Stamp, "-")
			continue
		}
		ended = started
		turns[i].Parts = slices.DeleteFunc(t.Parts, isThinking)
	}
	return p.String()
}
