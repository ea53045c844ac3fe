package core_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/core"
)

func load(fields map[string]string, parts []core.Part) *core.State {
	return core.NewState("r", func(keys []string) (values [][]byte, _ error) {
		for _, key := range keys {
			var value []byte
			if text, ok := fields[key]; ok {
				value = []byte(text)
			}
			values = append(values, value)
		}
		return values, nil
	}, parts)
}

func keys[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }

func TestAChangeToAHeadNeedsNoAnnouncing(t *testing.T) {
	s := load(map[string]string{"h:agent": `{"run":{"id":"r1","n":1,"message":"m","agent":"a","calls":[{"id":"c","name":"f","key":"k"}]}}`}, core.AllParts)
	s.BeginErase().Agent.Run.Calls[0].Tries++
	c, err := s.Change("v")
	if err != nil || keys(c.Set) != "h:agent h:agent:v h:log:v" || !strings.Contains(string(c.Set["h:agent"]), `"tries":1`) {
		t.Errorf("got %q, %v", c.Set, err)
	}
	if got := keys(c.Expect); got != "epoch h:agent:v h:log:v h:topic:v h:window:v" {
		t.Errorf("it expects %s", got)
	}
}

func TestAHeadThatIsOnlyReadMayNotChange(t *testing.T) {
	s := load(map[string]string{"h:log": `{"pinned":[1], "count":1, "from_elsewhere":true}`}, core.TopicParts)
	tx := s.BeginTopic()
	if c, err := s.Change("v"); err != nil || !c.Empty() {
		t.Errorf("with nothing changed: %q, %v", c.Set, err)
	}
	tx.Log.Pinned[0] = 2
	if _, err := s.Change("v"); err == nil || !strings.Contains(err.Error(), "may only read") {
		t.Errorf("got %v", err)
	}
}

func TestAnEventAloneCannotBeCommittedTwice(t *testing.T) {
	s := load(nil, core.WindowParts)
	s.BeginWindow().Emit("test", struct{}{})
	if c, err := s.Change("v"); err != nil || keys(c.Set) != "h:window:v" || keys(c.Expect) != "epoch h:window:v" {
		t.Errorf("it sets %q and expects %q: %v", c.Set, c.Expect, err)
	}
}

func TestAHeadFromAnotherMomentIsRefused(t *testing.T) {
	s := load(nil, core.LogParts)
	s.BeginErase()
	if _, err := s.Change("v"); err == nil || !strings.Contains(err.Error(), "was not loaded") {
		t.Errorf("got %v", err)
	}
}
