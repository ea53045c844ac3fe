package reads

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A UserFinder searches all of a user's records.
type UserFinder interface {
	FindForUser(ctx context.Context, q core.UserSearch) ([]core.Hit, error)
	// Passage returns the byte at which so many begin that best match the query.
	Passage(text, query string, bytes int) (from int)
}

// A Searcher finds both ways, and drops what it holds of a record when it is told to.
type Searcher interface {
	Finder
	UserFinder
	Forget(record string)
}

// memoryHits are asked for, since some only repeat the query or each other.
const memoryHits = 6 * lookup.MostMemories

// A person is a user within a tenant.
type person struct{ tenant, user string }

// SearchUser returns the messages of q.User's records that best match q.Q.
func (r *Reader) SearchUser(ctx context.Context, q events.Query) (events.Finds, error) {
	k, badK := bounded("k", q.K, defaultHits, mostHits)
	if err := cmp.Or(checkTenant(q.Tenant), events.CheckUser(q.User), badK, checkQuery(q.Q)); err != nil {
		return events.Finds{}, err
	}
	found, err := r.findFor(ctx, person{q.Tenant, q.User}, core.UserSearch{Query: q.Q, K: k})
	return events.Finds{Messages: found}, err
}

// Remember returns what a record's user has said or been told elsewhere that bears on a text, best
// first. Unasked is that of [core.UserSearch]. Without memory in the settings it finds nothing.
func (r *Reader) Remember(ctx context.Context, record string, settings events.Settings, text string, unasked bool) (memories []lookup.Memory, _ error) {
	if !core.Remembers(settings) || r.Users == nil || strings.TrimSpace(text) == "" {
		return nil, nil
	}
	tenant, _ := events.SplitRecord(record)
	text = tokenizer.ClipBytes(text, mostQueryBytes)
	found, err := r.findFor(ctx, person{tenant, settings.User}, core.UserSearch{Query: text, K: memoryHits, Except: record, Dialogue: true, Unasked: unasked})
	if unasked {
		found = withoutEchoes(found, text)
	}
	for _, m := range firstDistinct(found, lookup.MostMemories) {
		_, name := events.SplitRecord(m.Record)
		source := events.Source{Record: name, N: m.N, From: r.Users.Passage(m.Text, text, lookup.MemoryBytes)}
		memories = append(memories, lookup.Memory{Source: source, Message: m})
	}
	return memories, err
}

// withoutEchoes leaves out the times that the user has sent the same text before, and the replies to
// those. Whoever asks again wants another answer, and may have thrown the first away.
func withoutEchoes(found []events.Find, text string) []events.Find {
	type place struct {
		record string
		n      int
	}
	echoes := map[place]bool{}
	for _, m := range found {
		if m.Role == events.RoleUser && strings.EqualFold(strings.TrimSpace(m.Text), strings.TrimSpace(text)) {
			echoes[place{m.Record, m.N}] = true
		}
	}
	return slices.DeleteFunc(found, func(m events.Find) bool {
		return echoes[place{m.Record, m.N}] || (m.Role == events.RoleAssistant && echoes[place{m.Record, m.N - 1}])
	})
}

// firstDistinct returns up to so many, no two of which say the same.
func firstDistinct(found []events.Find, most int) (distinct []events.Find) {
	for _, m := range found {
		isRepeat := slices.ContainsFunc(distinct, func(other events.Find) bool { return other.Text == m.Text })
		if !isRepeat && len(distinct) < most {
			distinct = append(distinct, m)
		}
	}
	return distinct
}

// Memories implements [lookup.Rememberer].
func (r *Reader) Memories(ctx context.Context, record, text string) ([]lookup.Memory, error) {
	return snapshot(ctx, r, record, func(s *core.Snapshot) ([]lookup.Memory, error) {
		if err := s.Exists(); err != nil {
			return nil, err
		}
		return r.Remember(ctx, record, *s.Log.Settings, text, false)
	})
}

// Recollect returns the memories behind sources that a record has. Anyone who writes to the record
// can name any source, so it gives only what Remember could: the dialogue of the same user.
func (r *Reader) Recollect(ctx context.Context, record string, settings events.Settings, sources []events.Source) (memories []lookup.Memory, _ error) {
	if !core.Remembers(settings) || r.Users == nil {
		return nil, nil
	}
	tenant, _ := events.SplitRecord(record)
	places := make([]core.Hit, len(sources))
	for i, source := range sources {
		if events.CheckID("record", source.Record) == nil {
			places[i] = core.Hit{Record: events.JoinRecord(tenant, source.Record), N: source.N}
		}
	}
	found, err := r.messagesAt(ctx, person{tenant, settings.User}, places)
	for i, m := range found {
		if m.Role == events.RoleUser || m.Role == events.RoleAssistant {
			memories = append(memories, lookup.Memory{Source: sources[i], Message: m})
		}
	}
	return memories, err
}

