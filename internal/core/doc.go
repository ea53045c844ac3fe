// Package core holds Echo's rules. It has no I/O and no clock: a [State] is a
// view of one record's stored fields, a rule reads it and notes what should
// change, and the caller commits that [Change].
//
// A record has four parts, each with a head that one stage owns:
//
//	log     ingest appends messages and controls          Apply
//	topic   folds the log into verdicts and decisions     Judge
//	window  folds those into stubs, evictions, a summary  Archive
//	agent   the runs
//
// Each fold takes one item at a time, and looks at nothing that came later, so
// the result does not depend on where a batch ends.
package core
