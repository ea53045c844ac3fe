package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/echo/echo/pkg/events"
)

// optionFlags adds a flag for each option of a record but the agent. Once set is
// parsed, given returns those that were passed.
func optionFlags(set *pflag.FlagSet) (given func() (events.Options, error)) {
	user := set.String("user", "", "the `user` whose record it is")
	title := set.String("title", "", "the record's `title`, for people")
	memory := set.Bool("memory", false, "add what search finds in the user's other records")
	others := presetOptionFlags(set, "")
	return func() (events.Options, error) {
		o, err := others()
		o.User, o.Title, o.Memory = passed(set, "user", *user), passed(set, "title", *title), passed(set, "memory", *memory)
		return o, cmp.Or(err, o.Validate())
	}
}

// presetOptionFlags adds those that mean something for a record alone, with a default for --preset.
func presetOptionFlags(set *pflag.FlagSet, name string) (given func() (events.Options, error)) {
	s := events.DefaultSettings().With(events.Options{Preset: name})
	preset := set.String("preset", name, "`name` of several options, which the other flags override: thrifty, to suit a prompt cache, or classic")
	set.StringVar(&s.Compaction, "compaction", s.Compaction, "`way` to shrink the context: rolling, with every message, or stepped, rarely")
	set.StringVar(&s.System, "system", "", "a system `prompt` that leads every context; --system= takes it away")
	cache := cacheFlags(set, s.Cache)
	set.StringVar(&s.Topic, "topic", s.Topic, "`algorithm`: S or NS, then IMT, NMT<n> or ATE<n>; or none")
	set.BoolVar(&s.Filter, "filter", s.Filter, "exclude messages that are off the topic; --filter=false keeps them")
	set.Float64Var(&s.Sensitivity, "sensitivity", s.Sensitivity, "from 0, which keeps nearly all, to 1, which catches nearly every stray")
	set.IntVar(&s.ShiftAfter, "shift-after", s.ShiftAfter, "consecutive messages that make a new topic")
	set.IntVar(&s.Capacity, "capacity", s.Capacity, "messages in the window; 0 is unlimited")
	set.IntVar(&s.MaxTokens, "max-tokens", s.MaxTokens, "tokens in the context; 0 is unlimited")
	set.BoolVar(&s.Archive, "archive", s.Archive, "replace long messages with stubs; --archive=false keeps them whole")
	set.IntVar(&s.ArchiveOver, "archive-over", s.ArchiveOver, "tokens past which a message is long")
	set.IntVar(&s.KeepRecent, "keep-recent", s.KeepRecent, "newest messages that stay whole; 0 archives on arrival")
	set.BoolVar(&s.Summary, "summary", s.Summary, "keep a summary of evicted messages; --summary=false keeps none")
	return func() (events.Options, error) {
		o := events.Options{
			Filter: passed(set, "filter", s.Filter), Sensitivity: passed(set, "sensitivity", s.Sensitivity),
			ShiftAfter: passed(set, "shift-after", s.ShiftAfter), Capacity: passed(set, "capacity", s.Capacity),
			MaxTokens: passed(set, "max-tokens", s.MaxTokens), Archive: passed(set, "archive", s.Archive),
			ArchiveOver: passed(set, "archive-over", s.ArchiveOver), KeepRecent: passed(set, "keep-recent", s.KeepRecent),
			Summary: passed(set, "summary", s.Summary), Preset: strings.ToLower(*preset), System: passed(set, "system", s.System), Cache: cache(),
		}
		if set.Changed("compaction") {
			o.Compaction = strings.ToLower(s.Compaction)
		}
		if set.Changed("topic") {
			o.Topic = s.Topic
			if _, err := events.ParseAlgorithm(o.Topic); err != nil {
				return o, err
			}
		}
		return o, o.Validate()
	}
}

// cacheFlags adds the flags of the provider's cache. Given returns nil if none was passed.
func cacheFlags(set *pflag.FlagSet, c events.Cache) (given func() *events.CacheOptions) {
	set.Float64Var(&c.Read, "cache-read", c.Read, "price of a token that the provider has cached, as a `ratio` to plain input")
	set.Float64Var(&c.Write, "cache-write", c.Write, "price of caching a token, as a `ratio` to plain input")
	set.StringVar(&c.Lifetime, "cache-lifetime", c.Lifetime, "`duration` for which the provider keeps an unused prefix")
	return func() *events.CacheOptions {
		o := events.CacheOptions{Read: passed(set, "cache-read", c.Read), Write: passed(set, "cache-write", c.Write)}
		if set.Changed("cache-lifetime") {
			o.Lifetime = c.Lifetime
		}
		if o == (events.CacheOptions{}) {
			return nil
		}
		return &o
	}
}

func passed[T any](set *pflag.FlagSet, name string, value T) *T {
	if !set.Changed(name) {
		return nil
	}
	return &value
}

// agentOptionFlags is optionFlags with the agent.
func agentOptionFlags(set *pflag.FlagSet) (given func() (events.Options, error)) {
	agent := set.String("agent", "", "`name` of the configured agent that replies")
	others := optionFlags(set)
	return func() (events.Options, error) {
		o, err := others()
		o.Agent = *agent
		if err != nil {
			return o, err
		}
		return o, o.Validate()
	}
}
