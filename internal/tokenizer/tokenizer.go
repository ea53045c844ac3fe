// Package tokenizer counts and cuts text in the tokens that all of Echo's budgets are in.
package tokenizer

import (
	"hash/maphash"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

// pieceBytes bounds what is encoded at once. Byte-pair encoding is quadratic in
// the length of a word, and a text may be one word of 512 KiB.
const pieceBytes = 512

var encoding = sync.OnceValue(codec.NewO200kBase)

// Count counts the tokens of text in the o200k_base encoding. A long text is
// counted in pieces, which can add a token for each piece that has no space.
func Count(text string) int {
	total := 0
	for text != "" {
		piece := firstPiece(text)
		total += countPiece(piece)
		text = text[len(piece):]
	}
	return total
}

// countPiece counts word by word, which gives the same. Most words have been counted before.
func countPiece(piece string) int {
	total, start := 0, 0
	for i := 1; i < len(piece); i++ {
		if parts(piece[i-1], piece[i]) {
			total, start = total+countWord(piece[start:i]), i
		}
	}
	return total + countWord(piece[start:])
}

// parts says that the encoding splits between two bytes, whatever is around them. It knows
// only ASCII, and only enough to take code apart too.
func parts(a, b byte) bool {
	switch {
	case a >= 0x7f || b >= 0x7f:
		return false
	case isLetter(a):
		return !isLetter(b) && b != '\''
	case isDigit(a):
		return !isDigit(b)
	case a == '\n':
		return b > ' ' && b != '/'
	}
	return a > ' ' && (b == ' ' || isDigit(b))
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// counted has the tokens of words lately seen: in each slot, a word's hash with the
// count as its lowest byte. It holds no text.
var (
	counted  [1 << 17]atomic.Uint64
	wordSeed = maphash.MakeSeed()
)

func countWord(word string) int {
	hash := maphash.String(wordSeed, word)
	slot, tag := &counted[hash%uint64(len(counted))], hash&^0xff
	if known := slot.Load(); known&^0xff == tag {
		return int(known & 0xff)
	}
	n, err := encoding().Count(word)
	if err != nil {
		n = len(word) // no token is shorter than a byte
	}
	if n <= 0xff {
		slot.Store(tag | uint64(n))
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

// Clip returns a start of text that has at most limit tokens and cuts no
// character. Its cost depends on limit, not on the length of text.
func Clip(text string, limit int) string {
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
	for clipped != "" && Count(clipped) > limit {
		clipped = ClipBytes(clipped, len(clipped)-1)
	}
	return clipped
}
