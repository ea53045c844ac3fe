package events

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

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
}

// DefaultSettings returns the settings of a record that nothing configured.
func DefaultSettings() Settings {
	return Settings{
		Topic: "NSATE2", Filter: true, Sensitivity: 0.5, ShiftAfter: 3,
		Capacity: 50, MaxTokens: 8000,
		Archive: true, ArchiveOver: 120, KeepRecent: 6,
		Summary: true, Agent: "default",
	}
}

// With returns s changed by o, which must be valid.
func (s Settings) With(o Options) Settings {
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
	return nil
}

// Algorithm says how a record's topic is found. The zero value is "none".
type Algorithm struct {
	// Kind is "IMT", "NMT" or "ATE".
	Kind string
	// N first messages give the anchor.
	N int
	// Strict gives a narrow label and a somewhat higher bar.
	Strict bool
}

var algorithmName = regexp.MustCompile(`^(N?S)(?:IMT|(NMT|ATE)([1-9][0-9]?|100))$`)

// ParseAlgorithm reads a name such as SIMT, NSNMT5, sate2 or none.
func ParseAlgorithm(name string) (Algorithm, error) {
	if strings.EqualFold(name, "none") {
		return Algorithm{}, nil
	}
	parts := algorithmName.FindStringSubmatch(strings.ToUpper(name))
	if parts == nil {
		return Algorithm{}, Errorf(CodeInvalid,
			"topic %.40q: want SIMT, SNMT<n>, SATE<n>, NSIMT, NSNMT<n> or NSATE<n> with n from 1 to 100, or none", name)
	}
	n, _ := strconv.Atoi(cmp.Or(parts[3], "1")) // the pattern admits digits only
	return Algorithm{Kind: cmp.Or(parts[2], "IMT"), N: n, Strict: parts[1] == "S"}, nil
}

// String returns the name that [ParseAlgorithm] reads.
func (a Algorithm) String() string {
	if a.Kind == "" {
		return "none"
	}
	name := "S" + a.Kind
	if !a.Strict {
		name = "N" + name
	}
	if a.Kind != "IMT" {
		name += strconv.Itoa(a.N)
	}
	return name
}
