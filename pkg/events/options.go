package events

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// Ways to keep a window within its limits.
const (
	CompactionRolling = "rolling" // a little with every message
	CompactionStepped = "stepped" // rarely and much, so that a provider's prompt cache holds in between
)

// Presets of options.
const (
	PresetClassic = "classic" // the DefaultSettings, but for the agent, the cache, the system prompt, the title, the user and memory
	PresetThrifty = "thrifty" // stepped compaction, no capacity, and 100,000 tokens
)

const thriftyTokens = 100_000

// Options change a record's [Settings]. A field that is empty or nil changes
// nothing.
type Options struct {
	Topic       string   `json:"topic,omitempty"`
	Filter      *bool    `json:"filter,omitempty"`
	Sensitivity *float64 `json:"sensitivity,omitempty"`
	ShiftAfter  *int     `json:"shift_after,omitempty"`
	Capacity    *int     `json:"capacity,omitempty"`
	MaxTokens   *int     `json:"max_tokens,omitempty"`
	Archive     *bool    `json:"archive,omitempty"`
	ArchiveOver *int     `json:"archive_over,omitempty"`
	KeepRecent  *int     `json:"keep_recent,omitempty"`
	Summary     *bool    `json:"summary,omitempty"`
	Agent       string   `json:"agent,omitempty"`

	// Preset sets several options at once. The other fields win over it.
	Preset     string        `json:"preset,omitempty"`
	Compaction string        `json:"compaction,omitempty"`
	Cache      *CacheOptions `json:"cache,omitempty"`
	// System replaces the system prompt, and takes it away if it points to "".
	System *string `json:"system,omitempty"`
	// Title and User are taken away likewise.
	Title  *string `json:"title,omitempty"`
	User   *string `json:"user,omitempty"`
	Memory *bool   `json:"memory,omitempty"`
}

// Settings are the rules in force for a record.
type Settings struct {
	// Topic names the algorithm: see [ParseAlgorithm].
	Topic string `json:"topic"`
	// Filter excludes messages that are not pertinent to the topic.
	Filter bool `json:"filter"`
	// Sensitivity runs from 0, which keeps nearly all, to 1, which catches
	// nearly every stray.
	Sensitivity float64 `json:"sensitivity"`
	// ShiftAfter consecutive messages about one other subject make a new topic.
	ShiftAfter int `json:"shift_after"`
	// Capacity limits the messages in the window, and MaxTokens the tokens in
	// the context. 0 is unlimited.
	Capacity  int `json:"capacity"`
	MaxTokens int `json:"max_tokens"`
	// Archive replaces messages of more than ArchiveOver tokens with stubs,
	// but for the KeepRecent newest and the open turn.
	Archive     bool `json:"archive"`
	ArchiveOver int  `json:"archive_over"`
	KeepRecent  int  `json:"keep_recent"`
	// Summary keeps a running summary of evicted messages.
	Summary bool `json:"summary"`
	// Agent names the configured agent that replies.
	Agent string `json:"agent"`
	// Compaction is CompactionRolling or CompactionStepped.
	Compaction string `json:"compaction"`
	// Cache tells stepped compaction what pays.
	Cache Cache `json:"cache"`
	// System is a system prompt that leads every context.
	System string `json:"system,omitempty"`
	// Title is the record's name for people, and User says whose it is, within its tenant.
	Title string `json:"title,omitempty"`
	User  string `json:"user,omitempty"`
	// Memory adds what search finds in the user's other records to a context with a query, to a
	// run and to a proxied request.
	Memory bool `json:"memory"`
}

// DefaultSettings returns the settings of a record that nothing configured.
func DefaultSettings() Settings {
	return Settings{
		Topic: "NSATE2", Filter: true, Sensitivity: 0.5, ShiftAfter: 3,
		Capacity: 50, MaxTokens: 8000,
		Archive: true, ArchiveOver: 120, KeepRecent: 6,
		Summary: true, Agent: "default",
		Compaction: CompactionRolling, Cache: Cache{Read: 0.1, Write: 1.25, Lifetime: "5m"},
	}
}

// With returns s changed by o, which must be valid.
func (s Settings) With(o Options) Settings {
	s = s.withPreset(o.Preset)
	s.Compaction = cmp.Or(o.Compaction, s.Compaction)
	s.Cache = s.Cache.with(o.Cache)
	override(&s.System, o.System)
	override(&s.Title, o.Title)
	override(&s.User, o.User)
	override(&s.Memory, o.Memory)
	if algorithm, err := ParseAlgorithm(o.Topic); err == nil {
		s.Topic = algorithm.String()
	}
	s.Agent = cmp.Or(o.Agent, s.Agent)
	override(&s.Filter, o.Filter)
	override(&s.Sensitivity, o.Sensitivity)
	override(&s.ShiftAfter, o.ShiftAfter)
	override(&s.Capacity, o.Capacity)
	override(&s.MaxTokens, o.MaxTokens)
	override(&s.Archive, o.Archive)
	override(&s.ArchiveOver, o.ArchiveOver)
	override(&s.KeepRecent, o.KeepRecent)
	override(&s.Summary, o.Summary)
	return s
}

func (s Settings) withPreset(name string) Settings {
	switch name {
	case PresetClassic:
		classic := DefaultSettings()
		classic.Agent, classic.Cache, classic.System = s.Agent, s.Cache, s.System
		classic.Title, classic.User, classic.Memory = s.Title, s.User, s.Memory
		return classic
	case PresetThrifty:
		s.Compaction, s.Capacity, s.MaxTokens = CompactionStepped, 0, thriftyTokens
	}
	return s
}

func override[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// Validate returns an [*Error] that names the first option out of range.
func (o Options) Validate() error {
	if o.Topic != "" {
		if _, err := ParseAlgorithm(o.Topic); err != nil {
			return err
		}
	}
	if o.Agent != "" {
		if err := CheckID("agent", o.Agent); err != nil {
			return err
		}
	}
	if s := o.Sensitivity; s != nil && !(*s >= 0 && *s <= 1) {
		return Errorf(CodeInvalid, "sensitivity %v: want 0 to 1", *s)
	}
	const most = 1_000_000_000
	for _, r := range []struct {
		name      string
		value     *int
		low, high int
	}{
		{"shift_after", o.ShiftAfter, 1, 100},
		{"capacity", o.Capacity, 0, most},
		{"max_tokens", o.MaxTokens, 0, most},
		{"archive_over", o.ArchiveOver, 0, most},
		{"keep_recent", o.KeepRecent, 0, most},
	} {
		if r.value != nil && (*r.value < r.low || *r.value > r.high) {
			return Errorf(CodeInvalid, "%s %d: want %d to %d", r.name, *r.value, r.low, r.high)
		}
	}
	switch {
	case !slices.Contains([]string{"", PresetClassic, PresetThrifty}, o.Preset):
		return Errorf(CodeInvalid, "preset %.40q: want classic or thrifty", o.Preset)
	case !slices.Contains([]string{"", CompactionRolling, CompactionStepped}, o.Compaction):
		return Errorf(CodeInvalid, "compaction %.40q: want rolling or stepped", o.Compaction)
	case o.System != nil && len(*o.System) > MaxTextBytes:
		return Errorf(CodeLimit, "the system prompt has %d bytes; the limit is 512 KiB", len(*o.System))
	case o.System != nil && !utf8.ValidString(*o.System):
		return Errorf(CodeInvalid, "the system prompt is not valid UTF-8")
	}
	return cmp.Or(checkLabel("title", o.Title), checkLabel("user", o.User), o.Cache.validate())
}
