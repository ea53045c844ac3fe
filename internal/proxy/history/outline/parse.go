// Package outline checks JSON and notes where each value is, in one pass. Looking a
// value up, or replacing it, then reads none of the text around it. Package rawjson
// reads the text again for each step, which is too slow for a whole request.
package outline

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
)

// Limits on a text.
const (
	MaxDepth  = 128
	MaxValues = 1 << 20
	// A reader that descends by rereading, as gjson does, reads each byte once for each
	// level above it. Below shallowDepth, that may come to maxDeepBytes.
	shallowDepth = 12
	maxDeepBytes = 64 << 20
)

var errTooComplex = errors.New("the JSON is nested too deep, or has too many values")

// A node is one value. Nodes are in the order of the text, so its children follow it.
type node struct {
	// keyStart and keyEnd enclose the key within its quotes. They are 0 outside an object.
	keyStart, keyEnd int32
	start, end       int32
	// next is the first node that is not within this one.
	next int32
	// escapedKey says that the key has a backslash.
	escapedKey bool
}

type document struct {
	text  string
	nodes []node
}

type parser struct {
	*document
	at        int
	deepBytes int
	tooMuch   bool
}

// Parse returns the one value of a text. It accepts what encoding/json does, within
// the limits.
func Parse(text string) (Value, error) {
	if len(text) > math.MaxInt32 {
		return Value{}, errTooComplex
	}
	const fewValues, bytesPerValue, manyValues = 12, 96, 8192
	p := parser{document: &document{text, make([]node, 0, min(fewValues+len(text)/bytesPerValue, manyValues))}}
	valid := p.value(node{}, 0)
	p.skipSpace()
	if p.tooMuch {
		return Value{}, errTooComplex
	}
	if !valid || p.at < len(text) {
		return Value{}, fmt.Errorf("invalid JSON near byte %d", p.at)
	}
	return Value{p.document, 0}, nil
}

// Of is [Parse] for a text that is known to be JSON. Any other gives the absent value.
func Of(text string) Value {
	v, _ := Parse(text)
	return v
}

// peek returns 0 at the end, which no JSON has.
func (p *parser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) skipSpace() {
	for c := p.peek(); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = p.peek() {
		p.at++
	}
}

// value reads the value for a node that has its key already.
func (p *parser) value(n node, depth int) bool {
	if depth > MaxDepth || len(p.nodes) == MaxValues || p.deepBytes > maxDeepBytes {
		p.tooMuch = true
		return false
	}
	p.skipSpace()
	index, start := len(p.nodes), p.at
	p.nodes = append(p.nodes, n)
	var valid bool
	switch p.peek() {
	case '"':
		valid = p.quoted()
	case '{':
		valid = p.container('}', depth)
	case '[':
		valid = p.container(']', depth)
	case 't':
		valid = p.word("true")
	case 'f':
		valid = p.word("false")
	case 'n':
		valid = p.word("null")
	default:
		valid = p.number()
	}
	if depth > shallowDepth {
		p.deepBytes += p.at - start
	}
	done := &p.nodes[index]
	done.start, done.end, done.next = int32(start), int32(p.at), int32(len(p.nodes))
	return valid
}

func (p *parser) container(closing byte, depth int) bool {
	p.at++
	p.skipSpace()
	if p.take(closing) {
		return true
	}
	for {
		var child node
		if closing == '}' && !p.key(&child) {
			return false
		}
		if !p.value(child, depth+1) {
			return false
		}
		p.skipSpace()
		if !p.take(',') {
			return p.take(closing)
		}
	}
}

func (p *parser) key(n *node) bool {
	p.skipSpace()
	start := p.at
	if p.peek() != '"' || !p.quoted() {
		return false
	}
	n.keyStart, n.keyEnd = int32(start+1), int32(p.at-1)
	n.escapedKey = strings.IndexByte(p.text[start:p.at], '\\') >= 0
	p.skipSpace()
	return p.take(':')
}

func (p *parser) word(word string) bool {
	if !strings.HasPrefix(p.text[p.at:], word) {
		return false
	}
	p.at += len(word)
	return true
}

func (p *parser) number() bool {
	p.take('-')
	if !p.take('0') && !p.digits() {
		return false
	}
	if p.take('.') && !p.digits() {
		return false
	}
	if !p.take('e') && !p.take('E') {
		return true
	}
	if !p.take('+') {
		p.take('-')
	}
	return p.digits()
}

func (p *parser) digits() bool {
	start := p.at
	for c := p.peek(); c >= '0' && c <= '9'; c = p.peek() {
		p.at++
	}
	return p.at > start
}

// quoted reads a string, from its opening quote.
func (p *parser) quoted() bool {
	text, at := p.text, p.at+1
	for {
		at = skipPlain(text, at)
		if at == len(text) || text[at] != '\\' {
			p.at = at
			return p.take('"')
		}
		size := escapeSize(text[at:])
		if size == 0 {
			return false
		}
		at += size
	}
}

// skipPlain returns the place of the next quote, backslash or control character, or the
// end. Nearly all of a request is in strings, so it tests eight bytes at once.
func skipPlain(text string, at int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		b := text[at : at+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// Subtracting sets the high bit of a byte that is below the subtrahend. A borrow
		// may set it in later bytes too, but never in earlier ones.
		quotes, backslashes, controls := (word^ones*'"')-ones, (word^ones*'\\')-ones, word-ones*' '
		found := (quotes | backslashes | controls) &^ word & highBits
		if found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] >= ' ' {
		at++
	}
	return at
}

// escapeSize returns the length of the escape that text starts with, or 0 for a bad one.
func escapeSize(text string) int {
	const short, long = len(`\n`), len(`\u0000`)
	if len(text) < short {
		return 0
	}
	switch text[1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return short
	case 'u':
		if len(text) >= long && isHex(text[2]) && isHex(text[3]) && isHex(text[4]) && isHex(text[5]) {
			return long
		}
	}
	return 0
}

func isHex(c byte) bool { return c >= '0' && c <= '9' || c >= 'a' && c <= 'f' || c >= 'A' && c <= 'F' }
