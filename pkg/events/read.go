package events

import "time"

// Verbs of a read, the last token of echo.read.<record>.<verb>.
const (
	ReadRecords  = "records"  // Records; the subject's record is ignored
	ReadRecord   = "record"   // Record
	ReadMessages = "messages" // Messages
	ReadOutline  = "outline"  // Outline
	ReadContext  = "context"  // Context, or a provider's request fields
	ReadArchive  = "archive"  // Stored
	ReadSearch   = "search"   // Messages
	ReadLookup   = "lookup"   // Message
	// ReadUserSearch answers Finds. The subject's record is ignored.
	ReadUserSearch = "user_search"
)

// Orders of a list of records.
const (
	OrderID     = "id"
	OrderRecent = "recent" // the last updated first
)

// Query is the body of a read on NATS. Over HTTP its fields are parameters.
type Query struct {
	// After and Limit page through messages and an outline's tokens, Cursor and Limit through records.
	After  int    `json:"after,omitempty"`
	Cursor string `json:"cursor,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	// Order is that of a list of records, OrderID if empty.
	Order string `json:"order,omitempty"`
	// Tenant keeps a list to one tenant's records. User keeps it to one user's, and names whose
	// records to search: a user of Tenant, or without that of the operator.
	Tenant string `json:"tenant,omitempty"`
	User   string `json:"user,omitempty"`
	// Format is that of a context, FormatEcho if empty.
	Format string `json:"format,omitempty"`
	// Alternate fits a context in a provider's format to chat templates that are strict
	// about roles: one leading system message, and then the user and the model in turn.
	Alternate bool `json:"alternate,omitempty"`
	// Tools adds the definitions of ToolRecall and ToolSearch to a context, within its budget.
	Tools bool `json:"tools,omitempty"`
	// MaxTokens replaces the record's budget for this context.
	MaxTokens int `json:"max_tokens,omitempty"`
	// Q is the text to search for. In a context it adds what search finds. In a list of records it
	// matches any part of the id, the title or the topic, in any letter case.
	Q string `json:"q,omitempty"`
	// K is the most results that a search gives.
	K int `json:"k,omitempty"`
	// Through makes a context wait for the message of this id.
	Through string `json:"through,omitempty"`
	// ArchiveID names the original to read. A message's id works too.
	ArchiveID string `json:"archive_id,omitempty"`
	// Call is the model's call that a lookup answers, as [ToolCallOf] takes it. Over HTTP
	// it is the body.
	Call any `json:"call,omitempty"`
}

// Records is one page of records.
type Records struct {
	Records []Record `json:"records"`
	// Total counts those of all pages.
	Total int `json:"total"`
	// Next is the cursor of the next page, empty on the last.
	Next string `json:"next,omitempty"`
	// Proxy adds up the proxy's requests, for the tenant or else for all. Deleting a record takes
	// nothing off. Only the first page has it, and only without Q and User.
	Proxy *ProxyUsage `json:"proxy,omitempty"`
}

// Record describes one conversation.
type Record struct {
	Record string `json:"record"`
	// Title and User repeat those of Options.
	Title   string   `json:"title,omitempty"`
	User    string   `json:"user,omitempty"`
	Topic   string   `json:"topic"`
	Anchor  string   `json:"anchor"`
	Options Settings `json:"options"`
	// Messages counts all that were accepted, Removed those of them that were erased, and
	// Settled those that are judged, archived and evicted as due.
	Messages int    `json:"messages"`
	Removed  int    `json:"removed,omitempty"`
	Settled  int    `json:"settled"`
	Summary  string `json:"summary"`
	// Run is the agent's run in progress, if any.
	Run          *Run          `json:"run"`
	Elicitations []Elicitation `json:"elicitations"`
	Tokens       Tokens        `json:"tokens"`
	Usage        RecordUsage   `json:"usage"`
	// Seq is the number of the record's latest event.
	Seq       uint64    `json:"seq"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Tokens compares the whole history with what Echo keeps of it. Both count
// each message as a context does.
type Tokens struct {
	History int `json:"history"`
	Window  int `json:"window"`
}

// RecordUsage is what a record has spent on models.
type RecordUsage struct {
	Verdicts  Usage `json:"verdicts"`
	Labels    Usage `json:"labels"`
	Summaries Usage `json:"summaries"` // stubs too
	Agent     Usage `json:"agent"`
	// Proxy is what the application's own model was sent, if that went through the proxy.
	Proxy *ProxyUsage `json:"proxy,omitempty"`
}

// States of a stored message.
const (
	StatusPending  = "pending"
	StatusIncluded = "included"
	StatusExcluded = "excluded"
	StatusEvicted  = "evicted"
	StatusRewound  = "rewound"
)

// Stored is a message as it was sent, and where it stands.
type Stored struct {
	ID        string `json:"id"`
	N         int    `json:"n"`
	Author    string `json:"author"`
	Status    string `json:"status"`
	Reason    string `json:"reason"`
	Pinned    bool   `json:"pinned"`
	ArchiveID string `json:"archive_id"`
	// Stub is what stands for the message while it is archived.
	Stub   string `json:"stub,omitempty"`
	Tokens int    `json:"tokens"`
	// Judge is "llm" if the Synapse gave the verdict, and "fallback" if the local judge stood in for it.
	Judge string `json:"judge,omitempty"`
	// Compacted is the Through of the stepped compaction that made its stub.
	Compacted int `json:"compacted,omitempty"`
	// Stop and Failure tell of the run that the message asked for: why it finished, unless that
	// is StopEnd, or the code with which it failed.
	Stop    string `json:"stop,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Memories are what the agent or the proxy showed the model for this reply, as far as their
	// records still have it. Each Text is the passage. Only a page of messages has them.
	Memories []Find `json:"memories,omitempty"`
	// Score orders the results of a search.
	Score float64 `json:"score,omitempty"`
	// Message is the original. The fields above repeat its ID and Author so
	// that the JSON has them even when they are empty.
	Message
}

// Messages is a page of messages, or the results of a search.
type Messages struct {
	Messages []Stored `json:"messages"`
	// Next is the "after" of the next page, 0 on the last.
	Next int `json:"next,omitempty"`
}

// Context is what to send to a model. In it, each tool call has a unique id
// and its result directly behind it.
type Context struct {
	Tokens   int              `json:"tokens"`
	Messages []ContextMessage `json:"messages"`
	// Tools are there if the read asked for them. Tokens then counts them too.
	Tools []ToolDefinition `json:"tools,omitempty"`
}

// Kinds of [ContextMessage] that are not a message as it was sent.
const (
	KindSystem      = "system"      // the record's system prompt, or a late system message in the user's role
	KindSummary     = "summary"     // the running summary
	KindStub        = "stub"        // stands for an archived message
	KindShortened   = "shortened"   // cut to fit, or without its attachments
	KindPlaceholder = "placeholder" // the result of a call that has none
	KindOrphan      = "orphan"      // a result that has no call, as text
	KindFound       = "found"       // what search found outside the window
	KindMemory      = "memory"      // what search found in another of the user's records
)

// ContextMessage is one message of a [Context]. Its Raw, if it has one, agrees with
// its text and its calls' arguments, and may lack the reasoning that it was sent with. Its
// call ids may differ from those in Raw.
type ContextMessage struct {
	Message
	// N is 0 for what Echo wrote itself.
	N         int    `json:"n,omitempty"`
	Kind      string `json:"kind,omitempty"`
	ArchiveID string `json:"archive_id,omitempty"`
	// Record is the one that a memory is from. The message's ID is then one of that record's.
	Record string `json:"record,omitempty"`
	Tokens int    `json:"tokens"`
}

// Rejection is a rejected command as Echo keeps it for a while.
type Rejection struct {
	Record  string    `json:"record"`
	Subject string    `json:"subject"`
	Time    time.Time `json:"time"`
	Code    string    `json:"code"`
	Error   string    `json:"error"`
	// Payload is the command, without whatever may have been a secret.
	Payload string `json:"payload"`
}
