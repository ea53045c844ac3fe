package compact_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/echo/echo/internal/core/compact"
)

func (c *chat) edited(o compact.Occasion) []int { return slices.Sorted(maps.Keys(c.thin(o))) }

func TestDue(t *testing.T) {
	tests := []struct {
		name   string
		growth compact.Growth
		want   bool
	}{
		{"a short chat", compact.Growth{Window: 1500, Loose: 1500, Requests: 20, NewTurn: true}, false},
		{"only short messages", compact.Growth{Window: 50_000, Requests: 500, NewTopic: true}, false},
		{"little growth", compact.Growth{Window: 50_000, Loose: 1200, Requests: 1}, false},
		{"little growth, at a new turn", compact.Growth{Window: 50_000, Loose: 1200, Requests: 1, NewTurn: true}, true},
		{"little growth, at a new topic", compact.Growth{Window: 50_000, Loose: 1200, Requests: 1, NewTopic: true}, true},
		{"much growth", compact.Growth{Window: 50_000, Loose: 5000, Requests: 1}, true},
		{"many small steps", compact.Growth{Window: 50_000, Loose: 300, Requests: 20}, true},
	}
	for _, test := range tests {
		if got := compact.Due(test.growth); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}

func TestPricesDecideWhereACompactionStarts(t *testing.T) {
	// An edit of the early result has the user's long message written again.
	var c chat
	early := c.step(`{}`, prose("early", 300))
	c.user(prose("request", 900))
	late := c.step(`{}`, prose("late", 300))
	c.idle(10)
	tests := []struct {
		name     string
		occasion compact.Occasion
		want     []int
	}{
		{"a long run", compact.Occasion{Read: 0.1, Write: 1.25, Requests: 40}, []int{late}},
		{"a young run", compact.Occasion{Read: 0.1, Write: 1.25, Requests: 12}, nil},
		{"a young run at a new turn", compact.Occasion{Read: 0.1, Write: 1.25, Requests: 16, NewTurn: true}, []int{late}},
		{"much before the messages", compact.Occasion{Read: 0.1, Write: 1.25, Requests: 40, Before: 500_000}, nil},
		{"no cache", compact.Occasion{Read: 1, Write: 1, Requests: 12}, []int{early, late}},
		{"free reads", compact.Occasion{Read: 0, Write: 1, Requests: 40}, nil},
		{"a lapse", lapsed, []int{early, late}},
	}
	for _, test := range tests {
		if got := c.edited(test.occasion); !slices.Equal(got, test.want) {
			t.Errorf("%s: edited %v, want %v", test.name, got, test.want)
		}
	}
}

func TestALateCompactionIsForTheNextRequest(t *testing.T) {
	onTime := compact.Occasion{Read: 0.1, Write: 1.25, Requests: 40}
	late := onTime
	late.Late = true

	var c chat
	result := c.step(`{}`, prose("old", 300))
	c.idle(7)
	if now, next := c.edited(onTime), c.edited(late); now != nil || !slices.Equal(next, []int{result}) {
		t.Errorf("of a result that is about to go quiet: edited %v, and late %v", now, next)
	}
	c.step(`{}`, prose("new", 900))
	if now, next := c.edited(onTime), c.edited(late); !slices.Equal(now, []int{result}) || next != nil {
		t.Errorf("before a long result, which a late edit has written twice: edited %v, and late %v", now, next)
	}
}

func TestASmallSavingIsNotWorthALoss(t *testing.T) {
	var c chat
	c.step(`{}`, prose("booking", 30))
	c.idle(40)
	if got := c.edited(lapsed); got != nil {
		t.Errorf("edited %v", got)
	}
}

func TestWhatIsInUseStays(t *testing.T) {
	long := prose("text", 300)
	tests := []struct {
		name string
		// build returns the position of a long message.
		build func(c *chat) int
		stays bool
	}{
		{"a new result", func(c *chat) int { defer c.idle(3); return c.step(`{}`, long) }, true},
		{"a quiet result", func(c *chat) int { defer c.idle(10); return c.step(`{}`, long) }, false},
		{"a file that was named again", func(c *chat) int {
			n := c.step(`{"path":"/src/a.txt"}`, long)
			c.idle(10)
			c.step(`{"command":"wc a.txt"}`, "ok")
			return n
		}, true},
		{"a result of a finished topic", func(c *chat) int {
			n := c.step(`{}`, long)
			c.at(n).Finished = true
			c.idle(4)
			return n
		}, false},
		{"arguments outlast results", func(c *chat) int { defer c.idle(15); return c.step(object("text", long), "ok") - 1 }, true},
		{"a user's words", func(c *chat) int { defer c.idle(100); return c.user(long) }, true},
		{"the plan that a user has agreed to", func(c *chat) int {
			n := c.reply(long)
			c.user("Do that.")
			c.idle(100)
			return n
		}, true},
		{"the plan before that", func(c *chat) int {
			n := c.reply(long)
			c.user("Do that.")
			c.idle(100)
			c.reply("Done.")
			c.user("Now the rest.")
			return n
		}, false},
	}
	for _, test := range tests {
		var c chat
		n := test.build(&c)
		if stays := c.thin(lapsed)[n] == nil; stays != test.stays {
			t.Errorf("%s: stays is %v", test.name, stays)
		}
	}
}

func TestAStrayLeavesWholeOrNotAtAll(t *testing.T) {
	var c chat
	c.at(c.reply("Its question is beyond the horizon.")).Droppable = true
	goes := c.stray("Tell me a joke.", "No.")
	stays := c.stray("And another.", "No.")
	c.at(stays + 1).Fixed = true
	c.user("Back to work.")
	if got := c.edited(lapsed); !slices.Equal(got, []int{goes, goes + 1}) {
		t.Errorf("edited %v", got)
	}
	if got := c.edited(compact.Occasion{Read: 0.1, Write: 1.25, Requests: 100}); got != nil {
		t.Errorf("the cache is written again for small talk: %v", got)
	}
}

func TestANeedTakesTheLeastHarmfulFirst(t *testing.T) {
	var c chat
	request := c.user(each(100, "What about point %d?\n"))
	reply := c.reply(prose("reply", 100))
	older, newer := c.step(`{}`, prose("older", 100)), c.step(`{}`, prose("newer", 100))
	stray := c.step(`{}`, prose("stray", 100))
	c.at(stray).Stray = true

	need := 1
	var want []int
	for _, next := range []int{stray, older, newer, reply, request} {
		want = append(want, next)
		slices.Sort(want)
		if got := c.edited(compact.Occasion{Need: need}); !slices.Equal(got, want) {
			t.Errorf("to save %d tokens: edited %v, want %v", need, got, want)
		}
		need += c.at(next).Tokens
	}
}
