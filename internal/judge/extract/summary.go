// Package extract shortens text without a model, by choosing from its words.
package extract

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// entryBytes is more than any entry made here. A longer line is prose.
	entryBytes  = 320
	cachedFacts = 1 << 15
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
// What users say of themselves or demand is the last to go.
// Adding lines one by one gives the same as adding them together.
func (s *Summariser) Summarise(summary string, lines []core.Line, limit int) string {
	d := s.draftOf(summary)
	for _, line := range lines {
		for _, text := range quotesOf(line) {
			d.add(s.entry(text))
		}
		d.prune(limit)
	}
	if len(lines) == 0 {
		d.prune(limit)
	}
	return d.String()
}

// Lasting returns the best of a summary's lines in which users state a fact about
// themselves or a rule, in at most limit tokens.
func (s *Summariser) Lasting(summary string, limit int) string {
	d := newDraft()
	for _, e := range s.parse(summary) {
		if e.lasts() {
			d.append(e)
		}
	}
	d.prune(limit)
	return d.String()
}

func (s *Summariser) draftOf(summary string) *draft {
	d := newDraft()
	for _, e := range s.parse(summary) {
		d.append(e)
	}
	return d
}

func (s *Summariser) parse(summary string) []entry {
	entries := make([]entry, 0, strings.Count(summary, "\n")+1)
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
	f.speaker = maphash.String(seed, speaker)
	f.wording ^= f.speaker
	f.tokens = tokenizer.Count(text)
	switch role := roleOf(speaker); {
	case !said:
		f.factor *= 2 // a model has already chosen it from many
	case role == events.RoleAssistant:
		f.factor *= 0.6 // an assistant can say it again; a user should not have to
	case role == events.RoleUser:
		f.durability = excerpt.DurabilityOf(sentence)
		f.plainness = plainnessOf(sentence)
	}
	return f
}
