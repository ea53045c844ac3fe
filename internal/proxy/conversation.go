package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/pkg/events"
)

// mostMessages bounds the work on one request. One that has more goes upstream as it is.
const mostMessages = 50_000

// recordPrefix starts the id of a record that the proxy has named.
const recordPrefix = "proxy-"

// A conversation is a request's history.
type conversation struct {
	*history.Request
	// name is the whole id of the record that a header names, or "". A new record is the tenant's.
	name, tenant string
	// scope salts the links, so that conversations meet only within it.
	scope string
	// messages are the pieces that a record has: all but the system's. links has one for each.
	messages []message
	links    []string
	// setup is a hash of the model, the system prompt and the tools. hasSetup is false without
	// the latter two.
	setup    string
	hasSetup bool
	// reserve is the tokens of all that goes upstream beside the messages, and added the proxy's
	// share of that.
	reserve, added int
	// searches says that the proxy's tool also searches, and readable are the memories of earlier
	// requests that have not been erased.
	searches bool
	readable []lookup.Memory
}

// A message is one of a conversation.
type message struct {
	history.Gist
	// piece is its place among the request's pieces.
	piece int
	role  string
}

type gist struct {
	history.Gist
	readable bool
}

type setup struct {
	hash   string
	tokens int
}

// billingLine leads Claude Code's system prompt, and changes with the conversation's first message.
var billingLine = regexp.MustCompile(`x-anthropic-billing-header:[^"\\]*`)

func (p *Proxy) read(call *upstream.Call) (*conversation, error) {
	request, err := history.Read(call.Format, call.Body)
	if err != nil {
		return nil, err
	}
	if len(request.Pieces) > mostMessages {
		return nil, fmt.Errorf("it has more than %d messages", mostMessages)
	}
	c := &conversation{Request: request, tenant: call.Tenant, hasSetup: len(request.Setup) > 0}
	c.name, c.scope = identify(call, request.User)
	s := p.setups.get(memoKeyOf(request.Setup...), func() setup {
		prompt := billingLine.ReplaceAllLiteralString(strings.Join(request.Setup, "\n"), "")
		return setup{hashed(prompt), history.SetupTokens(request.Setup)}
	})
	c.setup, c.reserve = hashed(s.hash, cmp.Or(request.Model, call.Request.URL.Path))[:8], s.tokens
	c.messages, c.links = make([]message, 0, len(request.Pieces)), make([]string, 0, len(request.Pieces))
	for i, piece := range request.Pieces {
		g := p.gistOf(request.Format, piece)
		if !g.readable {
			return nil, fmt.Errorf("its message %d, of the role %s, cannot be read", i+1, piece.Role)
		}
		if piece.Role == events.RoleSystem {
			c.reserve += g.Tokens
			continue
		}
		c.links = append(c.links, c.nextLink(g.Gist))
		c.messages = append(c.messages, message{Gist: g.Gist, piece: i, role: piece.Role})
	}
	return c, nil
}

func (p *Proxy) gistOf(format string, piece history.Piece) gist {
	return p.gists.get(memoKeyOf(format, piece.Raw), func() gist {
		g, err := history.GistOf(format, piece)
		return gist{g, err == nil}
	})
}

// identify returns the record that a call names, if any, and the scope of its links. Whoever
// may send Echo-Record may read that record anyway, so its scope outlasts a change of key.
func identify(call *upstream.Call, bodysUser string) (name, scope string) {
	if call.Record != "" {
		name = events.JoinRecord(call.Tenant, call.Record)
		return name, hashed("record", name)
	}
	own := clientsOwnID(call.Request.Header)
	scope = hashed("caller", call.Tenant, call.Credential(), cmp.Or(call.User, bodysUser), own)
	if own == "" {
		return "", scope
	}
	return events.JoinRecord(call.Tenant, recordPrefix+hashed("name", scope)[:16]), scope
}

// clientsOwnID returns what a known client calls its conversation.
func clientsOwnID(h http.Header) string {
	if session := h.Get("X-Claude-Code-Session-Id"); session != "" {
		return session + " " + h.Get("X-Claude-Code-Agent-Id")
	}
	return cmp.Or(h.Get("Thread-Id"), h.Get("Session-Id"), h.Get("X-OpenWebUI-Chat-Id"))
}

// relink puts the conversation into another scope.
func (c *conversation) relink(scope string) {
	c.scope, c.links = scope, c.links[:0]
	for _, m := range c.messages {
		c.links = append(c.links, c.nextLink(m.Gist))
	}
}

// linkAt returns the link of the first so many messages, which is "" for none.
func (c *conversation) linkAt(count int) string {
	if count == 0 {
		return ""
	}
	return c.links[count-1]
}

// nextLink returns the link that a message would have at the end.
func (c *conversation) nextLink(g history.Gist) string {
	var input [64]byte
	copy(input[:32], cmp.Or(c.linkAt(len(c.links)), c.scope))
	copy(input[32:], g.Digest[:])
	sum := sha256.Sum256(input[:])
	return hex.EncodeToString(sum[:16])
}

// isReply says whether the message at an index, from 1, is the model's.
func (c *conversation) isReply(index int) bool {
	return index >= 1 && index <= len(c.messages) && c.messages[index-1].role == events.RoleAssistant
}

// latestReply returns the index of the model's latest message, or 0.
func (c *conversation) latestReply() int {
	for i, m := range slices.Backward(c.messages) {
		if m.role == events.RoleAssistant {
			return i + 1
		}
	}
	return 0
}

// inToolLoop says that the latest reply has calls, so the request brings their results.
func (c *conversation) inToolLoop() bool {
	latest := c.latestReply()
	return latest > 0 && c.messages[latest-1].Calls > 0
}

// firstReplyOfTurn returns the index of the reply that began the tool loop.
func (c *conversation) firstReplyOfTurn() int {
	first := c.latestReply()
	for i := first - 1; i >= 1; i-- {
		switch m := c.messages[i-1]; {
		case m.Calls > 0:
			first = i
		case m.role == events.RoleAssistant, m.role == events.RoleUser && (i == 1 || c.messages[i-2].role != events.RoleTool):
			return first
		}
	}
	return first
}

// asked counts the messages before a prefill, which the client will join with the reply.
func (c *conversation) asked() int {
	if last := len(c.messages); last > 1 && c.isReply(last) {
		return last - 1
	}
	return len(c.messages)
}

// opens says that the model has yet to answer the user. It may have greeted them.
func (c *conversation) opens() bool {
	firstUser := slices.IndexFunc(c.messages, func(m message) bool { return m.role == events.RoleUser })
	return firstUser >= 0 && !slices.ContainsFunc(c.messages[firstUser:c.asked()], func(m message) bool { return m.role == events.RoleAssistant })
}

// tokens counts the request as the client sent it.
func (c *conversation) tokens() int {
	total := c.reserve - c.added
	for _, m := range c.messages {
		total += m.Tokens
	}
	return total
}

// hashed returns 32 hex digits that follow from texts.
func hashed(texts ...string) string {
	sum := sha256.New()
	for _, text := range texts {
		fmt.Fprintf(sum, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