// addMemories gives each reply those that its model was shown.
func (r *Reader) addMemories(ctx context.Context, s *core.Snapshot, messages []events.Stored) error {
	sources := make([][]events.Source, len(messages))
	for i, m := range messages {
		preface := s.Messages.Entry(m.N).Preface
		sources[i] = slices.Concat(preface.Memories, slices.Concat(preface.Searches...))
	}
	all := slices.Concat(sources...)
	if len(all) == 0 {
		return nil
	}
	readable, err := r.Recollect(ctx, s.Record(), *s.Log.Settings, all)
	for i := range messages {
		for _, memory := range lookup.Among(readable, sources[i]) {
			memory.Message.Text = memory.Passage()
			messages[i].Memories = append(messages[i].Memories, memory.Message)
		}
	}
	return err
}

// findFor completes a search, and checks each hit against its record as that is now.
func (r *Reader) findFor(ctx context.Context, who person, q core.UserSearch) (found []events.Find, err error) {
	q.Owner, q.Now, q.Query = core.OwnerOf(who.tenant, who.user), time.Now().UTC(), tokenizer.ClipBytes(q.Query, mostQueryBytes)
	q.Visit = func(record string, positions []int, visit func(core.Entry, events.Message)) error {
		return r.visit(ctx, record, positions, visit)
	}
	if q.Records, err = r.Store.Holdings(ctx, q.Owner); err != nil {
		return nil, unavailable(err)
	}
	for k := q.K; ; q.K *= 4 { // the index has rewound messages too
		hits, err := r.Users.FindForUser(ctx, q)
		if known, ok := errors.AsType[*events.Error](err); ok {
			return nil, known
		} else if err != nil {
			return nil, events.Errorf(events.CodeTimeout, "the user's records are not all indexed yet; try again, which goes on from there")
		}
		all, err := r.messagesAt(ctx, who, hits)
		found = []events.Find{}
		for _, m := range all {
			if m.Text != "" && len(found) < k {
				found = append(found, m)
			}
		}
		if err != nil || len(found) == k || len(hits) < q.K {
			return found, err
		}
	}
}

func (r *Reader) visit(ctx context.Context, record string, positions []int, visit func(core.Entry, events.Message)) error {
	logs, err := r.logs(ctx, map[string][]int{record: positions})
	if err != nil {
		return err
	}
	for _, n := range positions {
		if e, m, exists := logs[record].At(n); exists {
			visit(e, m)
		}
	}
	return nil
}

// messagesAt returns one for each place, which is zero unless the message is the person's, and
// still part of its conversation.
func (r *Reader) messagesAt(ctx context.Context, who person, places []core.Hit) ([]events.Find, error) {
	positions := map[string][]int{}
	for _, place := range places {
		positions[place.Record] = append(positions[place.Record], place.N)
	}
	logs, err := r.logs(ctx, positions)
	if err != nil {
		return nil, err
	}
	found := make([]events.Find, len(places))
	for i, place := range places {
		log := logs[place.Record]
		e, m, exists := log.At(place.N)
		if exists && log.Settings.User == who.user && !e.Removed && !e.RewoundBy(log.Controls) {
			found[i] = events.Find{
				Record: place.Record, Title: log.Settings.Title, ID: e.ID, N: e.N, Role: e.Role, Author: e.Author,
				Time: e.Time.Time, Text: m.Text, Score: place.Score,
			}
		}
	}
	return found, nil
}

// logs reads some messages of several records, in one round trip.
func (r *Reader) logs(ctx context.Context, positions map[string][]int) (map[string]core.LogSample, error) {
	keys := map[string][]string{}
	for record, some := range positions {
		keys[record] = core.SampleKeys(some)
	}
	values, err := r.Store.FieldsOfEach(ctx, keys)
	if err != nil {
		return nil, unavailable(err)
	}
	logs := map[string]core.LogSample{}
	for record := range positions {
		logs[record] = core.NewLogSample(record, keys[record], values[record])
	}
	return logs, nil
}
