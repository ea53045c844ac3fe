// Package extract shortens text without a model, by choosing from its words.
package extract

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	speakerBytes  = 40
	sentenceBytes = 240
	// entryBytes is more than any entry made here. A longer line is prose.
	entryBytes = 320
	lineBytes  = 2000
	// sentencesOfLine keeps one long message from pushing all else out.
	sentencesOfLine = 3
	cachedFacts     = 1 << 15
)

// Summariser writes stubs and running summaries. Its results depend on its
// arguments alone, and it is safe for concurrent use.
type Summariser struct {
	mu sync.RWMutex
	// facts saves counting a summary's tokens again for each line added to it.
	facts map[uint64]fact
}

// New returns a Summariser.
func New() *Summariser { return &Summariser{facts: map[uint64]fact{}} }

// An entry is one line of a summary: "speaker: sentence", or a model's prose.
type entry struct {
	text string
	fact
}

// Summarise adds lines to a summary, which may be prose, and returns it in at
// most limit tokens: one sentence a line, oldest first, each behind its speaker.
// Adding lines one by one gives the same as adding them together.
func (s *Summariser) Summarise(summary string, lines []core.Line, limit int) string {
	if len(lines) == 0 {
		return render(prune(s.parse(summary), limit))
	}
	for _, line := range lines {
		// The text is all the state there is, so each line starts from it.
		entries := s.parse(summary)
		for _, text := range entriesOf(line) {
			added := s.entry(text)
			// A repeat moves to the end, because the latest word holds.
			entries = slices.DeleteFunc(entries, func(e entry) bool { return e.wording == added.wording })
			entries = append(entries, added)
		}
		summary = render(prune(entries, limit))
	}
	return summary
}

func (s *Summariser) parse(summary string) []entry {
	entries := make([]entry, 0, strings.Count(summary, "\n")+1+sentencesOfLine)
	for line := range strings.SplitSeq(strings.ToValidUTF8(summary, " "), "\n") {
		if len(line) > entryBytes {
			for _, sentence := range sentences(line) {
				for sentence != "" {
					part := clipBytes(sentence, entryBytes)
					entries = append(entries, s.entry(part))
					sentence = strings.TrimSpace(sentence[len(part):])
				}
			}
		} else if line = strings.TrimSpace(line); line != "" {
			entries = append(entries, s.entry(line))
		}
	}
	return entries
}

func (s *Summariser) entry(text string) entry {
	key := maphash.String(seed, text)
	s.mu.RLock()
	f, ok := s.facts[key]
	s.mu.RUnlock()
	if !ok {
		f = weighEntry(text)
		s.mu.Lock()
		if len(s.facts) >= cachedFacts {
			clear(s.facts)
		}
		s.facts[key] = f
		s.mu.Unlock()
	}
	return entry{text, f}
}

func weighEntry(text string) fact {
	speaker, sentence, said := strings.Cut(text, ": ")
	if !said {
		speaker, sentence = "", text
	}
	f := weigh(sentence)
	f.wording ^= maphash.String(seed, speaker)
	f.tokens = tokenizer.Count(text)
	switch {
	case !said:
		f.factor *= 2 // a model has already chosen it from many
	case strings.HasSuffix(strings.TrimSuffix(speaker, ")"), events.RoleAssistant):
		f.factor *= 0.6 // an assistant can say it again; a user should not have to
	}
	return f
}

// entriesOf returns the line's most informative sentences, in their order.
func entriesOf(line core.Line) []string {
	type candidate struct {
		text    string
		density float64
	}
	var chosen []candidate
	for _, sentence := range sentences(tokenizer.ClipBytes(line.Text, lineBytes)) {
		if len(sentence) > sentenceBytes {
			sentence = Fit(clipBytes(sentence, sentenceBytes*2/3), Identifiers(sentence), sentenceBytes/4)
			sentence = clipBytes(sentence, sentenceBytes) + "…"
		}
		if density := weigh(sentence).density(); density > 0 {
			chosen = append(chosen, candidate{sentence, density})
		}
		if len(chosen) > sentencesOfLine {
			worst := slices.MinFunc(chosen, func(a, b candidate) int { return cmp.Compare(a.density, b.density) })
			at := slices.Index(chosen, worst)
			chosen = slices.Delete(chosen, at, at+1)
		}
	}
	texts := make([]string, len(chosen))
	for i, c := range chosen {
		texts[i] = speakerOf(line) + ": " + c.text
	}
	return texts
}

// speakerOf names the role too wherever the author could be mistaken for one.
func speakerOf(line core.Line) string {
	role := cmp.Or(line.Role, events.RoleUser)
	author := tokenizer.ClipBytes(oneLine(strings.ReplaceAll(line.Author, ":", " ")), speakerBytes)
	lower := strings.ToLower(author)
	switch {
	case author == "" || lower == role:
		return role
	case role != events.RoleUser || strings.Contains(lower, events.RoleSystem) || strings.Contains(lower, events.RoleAssistant):
		return author + " (" + role + ")"
	}
	return author
}

// prune drops the least informative entries until the rest fit.
func prune(entries []entry, limit int) []entry {
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.tokens > limit })
	tokens, size, terms := 0, 0, 0
	for _, e := range entries {
		tokens, size, terms = tokens+e.tokens+1, size+len(e.text)+1, terms+len(e.terms)
	}
	// Joined, the entries cost a token for each line end, and a few more
	// wherever tokenizer.Count starts a new piece inside a word.
	fits := func() bool { return tokens-1+3*(size/512) <= limit }
	if fits() {
		return entries
	}
	for _, i := range worstFirst(entries, terms) {
		tokens, size = tokens-entries[i].tokens-1, size-len(entries[i].text)-1
		entries[i].text = ""
		if fits() {
			break
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.text == "" })
}

// worstFirst orders the entries' indexes by what each adds to the others. Newer
// ones count for somewhat more, so that a full summary keeps moving.
func worstFirst(entries []entry, terms int) []int {
	counts := make(map[uint64]int32, terms)
	for _, e := range entries {
		for _, t := range e.terms {
			counts[t.hash]++
		}
	}
	order, scores := make([]int, len(entries)), make([]float64, len(entries))
	for i, e := range entries {
		order[i], scores[i] = i, e.densityAmong(counts)*(1+0.4*float64(i)/float64(len(entries)))
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	return order
}

func render(entries []entry) string {
	texts := make([]string, len(entries))
	for i, e := range entries {
		texts[i] = e.text
	}
	return strings.Join(texts, "\n")
}
