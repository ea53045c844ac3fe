package embedding

import (
	"encoding/json"
	"fmt"
	"os"
)

// A vocabulary splits text into tokens.
type vocabulary interface {
	tokens(text string) []int32
	// size is one more than the highest token.
	size() int
}

// A tokenizerSpec is the part of tokenizer.json that is read.
type tokenizerSpec struct {
	Normalizer struct{ Lowercase *bool }
	Added      []struct{ ID int } `json:"added_tokens"`
	Model      struct {
		Type  string
		Vocab json.RawMessage
	}
}

func readVocabulary(path string) (vocabulary, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var spec tokenizerSpec
	if err := json.Unmarshal(data, &spec); err != nil {
		return nil, err
	}
	switch spec.Model.Type {
	case "WordPiece":
		return newWordPiece(spec)
	case "Unigram":
		return newUnigram(spec)
	}
	return nil, fmt.Errorf("the tokenizer's type is %q: want WordPiece or Unigram", spec.Model.Type)
}
