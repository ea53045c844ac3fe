package events_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/pkg/events"
)

func configure(options string) (events.Command, error) {
	return events.ParseCommand([]byte(`{"type":"configure","options":` + options + "}"))
}

func TestPresetsAndWhatWinsOverThem(t *testing.T) {
	thrifty := func(s *events.Settings) { s.Compaction, s.Capacity, s.MaxTokens = "stepped", 0, 100_000 }
	// Each key is the options of one command after another.
	for commands, change := range map[string]func(*events.Settings){
		`{"preset":"classic"}`:                                       func(*events.Settings) {},
		`{"preset":"thrifty"}`:                                       thrifty,
		`{"max_tokens":500} {"preset":"thrifty"}`:                    thrifty,
		`{"preset":"thrifty"} {}`:                                    thrifty,
		`{"max_tokens":0,"compaction":"rolling","preset":"thrifty"}`: func(s *events.Settings) { s.Capacity, s.MaxTokens = 0, 0 },
		`{"topic":"none"} {"preset":"thrifty"}`:                      func(s *events.Settings) { thrifty(s); s.Topic = "none" },
		`{"preset":"thrifty","topic":"none","system":"S","agent":"a","cache":{"read":0}} {"preset":"classic"}`: func(s *events.Settings) {
			s.System, s.Agent, s.Cache.Read = "S", "a", 0
		},
		`{"cache":{"write":2}} {"cache":{"lifetime":"1h"}}`: func(s *events.Settings) { s.Cache.Write, s.Cache.Lifetime = 2, "1h" },
		`{"system":"A"} {"system":"B"} {"summary":true}`:    func(s *events.Settings) { s.System = "B" },
		`{"system":"A"} {"system":""}`:                      func(*events.Settings) {},
	} {
		got, want := events.DefaultSettings(), events.DefaultSettings()
		change(&want)
		for options := range strings.FieldsSeq(commands) {
			c, err := configure(options)
			if err != nil {
				t.Fatal(err)
			}
			got = got.With(*c.Options)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", commands, diff)
		}
	}
}

func TestABadOptionNamesItsCause(t *testing.T) {
	for options, want := range map[string]string{
		`{"preset":"cheap"}`:           "want classic or thrifty",
		`{"compaction":"Stepped"}`:     "want rolling or stepped",
		`{"cache":{"read":1.5}}`:       "cache.read 1.5: want 0 to 1",
		`{"cache":{"write":0}}`:        "cache.write 0: want 1 to 10",
		`{"cache":{"lifetime":"300"}}`: "such as 5m",
		`{"cache":{"lifetime":"-5m"}}`: "such as 5m",
		`{"cache":{"lifetime":300}}`:   "cache.lifetime: want a string",
		`{"cache":{"ttl":"5m"}}`:       `unknown field "ttl"`,
		`{"cache":true}`:               "cache: want an object",
		`{"system":["Be brief."]}`:     "system: want a string",
		`{"system":"` + strings.Repeat("a", events.MaxTextBytes+1) + `"}`: "the limit is 512 KiB",
	} {
		_, err := configure(options)
		if _, ours := errors.AsType[*events.Error](err); !ours || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: %v; want an error with %q", options, err, want)
		}
	}
}
