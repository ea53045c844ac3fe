// Package store has the three kinds of stage.Store in its folders, and the one
// suite of tests that they all pass.
package store
