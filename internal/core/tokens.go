package core

import (
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

// pieceBytes bounds what is encoded at once. Byte-pair encoding is quadratic in
// the length of a word, and a text may be one word of 512 KiB.
const pieceBytes = 512

var encoding = sync.OnceValue(codec.NewO200kBase)

// Tokens counts the tokens of text in the o200k_base encoding. A long text is
// counted in pieces, which can add a token for each piece that has no space.
func Tokens(text string) int {
	total := 0
	for text != "" {
		piece := firstPiece(text)
		total += countPiece(piece)
		text = text[len(piece):]
	}
	return total
}

func countPiece(piece string) int {
	n, err := encoding().Count(piece)
	if err != nil {
		return len(piece) // no token is shorter than a byte
	}
	return n
}

// firstPiece ends before a space where it can, because a token starts there.
func firstPiece(text string) string {
	piece := ClipBytes(text, pieceBytes)
	if space := strings.LastIndexByte(piece, ' '); len(piece) < len(text) && space > 0 {
		return piece[:space]
	}
	return piece
}

// ClipBytes returns the longest start of text that has at most limit bytes and
// cuts no character.
func ClipBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for end := limit; end > 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	if limit < utf8.UTFMax {
		return ""
	}
	return text[:limit] // not UTF-8 to begin with
}

// ClipTokens returns a start of text that has at most limit tokens and cuts no
// character. Its cost depends on limit, not on the length of text.
func ClipTokens(text string, limit int) string {
	end, left := 0, limit
	for end < len(text) {
		piece := firstPiece(text[end:])
		n := countPiece(piece)
		if n > left {
			over := sort.Search(len(piece), func(i int) bool { return countPiece(ClipBytes(piece, i)) > left })
			end += len(ClipBytes(piece, max(over-1, 0)))
			break
		}
		end, left = end+len(piece), left-n
	}
	// The shorter text may fall into other pieces, and so count differently.
	clipped := text[:end]
	for clipped != "" && Tokens(clipped) > limit {
		clipped = ClipBytes(clipped, len(clipped)-1)
	}
	return clipped
}
