package contexts

import (
	"maps"
	"slices"

	"github.com/echo/echo/internal/core"
)

// scanLimit bounds how far back a read looks outside the window, when the later
// stages are far behind or a long run of messages is excluded.
const scanLimit = 2048

// A plan is all that could be in a context.
type plan struct {
	// pinned and request, the latest user message, cannot be dropped.
	pinned  []unit
	request *unit
	// newest is the tool traffic that the model has yet to see. It is cut, but not dropped.
	newest *unit
	// rest is oldest first.
	rest []unit
	// boundCall is the builder's firstBoundCall.
	boundCall int
	// complete says that the search for candidates has passed none over.
	complete bool
}

func (b *builder) plan() plan {
	positions, complete := b.candidates()
	p := plan{complete: complete}
	groups := b.group(positions)
	newest := b.newestToolTraffic(groups)
	b.prefetch(groups)
	for _, members := range groups {
		leader := members[0].N
		switch {
		case b.Log.IsPinned(leader):
			u := b.newUnit(members, false)
			u.pinned = true
			p.pinned = append(p.pinned, u)
		case leader == b.Log.User:
			p.request = new(b.newUnit(members, b.archivesOnArrival()))
		case leader == newest:
			p.newest = new(b.newUnit(members, b.archivesOnArrival()).withReasoning())
		default:
			p.rest = append(p.rest, b.newUnit(members, true))
		}
	}
	p.boundCall = b.firstBoundCall(p)
	if p.boundCall != 0 {
		p.exemptFromCapacity()
	}
	return p
}

// archivesOnArrival says that the record wants stubs even of what the model has not seen.
func (b *builder) archivesOnArrival() bool { return b.Log.Settings.KeepRecent == 0 }

// candidates returns the positions that may be in the context, in no order: the
// pinned, the window, what has yet to reach it, and the open turn.
func (b *builder) candidates() (positions []int, complete bool) {
	log, t, w := &b.Log, &b.Topic, &b.Window
	positions = slices.Clone(log.Pinned)
	if log.User != 0 {
		positions = append(positions, log.User)
	}
	for _, slot := range w.Slots {
		positions = append(positions, slot.N)
	}
	unfolded := core.Range(max(w.Decisions+1, t.Decisions-scanLimit), t.Decisions)
	tailStart := min(w.Cursor+1, log.User-1)
	tail := core.Range(max(1, tailStart, log.Count-core.Batch+1), log.Count)
	b.Prefetch(b.Messages.Keys(positions...), b.Decisions.Keys(unfolded...), b.Messages.Keys(tail...), b.Verdicts.Keys(tail...))
	for _, k := range unfolded {
		if d := b.Decisions.Need(k); d.Kind == core.KindInclude {
			positions = append(positions, d.N)
		}
	}
	tail, complete = b.tail()
	return append(positions, tail...), complete
}

// tail walks back over the open turn and the messages that the archive stage has not
// seen. It returns those that the window lacks and the context should have, and stops
// early when it has more than a context can hold.
func (b *builder) tail() (found []int, complete bool) {
	inOpenTurn, tokens := b.Log.User != 0, 0
	for n := b.Log.Count; n > 0; n-- {
		folded := n <= b.Window.Cursor
		if folded && !inOpenTurn {
			break
		}
		scanned := b.Log.Count - n
		full := len(found) > b.capacity || tokens > b.budget
		fruitless := scanned >= scanLimit && scanned > 2*len(found)
		if full || fruitless || b.Err() != nil {
			return found, false
		}
		if scanned > 0 && scanned%core.Batch == 0 {
			next := core.Range(max(1, n-core.Batch+1), n)
			b.Prefetch(b.Messages.Keys(next...), b.Verdicts.Keys(next...))
		}

		// The open turn takes in the excluded messages directly before its user message.
		excluded := n <= b.Topic.Cursor && b.Verdicts.Need(n).Excluded()
		if n < b.Log.User && !excluded {
			inOpenTurn = false
		}
		openStray, unseen := excluded && inOpenTurn, !excluded && !folded
		if openStray || unseen {
			found = append(found, n)
			tokens += b.leastTokens(b.Messages.Entry(n))
		}
	}
	return found, true
}

// leastTokens is 0 for a message that may be cut, or is left out in any case.
func (b *builder) leastTokens(e core.Entry) int {
	cost := e.Tokens + core.MessageOverhead
	inNewestUnit := e.IsToolTraffic() && e.Leader() == b.Messages.Entry(b.Log.Count).Leader()
	if inNewestUnit || cost > b.budget {
		return 0
	}
	return cost
}

// group returns the whole units that positions belong to, oldest first.
func (b *builder) group(positions []int) [][]core.Entry {
	byLeader := map[int]core.Entry{}
	var calls []int
	for _, e := range b.Messages.Entries(positions) {
		if e.Removed {
			continue
		}
		byLeader[e.Leader()] = e
		if e.Unit != 0 {
			calls = append(calls, e.Unit)
		}
	}
	b.Prefetch(b.Messages.UnitKeys(calls...))
	var groups [][]core.Entry
	for _, leader := range slices.Sorted(maps.Keys(byLeader)) {
		groups = append(groups, b.Messages.Unit(byLeader[leader], b.Log.Count))
	}
	return groups
}

// newestToolTraffic returns the leader of the unit with the latest message, if that is
// a call or a result in the open turn, or 0.
func (b *builder) newestToolTraffic(groups [][]core.Entry) (leader int) {
	latest := b.Log.User
	for _, members := range groups {
		last := members[len(members)-1]
		if last.N <= latest || b.Log.IsPinned(last.Leader()) {
			continue
		}
		latest, leader = last.N, 0
		if last.IsToolTraffic() {
			leader = last.Leader()
		}
	}
	return leader
}

func (b *builder) prefetch(groups [][]core.Entry) {
	var bodies, stubs []int
	for _, e := range slices.Concat(groups...) {
		if e.HasBody {
			bodies = append(bodies, e.N)
		}
		if b.mayHaveStub(e) {
			stubs = append(stubs, e.N)
		}
	}
	b.Prefetch(b.Messages.BodyKeys(bodies...), b.Stubs.Keys(stubs...))
}

func (b *builder) mayHaveStub(e core.Entry) bool { return e.Stubbable() && b.Window.ShowsStub(e.N) }
