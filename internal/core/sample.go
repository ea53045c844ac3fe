package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// A LogSample is the log's head and some of its messages, from one moment. It is how a read of
// one record sees another.
type LogSample struct {
	LogHead
	messages Messages
}

// SampleKeys returns the fields of a sample with the messages at these positions.
func SampleKeys(positions []int) []string {
	m := messagesOf(nil)
	return slices.Concat([]string{headKey(PartLog)}, m.Keys(positions...), m.BodyKeys(positions...))
}

// NewLogSample takes the values of SampleKeys.
func NewLogSample(record string, keys []string, values [][]byte) LogSample {
	s := &State{Record: record, stored: make(map[string][]byte, len(keys)), entries: map[int]Entry{}}
	for i, key := range keys {
		s.stored[key] = values[i]
	}
	return LogSample{LogHead: decodeHead[LogHead](s, PartLog), messages: messagesOf(s)}
}

// At returns the message at one of the sample's positions, and says whether the record has one there.
// A record that cannot be read has none, so that it does not fail the reads of others.
func (l LogSample) At(n int) (e Entry, original events.Message, exists bool) {
	if !l.Exists() || n < 1 || n > l.Count {
		return e, original, false
	}
	e = l.messages.Entry(n)
	original = l.messages.Original(e)
	return e, original, l.messages.state.err == nil
}
