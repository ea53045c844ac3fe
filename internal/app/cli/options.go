package cli

import (
	"github.com/spf13/pflag"

	"github.com/echo/echo/pkg/events"
)

// optionFlags adds a flag for each option of a record but the agent. Once set is
// parsed, given returns those that were passed.
func optionFlags(set *pflag.FlagSet) (given func() (events.Options, error)) {
	s := events.DefaultSettings()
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
			Summary: passed(set, "summary", s.Summary),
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
