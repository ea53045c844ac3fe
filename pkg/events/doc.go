// Package events defines all the JSON that Echo reads and writes: the commands
// that an application publishes, the events that it receives, and the answers
// to reads.
//
// Later releases add fields and event types, so a reader should ignore those
// that it does not know. Commands are strict: see [ParseCommand].
package events
