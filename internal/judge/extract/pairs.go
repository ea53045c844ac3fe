package extract

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// A pair is a string, a number or a boolean in JSON, with its key.
type pair struct {
	// parent is the key of the object that has it. The items of a list have the list's key.
	parent, key, value string
	// later says that it is in an item of a list other than the first.
	later bool
	// listed says that it is itself an item.
	listed bool
}

// A container is an object or a list that is being read.
type container struct {
	isList bool
	// pair has what is known of the next value.
	pair
	// read counts keys and values.
	read int
}

// deepest is far beyond the nesting of real data.
const deepest = 64

// pairsOf returns the values of a text that is JSON, or JSON Lines, in their order. It
// reads as far as it can, and returns nil for any other text.
func pairsOf(text string) []pair {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "```json"))
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var pairs []pair
	open := []container{{isList: true}}
	for len(open) < deepest {
		in := &open[len(open)-1]
		token, err := decoder.Token()
		if err != nil {
			return ended(pairs, in, text[decoder.InputOffset():], err)
		}
		switch {
		case token == json.Delim('}') || token == json.Delim(']'):
			open = open[:len(open)-1]
		case in.wantsKey():
			in.key, _ = token.(string)
			in.read++
		case token == json.Delim('['):
			open = append(open, container{isList: true, pair: in.next()})
		case token == json.Delim('{'):
			outer := in.next()
			open = append(open, container{pair: pair{parent: outer.key, later: outer.later}})
		default:
			p := in.next()
			if token != nil && token != "" {
				p.value = fmt.Sprint(token)
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func (c *container) wantsKey() bool { return !c.isList && c.read%2 == 0 }

// next returns the pair of the value that is being read.
func (c *container) next() pair {
	p := c.pair
	p.listed = c.isList
	p.later = p.later || c.isList && c.read > 0
	c.read++
	return p
}

// ended returns the pairs of JSON that could be read no further than to rest.
func ended(pairs []pair, in *container, rest string, err error) []pair {
	_, cut, inString := strings.Cut(rest, `"`)
	if errors.Is(err, io.ErrUnexpectedEOF) && inString && !in.wantsKey() && len(cut) > valueBytes {
		p := in.next()
		p.value = cut
		return append(pairs, p)
	}
	// Such as "[1] See below", or a line of JSON before a long report.
	const tolerated = 80
	if _, prose := errors.AsType[*json.SyntaxError](err); prose && (len(pairs) == 0 || pairs[0].key == "" || len(rest) > tolerated*len(pairs)) {
		return nil
	}
	return pairs
}
