package core

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/echo/echo/internal/tokenizer"
)

// A Summary is what is kept of evicted messages. It knows where each of its lines came from,
// so that a message can be taken out of it.
type Summary struct {
	Text string `json:"summary,omitempty"`
	// Tokens counts it as it is Shown.
	Tokens int `json:"summary_tokens,omitempty"`
	// Sources has a number for each line. A positive one is the position of the message that
	// the line quotes. Any other line is a model's, and the number is minus the first position
	// of the segment that the model has read.
	Sources []int `json:"sources,omitempty"`
	// Segments has the last position of each such segment, by its first. In a stepped window
	// a segment is what one compaction has evicted. In a rolling one the model rewrites its own
	// lines, so there is one, which begins at 0.
	Segments map[int]int `json:"segments,omitempty"`
	// Condensed is the latest position that a model's line, now or earlier, may have been made from.
	Condensed int `json:"condensed,omitempty"`
	// ArchiveIDs are shown behind the lines of these messages.
	ArchiveIDs map[int]string `json:"archive_ids,omitempty"`
	// LostLines says that lines were taken out, and the summary has yet to be published again.
	// LostSegments are those whose lines were, and which have yet to be summarised again.
	LostLines    bool        `json:"shortened,omitempty"`
	LostSegments map[int]int `json:"lost_segments,omitempty"`
	// Dropped is format 1's word for a summary that has lost all its lines. Upgrade clears it.
	Dropped bool `json:"erased,omitempty"`
}

// SummaryHeading stands before the summary in a context.
const SummaryHeading = "Summary of the earlier conversation:\n"

// SummaryFrame is what a summary costs in a context beside its own tokens. The
// one more is for a token that forms where the two texts meet.
var SummaryFrame = sync.OnceValue(func() int { return tokenizer.Count(SummaryHeading) + 1 + MessageOverhead })

// SummaryLines returns the lines of a summary's text.
func SummaryLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Shown returns the summary as a context has it, below its heading.
func (s *Summary) Shown() string {
	lines := SummaryLines(s.Text)
	for i, source := range s.Sources {
		lastOfSource := i+1 == len(s.Sources) || s.Sources[i+1] != source
		if id := s.ArchiveIDs[source]; id != "" && lastOfSource {
			lines[i] += ArchivedAs(id)
		}
	}
	return strings.Join(lines, "\n")
}

// Cost is what the summary takes of a context.
func (s *Summary) Cost() int {
	if s.Text == "" {
		return 0
	}
	return s.Tokens + SummaryFrame()
}

// Forget drops the lines that may hold text of the messages from first to last.
func (s *Summary) Forget(first, last int) {
	s.drop(func(source int) bool {
		if source > 0 {
			return source >= first && source <= last
		}
		from, through := -source, s.Segments[-source]
		overlaps := from <= last && through >= first
		if overlaps {
			s.LostSegments = withSegment(s.LostSegments, from, through)
		}
		return overlaps
	})
}

// Unquote drops the lines that quote these messages.
func (s *Summary) Unquote(positions []int) {
	s.drop(func(source int) bool { return slices.Contains(positions, source) })
}

func (s *Summary) drop(unwanted func(source int) bool) {
	var kept []string
	var sources []int
	for i, line := range SummaryLines(s.Text) {
		if !unwanted(s.Sources[i]) {
			kept, sources = append(kept, line), append(sources, s.Sources[i])
		}
	}
	if len(sources) < len(s.Sources) {
		s.LostLines = true
		s.Set(strings.Join(kept, "\n"), sources)
	}
}

// Set replaces the lines, and lets go of what only the old ones needed.
func (s *Summary) Set(text string, sources []int) {
	s.Text, s.Sources = text, sources
	s.Segments, s.ArchiveIDs = maps.Clone(s.Segments), maps.Clone(s.ArchiveIDs)
	maps.DeleteFunc(s.Segments, func(from, _ int) bool { return !slices.Contains(sources, -from) })
	maps.DeleteFunc(s.ArchiveIDs, func(n int, _ string) bool { return !slices.Contains(sources, n) })
	s.Tokens = tokenizer.Count(s.Shown())
}

// AddSegment notes what a model has read, and returns the source of its lines.
func (s *Summary) AddSegment(from, through int) (source int) {
	s.Segments = withSegment(s.Segments, from, through)
	s.Condensed = max(s.Condensed, through)
	return -from
}

func withSegment(segments map[int]int, from, through int) map[int]int {
	all := map[int]int{from: max(through, segments[from])}
	for other, end := range segments {
		if other != from {
			all[other] = end
		}
	}
	return all
}

// SummaryCost is what the summary takes of a context, 0 if none is shown.
func (s *Snapshot) SummaryCost() int {
	if !s.Log.Settings.Summary {
		return 0
	}
	return s.Window.Cost()
}
