package events

import (
	"cmp"
	"encoding/json"
)

// An Exchange is what the proxy's command has beside its messages. Each message of a proxied
// conversation has a link: a hash of it and of all before it. By the links, ingest passes over
// the messages that the record has, and rewinds those that others replace.
type Exchange struct {
	// After counts the conversation's messages before these, and Link is that of the last of
	// them. If the record does not have it there, the messages are left out.
	After int    `json:"after,omitempty"`
	Link  string `json:"link,omitempty"`
	// Notes has one for each message.
	Notes []ExchangeNote `json:"notes,omitempty"`
	// Ends rewinds whatever the record has beyond these messages.
	Ends bool `json:"ends,omitempty"`
	// Defaults are the options of a record that this creates.
	Defaults *Options `json:"defaults,omitempty"`
	// Reserve is the tokens of the request's system text and tools, which the record lacks.
	Reserve int `json:"reserve,omitempty"`
	// Blind says that the model has no tool to open a stub.
	Blind bool `json:"blind,omitempty"`
	// Usage is added to the record's.
	Usage *ProxyUsage `json:"usage,omitempty"`
}

// An ExchangeNote is what the proxy knows of a message beyond its content.
type ExchangeNote struct {
	Link string `json:"link"`
	// Omitted is the tokens of what was left out of the message, such as media.
	Omitted int `json:"omitted,omitempty"`
	// Rounds are the provider's replies that the client saw as this one message, if the model
	// called ToolRecall in them. RoundTokens is what they and their results add to a request.
	// RoundRoom is the tokens that the results had to share.
	Rounds      []json.RawMessage `json:"rounds,omitempty"`
	RoundTokens int               `json:"round_tokens,omitempty"`
	RoundRoom   int               `json:"round_room,omitempty"`
	// Memories were put before a reply, in so many tokens. Searches has what each search in its
	// rounds found.
	Memories     []Source   `json:"memories,omitempty"`
	MemoryTokens int        `json:"memory_tokens,omitempty"`
	Searches     [][]Source `json:"searches,omitempty"`
}

func (c Command) validateExchange() error {
	x := c.Exchange
	if x == nil {
		return Errorf(CodeInvalid, `exchange needs "exchange"; it is the proxy's command, and an application sends a batch`)
	}
	if (x.After == 0) != (x.Link == "") || !isCount(x.After) || !isCount(x.Reserve) {
		return Errorf(CodeInvalid, "exchange: after and reserve must be counts, and after and link come together")
	}
	for _, note := range x.Notes {
		if err := CheckID("link", note.Link); err != nil {
			return err
		}
		if !isCount(note.Omitted) || !isCount(note.RoundTokens) || !isCount(note.RoundRoom) || !isCount(note.MemoryTokens) {
			return Errorf(CodeInvalid, "exchange: omitted, round_tokens, round_room and memory_tokens must be counts")
		}
	}
	for _, options := range []*Options{c.Options, x.Defaults} {
		if err := cmp.Or(options, &Options{}).Validate(); err != nil {
			return err
		}
	}
	if len(c.Messages) == 0 {
		return nil
	}
	return validateBatch(c.Messages)
}

func isCount(n int) bool { return n >= 0 && n <= 1_000_000_000 }

// ProxyUsage adds up requests that went through the proxy.
type ProxyUsage struct {
	// Requests counts those that the provider answered, and Recalls the calls of ToolRecall.
	Requests int `json:"requests"`
	Recalls  int `json:"recalls"`
	// These four are as the provider reported them, for all rounds. InputTokens includes those
	// that were read from its cache, and those that were written to it.
	InputTokens      int `json:"input_tokens"`
	CachedTokens     int `json:"cached_tokens"`
	CacheWriteTokens int `json:"cache_write_tokens"`
	OutputTokens     int `json:"output_tokens"`
	// These two are Echo's own count: of the input that it sent in all rounds, and of the whole
	// histories that the client sent.
	SentTokens    int `json:"sent_tokens"`
	HistoryTokens int `json:"history_tokens"`
	// These three are costs of input, in tokens at the plain price, by the record's option Cache.
	// InputCost is that of the reported tokens. SentCost and HistoryCost are estimates, with a
	// cache that has whatever the request before had in common with each.
	InputCost   int `json:"input_cost,omitempty"`
	SentCost    int `json:"sent_cost,omitempty"`
	HistoryCost int `json:"history_cost,omitempty"`
	// Cacheable counts the requests that the provider's cache should have served, and CacheMisses
	// those of them that it did not. SetupChanges counts the misses at which the client had
	// changed its model, system prompt or tools.
	Cacheable    int `json:"cacheable"`
	CacheMisses  int `json:"cache_misses"`
	SetupChanges int `json:"setup_changes"`
}

// Plus returns the sum of two.
func (u ProxyUsage) Plus(v ProxyUsage) ProxyUsage {
	return ProxyUsage{
		Requests: u.Requests + v.Requests, Recalls: u.Recalls + v.Recalls,
		InputTokens: u.InputTokens + v.InputTokens, CachedTokens: u.CachedTokens + v.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens, OutputTokens: u.OutputTokens + v.OutputTokens,
		SentTokens: u.SentTokens + v.SentTokens, HistoryTokens: u.HistoryTokens + v.HistoryTokens,
		InputCost: u.InputCost + v.InputCost, SentCost: u.SentCost + v.SentCost, HistoryCost: u.HistoryCost + v.HistoryCost,
		Cacheable: u.Cacheable + v.Cacheable, CacheMisses: u.CacheMisses + v.CacheMisses, SetupChanges: u.SetupChanges + v.SetupChanges,
	}
}

// Exchanged says what an exchange came to.
type Exchanged struct {
	// Added counts its messages that were new to the record.
	Added int         `json:"added"`
	Usage *ProxyUsage `json:"usage,omitempty"`
}
