// Package core says what a record is stored as, and how a rule may read and change it.
// The rules themselves are in its folders. None of them has I/O or a clock.
//
// A record has four parts, each with a head. A [State] caches one record's fields, and a
// rule gets at them through one of five types, whose fields and methods are all that it can reach:
//
//	[LogTx]     commands, runs    append to the log, and change the runs
//	[TopicTx]   topic             fold the log into verdicts and decisions
//	[WindowTx]  window            fold those into stubs, evictions and a summary
//	[EraseTx]   erase, [Upgrade]  change every part at once
//	[Snapshot]  query, contexts   only read
//
// In each, a head that is a pointer may be changed, and one that is a value may not.
// Nothing announces a change to a head: [State.Change] finds it, and the caller commits it.
package core
