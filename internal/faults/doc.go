// Package faults tests Echo's promises on real processes, while those, their
// services and their model fail. docs/promises.md says how to run it.
package faults
