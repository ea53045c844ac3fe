package embedding

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordRunes is BERT's limit: a longer word is unknown.
const maxWordRunes = 100

// A wordPiece is BERT's uncased tokenizer.
type wordPiece struct {
	// first holds the pieces that open a word, and later those that go on with
	// one, without their "##".
	first, later map[string]int32
	// longest is the longest piece, in bytes.
	longest int
	highest int32
}

func newWordPiece(spec tokenizerSpec) (*wordPiece, error) {
	if lower := spec.Normalizer.Lowercase; lower != nil && !*lower {
		return nil, errors.New("the tokenizer is cased: want an uncased one")
	}
	var ids map[string]int32
	if err := json.Unmarshal(spec.Model.Vocab, &ids); err != nil {
		return nil, fmt.Errorf("read the vocabulary: %w", err)
	}
	v := &wordPiece{first: make(map[string]int32, len(ids)), later: map[string]int32{}}
	for piece, id := range ids {
		if id < 0 {
			return nil, fmt.Errorf("token %q has the negative id %d", piece, id)
		}
		if rest, ok := strings.CutPrefix(piece, "##"); ok {
			v.later[rest] = id
		} else {
			v.first[piece] = id
		}
		v.longest = max(v.longest, len(piece))
		v.highest = max(v.highest, id)
	}
	return v, nil
}

func (v *wordPiece) size() int { return int(v.highest) + 1 }

func (v *wordPiece) tokens(text string) []int32 {
	var tokens []int32
	for word := range strings.FieldsSeq(normalise(text)) {
		tokens = v.appendPieces(tokens, word)
	}
	return tokens
}

// appendPieces spells a word with the longest pieces first.
func (v *wordPiece) appendPieces(tokens []int32, word string) []int32 {
	if utf8.RuneCountInString(word) > maxWordRunes {
		return tokens
	}
	before := len(tokens)
	for pieces := v.first; word != ""; pieces = v.later {
		end := min(len(word), v.longest)
		for ; end > 0; end-- {
			if id, ok := pieces[word[:end]]; ok {
				tokens = append(tokens, id)
				break
			}
		}
		if end == 0 {
			return tokens[:before]
		}
		word = word[end:]
	}
	return tokens
}

// normalise lowers the case, drops accents and control characters, and sets
// each punctuation mark and ideograph between spaces.
func normalise(text string) string {
	var b strings.Builder
	b.Grow(len(text) + len(text)/4)
	for _, r := range norm.NFD.String(text) {
		switch {
		case 'a' <= r && r <= 'z', r == ' ', '0' <= r && r <= '9':
			b.WriteByte(byte(r))
		case r == '\t', r == '\n', r == '\r':
			b.WriteByte(' ')
		case r == utf8.RuneError, unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		case standsAlone(r):
			b.WriteByte(' ')
			b.WriteRune(r)
			b.WriteByte(' ')
		default:
			b.WriteRune(unicode.ToLower(r))
		}
	}
	return b.String()
}

func standsAlone(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.IsPunct(r) || unicode.Is(unicode.Unified_Ideograph, r)
}
