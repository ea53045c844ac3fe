package core

import (
	"time"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// The system prompt may be long, so it has a field of its own. The settings in heads and
// controls lack it, and have its cost beside them.

// Configure replaces the record's settings from here on.
func (tx *LogTx) Configure(settings events.Settings) {
	log, prompt, before := tx.Log, settings.System, tx.Settings()
	newSystem := prompt != before.System
	if newSystem {
		log.SystemCost, tx.state.change.Set[systemKey] = 0, nil
	}
	if newSystem && prompt != "" {
		log.SystemCost = tokenizer.Count(prompt) + MessageOverhead
		tx.state.write(systemKey, prompt)
	}
	if settings.User != before.User {
		tenant, _ := events.SplitRecord(tx.Record())
		log.Owner = OwnerOf(tenant, settings.User)
	}
	settings.System = ""
	log.Settings = &settings
	tx.AppendControl(Control{Kind: events.CommandConfigure, Settings: &settings, SystemCost: log.SystemCost, NewSystem: newSystem})
}

// Settings returns the record's, with the system prompt.
func (tx *LogTx) Settings() events.Settings { return wholeSettings(tx.state, tx.Log) }

// Settings returns the record's, with the system prompt. That may be a later one than the heads know.
func (s *Snapshot) Settings() events.Settings { return wholeSettings(s.state, &s.Log) }

func wholeSettings(s *State, log *LogHead) (settings events.Settings) {
	if log.Exists() {
		settings = *log.Settings
	}
	if log.SystemCost > 0 {
		settings.System, _ = read[string](s, systemKey)
	}
	return settings
}

// SystemKeys returns the fields that Settings needs, for Prefetch.
func (s *Snapshot) SystemKeys() []string {
	if s.Log.SystemCost == 0 {
		return nil
	}
	return []string{systemKey}
}

// Stepped says whether settings ask for stepped compaction.
func Stepped(settings events.Settings) bool { return settings.Compaction == events.CompactionStepped }

// Remembers says that memory is on, and that there is a user to remember.
func Remembers(settings events.Settings) bool { return settings.Memory && settings.User != "" }

// Lapsed says whether a cache has lost a prefix that was not used for so long.
func Lapsed(cache events.Cache, idle time.Duration) bool {
	lifetime, err := time.ParseDuration(cache.Lifetime)
	return err == nil && idle > lifetime
}
