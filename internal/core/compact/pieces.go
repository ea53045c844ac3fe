package compact

import (
	"path"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
)

// pieceBytes is the longest that a piece can be.
const pieceBytes = 240

// A piece is what a stub keeps or leaves out as one: a line, or of a long line a sentence,
// a JSON record or a few whole pairs.
type piece struct {
	// file and number precede the line in a listing, as "a/b.go" and "12:" do in a search's
	// result. body is the rest, with its line break.
	file, number, body string
	// gist is the body without the space around it. Pieces with one gist say the same.
	gist string
	// continues says that it starts neither a line nor a record.
	continues bool
}

func (p piece) indent() int { return len(p.body) - len(strings.TrimLeft(p.body, " \t")) }

// line returns the line's number, or 0.
func (p piece) line() (n int) {
	for i := 0; i < len(p.number) && isDigit(p.number[i]); i++ {
		n = 10*n + int(p.number[i]-'0')
	}
	return n
}

// split returns the pieces of a text.
func split(text string) []piece {
	pieces := make([]piece, 0, strings.Count(text, "\n")+1)
	for line := range strings.Lines(text) {
		file, number, rest := cutLabel(line)
		body := rest
		if len(rest) > pieceBytes {
			body = rest[:pieceEnd(rest)]
		}
		pieces = append(pieces, piece{file: file, number: number, body: body, gist: strings.TrimSpace(body)})
		rest = rest[len(body):]
		for rest != "" {
			continues := !strings.HasSuffix(body, `\n`) && !strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, "[{")
			body = rest[:pieceEnd(rest)]
			pieces = append(pieces, piece{body: body, gist: strings.TrimSpace(body), continues: continues})
			rest = rest[len(body):]
		}
	}
	return pieces
}

// pieceEnd returns where the first piece of a long line ends: at a line break that is
// written as an escape, or else after a record, a pair, a sentence or a word.
func pieceEnd(line string) int {
	start := tokenizer.ClipBytes(line, pieceBytes)
	for _, end := range []string{`\n`, "}, ", "},", "}], ", "}],"} {
		if at := strings.Index(start, end); at >= 0 {
			return at + len(end)
		}
	}
	if len(start) == len(line) {
		return len(line)
	}
	for _, nextPair := range []string{`, "`, `,"`} {
		if at := strings.LastIndex(start, nextPair); at >= 0 && strings.Contains(start, `":`) {
			return at + len(nextPair) - 1
		}
	}
	for _, end := range []string{". ", "。", ", ", " "} {
		if at := strings.LastIndex(start, end); at >= 0 {
			return at + len(end)
		}
	}
	return len(start)
}

// cutLabel takes a line number off a line, and a file's name before that.
func cutLabel(line string) (file, number, rest string) {
	unpadded := strings.TrimLeft(line, " ")
	if n := numberEnd(unpadded, "→", "\t", ":", "|", " |", "-"); n > 0 {
		return "", unpadded[:n], unpadded[n:]
	}
	for i := 1; i < min(len(line), pieceBytes) && inName[line[i-1]]; i++ {
		if line[i] != ':' && line[i] != '-' {
			continue
		}
		if n := numberEnd(line[i+1:], line[i:i+1]); n > 0 && isFile(line[:i]) {
			return line[:i], line[i+1 : i+1+n], line[i+1+n:]
		}
	}
	return "", "", line
}

// isFile says whether a name ends in what could be a file's extension.
func isFile(name string) bool {
	extension := path.Ext(name)
	return len(extension) > 1 && isLower(extension[1]) && !strings.Contains(extension, "-")
}

// numberEnd returns the length of the number and the mark that text starts with, or 0.
// A digit after a colon or a dash makes it a time or a date.
func numberEnd(text string, marks ...string) int {
	digits := 0
	for digits < len(text) && isDigit(text[digits]) {
		digits++
	}
	if digits == 0 || digits > 6 {
		return 0
	}
	for _, mark := range marks {
		rest, found := strings.CutPrefix(text[digits:], mark)
		isTime := (mark == ":" || mark == "-") && rest != "" && isDigit(rest[0])
		if found && !isTime {
			return digits + len(mark)
		}
	}
	return 0
}
