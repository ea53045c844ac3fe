package history

import (
	"net/http"
	"strings"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
)

const (
	betaHeader  = "Anthropic-Beta"
	bindingBeta = "thinking-binding-controls-2026-08-01"

	behaviourKey = "prefix_mismatch_behavior"
	dropBlock    = `"drop_block"`
	dropBinding  = `{"` + behaviourKey + `":` + dropBlock + "}"
)

// IsStaleThinking reports whether an answer is Anthropic's refusal of thinking that is
// bound to another prefix, and a retry with [Plan.DropStale] can help.
func (r *Request) IsStaleThinking(status int, body []byte) bool {
	if status != http.StatusBadRequest || !r.canDropStale() {
		return false
	}
	// Gateways wrap the error in their own, so its words may be anywhere.
	words := strings.ToLower(string(body))
	return strings.Contains(words, "thinking") && provider.ContainsAny(words, "signature", "binding", "bound to", "prefix")
}

// AllowDropStale adds the beta header that [Plan.DropStale] needs.
func AllowDropStale(h http.Header) {
	betas := strings.Join(h.Values(betaHeader), ",")
	switch {
	case betas == "":
		h.Set(betaHeader, bindingBeta)
	case !strings.Contains(betas, bindingBeta):
		h.Set(betaHeader, betas+","+bindingBeta)
	}
}

// NeedsTurnsThinking says that Anthropic is told to think within a budget. It then wants the thinking
// of a turn's first reply and of its last, for as long as the turn goes on.
func (r *Request) NeedsTurnsThinking() bool {
	return r.dialect == anthropicDialect && r.body.Get("thinking").Type() == "enabled"
}

// canDropStale is false if the client has chosen a behaviour itself, or a kind of
// thinking that takes none.
func (r *Request) canDropStale() bool {
	if r.dialect != anthropicDialect {
		return false
	}
	thinking := r.body.Get("thinking")
	takesBinding := !thinking.Has() || thinking.Type() == "adaptive" || thinking.Type() == "enabled"
	return takesBinding && !thinking.Get("block_binding").Get(behaviourKey).Has()
}

func dropStale(body outline.Value) outline.Patch {
	thinking := body.Get("thinking")
	binding := thinking.Get("block_binding")
	switch {
	case binding.IsObject():
		return binding.Set(behaviourKey, dropBlock)
	case thinking.IsObject():
		return thinking.Set("block_binding", dropBinding)
	}
	// The setting needs a type, and the models that bind their thinking take this one.
	return body.Set("thinking", `{"type":"adaptive","block_binding":`+dropBinding+"}")
}
