// Package jsontree looks through JSON of any shape.
package jsontree

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
)

// Decode keeps numbers as they were written. What is not JSON gives nil.
func Decode(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return nil
	}
	return tree
}

// Leaves yields all in a tree that is neither a list nor an object.
func Leaves(tree any) iter.Seq[any] {
	return func(yield func(any) bool) { walk(tree, yield) }
}

func walk(tree any, yield func(any) bool) (more bool) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			if !walk(item, yield) {
				return false
			}
		}
	case map[string]any:
		for _, item := range tree {
			if !walk(item, yield) {
				return false
			}
		}
	default:
		return yield(tree)
	}
	return true
}

// Texts returns the strings and numbers in a JSON value that have at least so many
// bytes, longest first.
func Texts(data []byte, least int) []string {
	var texts []string
	for leaf := range Leaves(Decode(data)) {
		switch leaf := leaf.(type) {
		case string:
			texts = append(texts, leaf)
		case json.Number:
			texts = append(texts, leaf.String())
		}
	}
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < least })
}
