package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// A replay tells each record's story in one piece, however the file interleaves
// them: the first as it happens, each of the others once those before it have ended.
type replay struct {
	*console
	*embedded
	// order has the stories that are not yet printed whole, and stories those that
	// have not ended.
	order   []*story
	stories map[string]*story

	records, messages, before, after int
	usage                            events.RecordUsage
}

// A story is one record's part of a replay. Its console writes to held until its
// turn comes.
type story struct {
	*console
	narrator *narrator
	record   string
	held     bytes.Buffer
	ended    bool
	// digests are those of the texts in the file, by message id.
	digests map[string][sha256.Size]byte
	// archives are the archive ids, by message id.
	archives                        map[string]string
	evicted, compactions, fallbacks int
}

func (r *replay) sent(item transcript.Item) {
	s := r.stories[item.Record]
	if s == nil {
		s = r.begin(item.Record)
	}
	if _, repeated := s.digests[item.Message.ID]; !repeated && item.Message.Text != "" {
		s.digests[item.Message.ID] = sha256.Sum256([]byte(item.Message.Text))
	}
	s.narrator.expect(item.Message)
}

func (r *replay) begin(record string) *story {
	own := *r.console
	s := &story{console: &own, narrator: newNarrator(&own), record: record, digests: map[string][sha256.Size]byte{}, archives: map[string]string{}}
	if len(r.order) > 0 {
		s.out = &output{to: &s.held}
	}
	r.records++
	if r.records > 1 {
		s.printf("\n")
	}
	s.printf("%s  %s\n\n", s.paint(bold, record), s.paint(faint, r.describe()))
	r.stories[record], r.order = s, append(r.order, s)
	return s
}

func (r *replay) see(e events.Event) error {
	s := r.stories[e.Record]
	switch e.Type {
	case events.MessageArchived:
		stub := dataOf[events.Archived](e)
		s.archives[stub.ID] = stub.ArchiveID
	case events.ContextCompacted:
		s.compactions++
	case events.MessageEvicted:
		s.evicted++
	case events.MessageIncluded, events.MessageExcluded:
		if dataOf[events.Verdict](e).Fallback {
			s.fallbacks++
		}
	}
	s.narrator.tell(e)
	return r.out.err
}

// end concludes a record's story, and lets those behind it move up.
func (r *replay) end(ctx context.Context, record string) error {
	s := r.stories[record]
	delete(r.stories, record)
	err := r.conclude(ctx, s)
	s.ended = true
	for len(r.order) > 0 && r.order[0].ended {
		r.order = r.order[1:]
		if len(r.order) > 0 {
			next := r.order[0]
			r.printf("%s", &next.held)
			next.out, next.held = r.out, bytes.Buffer{}
		}
	}
	return err
}

func (r *replay) finish(ctx context.Context) error {
	for _, s := range slices.Clone(r.order) {
		if s.ended {
			continue
		}
		if err := r.end(ctx, s.record); err != nil {
			return err
		}
	}
	if r.records > 1 {
		r.printf("\n%s\n", r.paint(bold, "All "+count(r.records, "record")))
		r.field("Messages", strconv.Itoa(r.messages))
		r.field("Tokens", describeSaving(r.before, r.after))
		r.field("Model", describeUsage(r.usage))
	}
	return nil
}

// conclude prints a record's final window and totals.
func (r *replay) conclude(ctx context.Context, s *story) error {
	record, err := r.reader.Record(ctx, s.record)
	if hasCode(err, events.CodeNotFound) {
		return nil // all of its messages were rejected
	} else if err != nil {
		return err
	}
	s.printf("\n%s  %s\n\n", s.paint(bold, "Final window"), s.paint(faint, "what a model would be sent"))
	window, err := r.reader.Context(ctx, s.record, events.Query{})
	switch {
	case hasCode(err, events.CodeOverBudget):
		window.Tokens = record.Tokens.Window
		s.printf("  %s\n", s.paint(bad, safe(err.Error())))
	case err != nil:
		return err
	}
	for _, m := range window.Messages {
		s.printContextMessage(m, false, sentUntil(record.Options, s.narrator.excluded(m.ID)))
	}
	s.printf("\n")
	s.field("Topic", describeTopic(record))
	s.field("Messages", fmt.Sprintf("%d in all: %d excluded, %d archived, %d evicted", record.Messages, s.narrator.strays(), len(s.archives), s.evicted))
	if len(s.archives) > 0 {
		if err := r.checkStubs(ctx, s); err != nil {
			return err
		}
		s.field("Archive", count(len(s.archives), "original")+" recalled byte for byte")
	}
	if s.compactions > 0 {
		s.field("Compacted", count(s.compactions, "time"))
	}
	s.field("Tokens", describeSaving(record.Tokens.History, window.Tokens))
	s.field("Model", describeUsage(record.Usage)+describeFallbacks(s.fallbacks))
	r.messages, r.before, r.after = r.messages+record.Messages, r.before+record.Tokens.History, r.after+window.Tokens
	r.usage = addUsage(r.usage, record.Usage)
	return nil
}

// sentUntil says what takes a stray out of the context. It is empty for another message.
func sentUntil(s events.Settings, stray bool) string {
	switch {
	case !stray:
		return ""
	case s.Compaction == events.CompactionStepped:
		return "a compaction"
	}
	return "the talk moves on"
}

func (r *replay) checkStubs(ctx context.Context, s *story) error {
	for id, archiveID := range s.archives {
		original, err := r.reader.Recall(ctx, s.record, archiveID)
		if err != nil {
			return err
		}
		if sent, known := s.digests[id]; known && sent != sha256.Sum256([]byte(original.Text)) {
			return fmt.Errorf("archive %s of record %s differs from message %s in the file", archiveID, s.record, id)
		}
	}
	return nil
}
