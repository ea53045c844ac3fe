package embedding

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// WordStart opens a piece that starts a word.
const WordStart = "▁"

// unknownPenalty is how much less likely than the rarest piece an unknown character is.
const unknownPenalty = 10

// A unigram is a SentencePiece tokenizer: of all ways to spell a word, it takes the
// likeliest. The libraries for it need cgo, or take milliseconds for a sentence.
type unigram struct {
	ids map[string]int32
	// pieces and their scores, which are logs of probabilities, go by token.
	pieces []string
	scores []float32
	// longest is the longest piece, in characters.
	longest      int
	unknownScore float64
}

func newUnigram(spec tokenizerSpec) (*unigram, error) {
	var entries [][2]any
	if err := json.Unmarshal(spec.Model.Vocab, &entries); err != nil {
		return nil, fmt.Errorf("read the vocabulary: %w", err)
	}
	u := &unigram{ids: make(map[string]int32, len(entries)), pieces: make([]string, len(entries)), scores: make([]float32, len(entries))}
	for id, entry := range entries {
		piece, isText := entry[0].(string)
		score, isNumber := entry[1].(float64)
		if !isText || !isNumber {
			return nil, fmt.Errorf("token %d is %v: want a piece and its score", id, entry)
		}
		u.ids[piece], u.pieces[id], u.scores[id] = int32(id), piece, float32(score)
		u.longest = max(u.longest, utf8.RuneCountInString(piece))
		u.unknownScore = min(u.unknownScore, score-unknownPenalty)
	}
	for _, special := range spec.Added {
		if special.ID >= 0 && special.ID < len(u.pieces) {
			delete(u.ids, u.pieces[special.ID])
		}
	}
	return u, nil
}

func (u *unigram) size() int { return len(u.pieces) }

func (u *unigram) tokens(text string) []int32 {
	var tokens []int32
	for word := range strings.FieldsSeq(nmtNFKC(text)) {
		tokens = u.appendPieces(tokens, WordStart+word)
	}
	return tokens
}

// nmtNFKC is SentencePiece's rule of that name, which leaves the wide tilde alone. It also
// folds the few characters that Unicode has added since the tokenizer was made.
func nmtNFKC(text string) string {
	parts := strings.Split(strings.Map(cleanRune, text), "～")
	for i, part := range parts {
		parts[i] = norm.NFKC.String(part)
	}
	return strings.Join(parts, "～")
}

func cleanRune(r rune) rune {
	switch r {
	case '\t', '\n', '\f', '\r', '\u200b', '\u200c', '\u200d', '\u200e', '\u200f', '\ufeff', '▁', utf8.RuneError:
		return ' '
	}
	if 0 < r && r < ' ' || r == '\u007f' || r == '\u008f' || r == '\u009f' {
		return -1
	}
	return r
}

// A spelling is the likeliest way to spell a word up to some byte. Its last piece
// starts at the byte from.
type spelling struct {
	score       float64
	from, token int32
}

const unknownToken = -1

// appendPieces spells a word by Viterbi's method.
func (u *unigram) appendPieces(tokens []int32, word string) []int32 {
	best := make([]spelling, len(word)+1)
	for end := range best[1:] {
		best[end+1].score = math.Inf(-1)
	}
	offer := func(from, end int, token int32, score float64) {
		score += best[from].score
		if score > best[end].score {
			best[end] = spelling{score, int32(from), token}
		}
	}
	for from := range word {
		for end, length := from, 1; end < len(word) && length <= u.longest; length++ {
			_, size := utf8.DecodeRuneInString(word[end:])
			end += size
			if token, known := u.ids[word[from:end]]; known {
				offer(from, end, token, float64(u.scores[token]))
			} else if length == 1 {
				offer(from, end, unknownToken, u.unknownScore)
			}
		}
	}
	before := len(tokens)
	for end := len(word); end > 0; end = int(best[end].from) {
		if best[end].token != unknownToken {
			tokens = append(tokens, best[end].token)
		}
	}
	slices.Reverse(tokens[before:])
	return tokens
}
