package events

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// Types of command.
const (
	CommandMessage   = "message"
	CommandBatch     = "batch"
	CommandConfigure = "configure"
	CommandPin       = "pin"
	CommandUnpin     = "unpin"
	CommandRestore   = "restore"
	CommandRemove    = "remove"
	CommandRewind    = "rewind"
	CommandRetry     = "retry"
	CommandAnswer    = "answer"
	CommandCancel    = "cancel"
	CommandDelete    = "delete"
	CommandExchange  = "exchange"
)

// Actions of an answer.
const (
	ActionAccept  = "accept"
	ActionDecline = "decline"
	ActionCancel  = "cancel"
)

// HeaderRequest is the NATS header whose value comes back as [Event.Request].
// It follows the rules of an id.
const HeaderRequest = "Echo-Request"

// Command is what an application publishes to echo.in.<record>.
type Command struct {
	// Type is CommandMessage if empty.
	Type string `json:"type,omitempty"`
	// Message is the content of a message command. Any command may set its ID,
	// and an answer or a retry its ToolContext.
	Message
	// Messages of a batch are taken all or none.
	Messages []Message `json:"messages,omitempty"`
	// Options belong to configure, and may come with an exchange.
	Options *Options `json:"options,omitempty"`
	// Exchange belongs to the proxy's command of that name, which has Messages too.
	Exchange *Exchange `json:"exchange,omitempty"`
	// Target is the id of the message to pin, unpin, restore, remove, rewind to or retry.
	Target string `json:"message,omitempty"`
	// Elicitation, Action and Value belong to answer.
	Elicitation string          `json:"elicitation,omitempty"`
	Action      string          `json:"action,omitempty"`
	Value       json.RawMessage `json:"value,omitempty"`
	// IdleSince makes a delete fail with CodeNotIdle if, when its turn comes, the
	// record has been updated after this time or has work under way.
	IdleSince Time `json:"idle_since,omitzero"`
	// Owner is set by the erasure of a user, to a hash of them. The delete then fails with
	// CodeNotFound if the record has become another's.
	Owner string `json:"owner,omitempty"`
}

// Kind returns the command's type, with the default applied.
func (c Command) Kind() string { return cmp.Or(c.Type, CommandMessage) }

// MarshalJSON writes "text" for a message alone, since no other type has it.
func (c Command) MarshalJSON() ([]byte, error) {
	type fields Command
	if c.Kind() == CommandMessage {
		return Marshal(fields(c))
	}
	return Marshal(struct {
		fields
		Text string `json:"text,omitempty"`
	}{fields(c), c.Text})
}

// Marshal is [json.Marshal] without its escaping of <, > and &, which can make
// a text six times as long and carry a command past its limit.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil
}
