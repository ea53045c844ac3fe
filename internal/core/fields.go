package core

import (
	"encoding/json"

	fastjson "github.com/goccy/go-json"

	"github.com/echo/echo/pkg/events"
)

// Part names a part of a record, and the stage that works on it.
type Part string

// The parts of a record.
const (
	PartLog    Part = "log"
	PartTopic  Part = "topic"
	PartWindow Part = "window"
	PartAgent  Part = "agent"
)

// The names below, and the JSON of what they hold, are the stored format, which
// docs/architecture.md describes. Changing their meaning needs a new Format.
const (
	epochKey       = "epoch"
	systemKey      = "system"
	formatKey      = "format"
	untracedKey    = "untraced"
	bandsKey       = "topics"
	compactionsKey = "compactions"
)

func headKey(p Part) string    { return "h:" + string(p) }
func versionKey(p Part) string { return "h:" + string(p) + ":v" }

// A family is the fields that share a prefix, with the types of their keys and values.
type family[K Key, V any] string

const (
	entryFields    family[int, Entry]          = "m:"
	bodyFields     family[int, events.Message] = "b:" // if the entry is not all of the message
	resultFields   family[int, []int]          = "u:" // the results of a message's calls
	copyFields     family[int, []int]          = "q:" // the tool results that repeat a message
	controlFields  family[int, Control]        = "c:"
	idFields       family[string, UsedID]      = "i:"
	rejectedFields family[string, bool]        = "r:" // a command or message of this id was rejected
	endingFields   family[int, Ending]         = "e:"
	verdictFields  family[int, Verdict]        = "v:"
	decisionFields family[int, Decision]       = "d:"
	pageFields     family[int, Page]           = "w:" // by their first position
	stubFields     family[int, Stub]           = "s:"
	archiveFields  family[string, int]         = "a:" // from an archive id to its message
)

// Decode is json.Unmarshal for what Encode wrote. The two agree with encoding/json on every
// value, as a test holds, and are several times as fast.
func Decode(data []byte, into any) error { return fastjson.Unmarshal(data, into) }

// Encode marshals one of Echo's own types, which cannot fail.
func Encode(v any) json.RawMessage {
	data, err := fastjson.MarshalWithOption(v, fastjson.DisableHTMLEscape())
	if err != nil {
		panic(err)
	}
	return data
}
