package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/echo/echo/pkg/events"
)

// ContextOptions shape one read of the context.
type ContextOptions struct {
	// MaxTokens replaces the record's budget, if it is not 0.
	MaxTokens int
	// Reserve is taken off the budget, for what the caller adds to the request.
	Reserve int
	// Found are positions that search found, best first.
	Found []int
}

// scanLimit bounds how far back a read looks outside the window, when the later
// stages are far behind or a long run of messages is excluded.
const scanLimit = 2048

// Context returns what to send to a model. It is valid however far behind the
// later stages are. The State must have the log, topic and window heads from one
// moment.
func (s *State) Context(o ContextOptions) (events.Context, error) {
	log := s.log()
	if err := s.exists(); err != nil {
		return events.Context{}, err
	}
	budget := orUnlimited(cmp.Or(o.MaxTokens, log.Settings.MaxTokens)) - o.Reserve
	capacity := orUnlimited(log.Settings.Capacity)
	plan := contextPlan{budget: budget, capacity: capacity, summary: s.summaryMessage()}
	for _, u := range s.units(s.candidates(capacity, budget)) {
		switch {
		case u.pinned:
			plan.pinned = append(plan.pinned, u)
		case u.leader == log.User:
			plan.user = &u
		default:
			plan.rest = append(plan.rest, u)
		}
	}
	if plan.user != nil && plan.fixedCost() > budget {
		plan.user = new(s.newUnit([]*entry{s.entry(log.User)}, func(int) bool { return true }))
	}
	if s.err != nil {
		return events.Context{}, s.err
	}
	if cost := plan.fixedCost(); cost > budget {
		return events.Context{}, events.Errorf(events.CodeOverBudget,
			"the system, pinned and latest user messages need %d tokens, and the budget is %d; raise max_tokens, or unpin or remove one",
			cost+o.Reserve, budget+o.Reserve)
	}
	chosen := plan.choose()
	if plan.found = s.foundMessages(o.Found, chosen, min(budget/4, budget-plan.fixedCost())); len(plan.found) > 0 {
		chosen = plan.choose()
	}
	return chosen.assemble(), s.err
}

// candidates returns the positions that may be in the context, in no order: the
// pinned, the window, what has yet to reach it, and the open turn.
func (s *State) candidates(capacity, budget int) []int {
	log, t, w := s.log(), s.topic(), s.window()
	all := slices.Clone(log.Pinned)
	if log.User != 0 {
		all = append(all, log.User)
	}
	for _, slot := range w.Slots {
		all = append(all, slot.N)
	}
	undecided := span(max(w.Decisions+1, t.Decisions-scanLimit), t.Decisions)
	tail := span(max(1, min(w.Cursor+1, log.User-1), log.Count-Batch+1), log.Count)
	s.fetch(slices.Concat(keysOf(entryKey, all), keysOf(decisionKey, undecided), keysOf(entryKey, tail), keysOf(verdictKey, tail))...)
	for _, k := range undecided {
		if c := need[control](s, decisionKey(k)); c.Kind == kindInclude {
			all = append(all, c.N)
		}
	}
	return append(all, s.tail(capacity, budget)...)
}

// tail walks back over the open turn and the messages that the archive stage has
// not seen, until it has more than a context can hold.
func (s *State) tail(capacity, budget int) []int {
	log, t, w := s.log(), s.topic(), s.window()
	var found []int
	open, tokens := true, 0
	for n := log.Count; n > 0 && len(found) <= capacity && tokens <= budget && s.err == nil; n-- {
		if scanned := log.Count - n; scanned >= scanLimit && scanned > 2*len(found) {
			break
		} else if scanned > 0 && scanned%Batch == 0 {
			next := span(max(1, n-Batch+1), n)
			s.fetch(append(keysOf(entryKey, next), keysOf(verdictKey, next)...)...)
		}
		if n <= w.Cursor && (!open || log.User == 0) {
			break
		}
		excluded := n <= t.Cursor && need[verdict](s, verdictKey(n)).excluded()
		open = open && log.User != 0 && (n >= log.User || excluded)
		if (excluded && open) || (!excluded && n > w.Cursor) {
			found = append(found, n)
			if cost := s.entry(n).Tokens + messageOverhead; cost <= budget {
				tokens += cost
			}
		}
	}
	return found
}

// units groups positions into whole units, oldest first.
func (s *State) units(positions []int) []unit {
	log, w := s.log(), s.window()
	leaders := map[int]*entry{}
	var keys []string
	for _, e := range s.entriesAt(positions) {
		if !e.Removed {
			leaders[e.leader()] = e
			if e.Unit != 0 {
				keys = append(keys, resultsKey(e.Unit))
			}
		}
	}
	s.fetch(keys...)

	var groups [][]*entry
	archived := func(n int) bool {
		at, present := w.find(n)
		return !present || w.Slots[at].Archived
	}
	for _, leader := range slices.Sorted(maps.Keys(leaders)) {
		members := s.unit(leaders[leader], log.Count)
		for _, e := range members {
			if e.More {
				keys = append(keys, bodyKey(e.N))
			}
			if archived(e.N) && e.TextTokens >= stubbableTokens {
				keys = append(keys, stubKey(e.N))
			}
		}
		groups = append(groups, members)
	}
	s.fetch(keys...)

	units := make([]unit, len(groups))
	for i, members := range groups {
		pinned := slices.Contains(log.Pinned, members[0].N)
		units[i] = s.newUnit(members, func(n int) bool { return !pinned && archived(n) })
		units[i].pinned = pinned
	}
	return units
}
