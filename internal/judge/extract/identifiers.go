package extract

import (
	"slices"
	"strings"
	"unicode"
)

const (
	longestIdentifier = 64
	identifiersOfRank = 32
	// cueReach is how many words after a cue an identifier is taken to be its.
	cueReach = 3
)

var cues = set(`id ids code ref reference booking confirmation reservation order ticket invoice number
	pnr tracking account case policy`)

// identifiersIn returns the booking codes, ids and addresses in text, those most
// likely to matter first. It returns about a hundred at most.
func identifiersIn(text string) []string {
	var ranks [3][]string
	sinceCue := cueReach
	for at := 0; at < len(text); {
		var word string
		word, at = nextRun(text, at)
		if word == "" {
			continue
		}
		rank, ok := rankOf(word, sinceCue < cueReach)
		if ok && len(ranks[rank]) < identifiersOfRank && !slices.Contains(ranks[rank], word) {
			ranks[rank] = append(ranks[rank], word)
		}
		sinceCue++
		if ok {
			sinceCue = cueReach
		} else if isCue(word) {
			sinceCue = 0
		}
	}
	var out []string
	for _, id := range slices.Concat(ranks[:]...) {
		if !slices.Contains(out, id) {
			out = append(out, id)
		}
	}
	return out
}

// nextRun returns the run of identifier characters at a position, which may be
// empty, and where to go on.
func nextRun(text string, at int) (run string, next int) {
	if text[at] == '\\' { // the n of a JSON \n starts no word
		if strings.HasPrefix(text[at:], `\\`) {
			return "", at + 1 // it was quoted more than once
		}
		if strings.HasPrefix(text[at:], `\u`) {
			return "", at + len(`\u0000`)
		}
		return "", at + len(`\n`)
	}
	end := at
	for end < len(text) && inIdentifier(text[end]) {
		end++
	}
	return strings.Trim(text[at:end], "-_.@"), max(end, at+1)
}

func inIdentifier(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '-' || c == '_' || c == '.' || c == '@'
}

func isCue(word string) bool {
	last := word[strings.LastIndexAny(word, "_-")+1:]
	return cues[strings.ToLower(last)] || strings.HasSuffix(word, "Id")
}

// rankOf says whether word is an identifier, and how sure that is: 0 is best.
func rankOf(word string, cued bool) (rank int, ok bool) {
	if len(word) < 3 || len(word) > longestIdentifier {
		return 0, false
	}
	var digits, upper, lower int
	for _, r := range word {
		switch {
		case unicode.IsDigit(r):
			digits++
		case unicode.IsUpper(r):
			upper++
		case unicode.IsLower(r):
			lower++
		}
	}
	unit := strings.TrimLeft(word, "0123456789.-") // of 21st, 10am or 3-day
	switch {
	case strings.Contains(word, "@") && strings.Contains(word, "."):
		return 1, true
	case digits == 0:
		return 0, cued && lower == 0 && upper >= 5 && upper <= 8
	case upper == 0 && lower > 0 && lower == len(unit):
		return 0, false
	case len(word) >= 10 && word[4] == '-' && word[7] == '-' && digits >= 8: // a date
		return 2, true
	case cued:
		return 0, true
	case upper+lower > 0:
		return 1, len(word) >= 5 || digits >= 2
	}
	return 2, digits >= 5 && !strings.Contains(word, ".")
}
