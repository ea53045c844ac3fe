// Package history reads the conversation in a request to a model's API, and writes the
// request again with a compaction applied to its own bytes. It does no I/O.
//
// [Read] cuts the conversation into pieces, each of which is one message of a record.
// [GistOf] tells a piece again in later requests, and [Stored] is what the record gets
// of it. [Request.Write] carries out a [Plan].
//
// An item is an element of the request's list: a message, one of Gemini's contents, or
// an item of the Responses API. A block is an element of an item's content or parts.
package history

import (
	"encoding/json"

	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// A Request is a body that has been read. Its methods do not change it.
type Request struct {
	Format string
	// Pieces is the conversation, without the system messages that lead it.
	Pieces []Piece
	// Setup has the slices of the body that hold the system text and the tools, and the
	// provider's own compaction if the conversation starts with one.
	Setup []string
	// Model is "" for Gemini, which has it in the path.
	Model string
	// User is whom the body names as its user, or "".
	User string
	// CanRecall says that the client offers function tools, and none named echo_recall.
	// [Request.Write] then always adds that tool.
	CanRecall bool

	dialect *dialect
	body    outline.Value
	// list holds the conversation, and leading are its items before the first piece.
	list    outline.Value
	leading []outline.Value
	// tools is the list that echo_recall joins, if there is one.
	tools outline.Value
}

// A Piece is exactly one message of a record. A message with several results is several
// pieces, and a run of the model's items in the Responses API or Gemini's is one.
type Piece struct {
	// Role is Echo's. A piece of the role system takes no edit.
	Role string
	// Raw is the provider's JSON for this one message.
	Raw string

	// items are those that the piece covers, or the one that it is a part of.
	items []outline.Value
	// share has the piece's blocks, if it is only a part of its item.
	share []outline.Value
}

// ReplyPiece returns the piece for a provider's reply. It is in no request.
func ReplyPiece(raw string) Piece { return Piece{Role: events.RoleAssistant, Raw: raw} }

// A Plan says what to send in place of a request's conversation.
type Plan struct {
	// Summary is the user's text before the first piece, or "".
	Summary string
	// Edits has one for each piece. The pieces beyond its end stay as they are.
	Edits []Edit
	// Pending are this request's own rounds so far. They go last.
	Pending []Round
	// Searches offers echo_recall in the form that also searches.
	Searches bool
	// NoCalls forbids tool calls. The tools stay declared.
	NoCalls bool
	// DropStale tells Anthropic to drop thinking that is bound to another prefix. The
	// request then needs [AllowDropStale].
	DropStale bool
}

// An Edit changes one piece. Drop goes before Rounds, and Rounds before Stub.
type Edit struct {
	// Drop leaves the piece out. A call and its results must go together.
	Drop bool
	Stub *Stub
	// NoReasoning also applies to Rounds.
	NoReasoning bool
	// Rounds replace a reply. The last may have the client's calls, whose results are
	// the next pieces.
	Rounds []Round
	// After is a text of Echo's that follows a user's piece, in the same role.
	After string
}

// A Stub replaces a piece's text and attachments. All else stays.
type Stub struct {
	Text string
	// Arguments replace those of the calls, if there is one for each call.
	Arguments []json.RawMessage
}

// A Round is a reply that the client did not see as it was.
type Round struct {
	// Reply is the provider's message.
	Reply string
	// Results answer its calls of echo_recall, in their order.
	Results []events.Message
}
