package contexts

import (
	"maps"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// scanLimit bounds how far back a read looks outside the window, when the later
// stages are far behind or a long run of messages is excluded.
const scanLimit = 2048

// A plan is all that could be in a context.
type plan struct {
	// system, pinned and user, the latest user message, cannot be dropped.
	system []message
	pinned []unit
	user   *unit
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
	positions := b.inWindow()
	step := b.latestStep()
	b.turn = b.Log.User
	if len(step) > 0 && step[0] < b.Log.User {
		b.turn = b.Messages.Entry(step[0]).Turn // the user's text has only come with the results
	}
	tail, complete := b.tail(step)
	groups := b.group(slices.Concat(positions, tail, step))
	b.prefetch(groups)
	b.recollect(slices.Concat(groups...))

	p := plan{system: b.system(), complete: complete}
	unseen := b.unseen(step, groups)
	var newest []unit
	begun := false
	for _, members := range groups {
		leader, isSystem := members[0].N, members[0].Role == events.RoleSystem
		begun = begun || !isSystem
		switch {
		case b.awaitsItsOwnRun(members[0]):
		case b.Log.IsPinned(leader):
			u := b.newUnit(members, false)
			u.leads = !b.stepped || !begun
			if isSystem && !u.leads && b.movesSystemFirst() {
				u.messages[0] = asUserText(u.messages[0], events.KindSystem, "System message:\n")
			}
			p.pinned = append(p.pinned, u)
		case leader == b.Log.User:
			p.user = new(b.newUnit(members, b.archivesOnArrival()))
		case slices.Contains(unseen, leader) && !b.interjects(members[0]):
			newest = append(newest, b.newUnit(members, b.archivesOnArrival()).withReasoning())
		default:
			p.rest = append(p.rest, b.newUnit(members, true))
		}
	}
	p.newest = joined(newest)
	p.boundCall = b.firstBoundCall(p)
	if p.boundCall != 0 {
		p.exemptFromCapacity()
	}
	return p
}

// movesSystemFirst says that a late system message would change the start of the request.
func (b *builder) movesSystemFirst() bool {
	return b.run != nil || formats.MovesSystemFirst(b.Format, b.Alternate)
}

// archivesOnArrival says that the record wants stubs even of what the model has not seen.
func (b *builder) archivesOnArrival() bool { return b.Log.Settings.KeepRecent == 0 && !b.stepped }

// inWindow returns, in no order, the pinned messages, the latest user message, the window,
// and what the topic stage has decided to put there. It prefetches the log's end too.
func (b *builder) inWindow() []int {
	log, t, w := &b.Log, &b.Topic, &b.Window
	positions := slices.Clone(log.Pinned)
	if log.User != 0 {
		positions = append(positions, log.User)
	}
	positions = append(positions, b.window.Positions()...)
	unfolded := core.Range(max(w.Decisions+1, t.Decisions-scanLimit), t.Decisions)
	endStart := min(w.Cursor+1, log.User-1)
	end := core.Range(max(1, endStart, log.Count-core.Batch+1), log.Count)
	b.Prefetch(b.Messages.Keys(positions...), b.Decisions.Keys(unfolded...), b.Messages.Keys(end...), b.Verdicts.Keys(end...), b.SystemKeys())
	for _, k := range unfolded {
		if d := b.Decisions.Need(k); d.Kind == core.KindInclude && !b.stepped {
			positions = append(positions, d.N)
		}
	}
	return positions
}

// tail walks back over the open turn and the messages that the archive stage has not
// seen. It returns those that the window lacks and the context should have, and stops
// early when it has more than a context can hold beside the latest step.
func (b *builder) tail(step []int) (found []int, complete bool) {
	inOpenTurn, slots, tokens := b.Log.User != 0 && !b.stepped, 0, 0
	for n, scanned := b.before(b.Log.Count+1), 0; n > 0; n, scanned = b.before(n), scanned+1 {
		folded := n <= b.Window.Cursor
		if folded && !inOpenTurn {
			break
		}
		full := slots > b.capacity || tokens > b.budget
		fruitless := scanned >= scanLimit && scanned > 2*len(found)
		if full || fruitless || b.Err() != nil {
			return found, false
		}
		if scanned%core.Batch == core.Batch-1 {
			next := core.Range(max(1, n-core.Batch), n)
			b.Prefetch(b.Messages.Keys(next...), b.Verdicts.Keys(next...))
		}

		// The open turn takes in the excluded messages directly before its user message.
		excluded := b.isExcluded(n)
		if n < b.Log.User && !excluded && !b.willFollowAStray(n) {
			inOpenTurn = false
		}
		openStray, onItsWay := excluded && inOpenTurn, !excluded && !folded
		if !openStray && !onItsWay {
			continue
		}
		found = append(found, n)
		if !slices.Contains(step, n) {
			slots++
			tokens += b.leastTokens(b.Messages.Entry(n))
		}
	}
	return found, true
}

// isExcluded is false in a stepped context, which a verdict does not change.
func (b *builder) isExcluded(n int) bool {
	return !b.stepped && n <= b.Topic.Cursor && b.Verdicts.Need(n).Excluded()
}

// willFollowAStray says that a message has no verdict yet, and that its user message is excluded.
func (b *builder) willFollowAStray(n int) bool {
	if n <= b.Topic.Cursor {
		return false
	}
	turn := b.Messages.Entry(n).Turn
	return turn != 0 && b.isExcluded(turn)
}

// leastTokens is 0 for a message that is cut or left out in any case.
func (b *builder) leastTokens(e core.Entry) int {
	if cost := e.Tokens + core.MessageOverhead; cost <= b.budget {
		return cost
	}
	return 0
}

// group returns the whole units that positions belong to, oldest first.
func (b *builder) group(positions []int) [][]core.Entry {
	byLeader := map[int]core.Entry{}
	var calls []int
	for _, e := range b.Messages.Entries(positions) {
		if e.Removed || e.RewoundBy(b.Log.Controls) {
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
		groups = append(groups, b.Messages.Remaining(byLeader[leader], b.Log.Count, b.Log.Controls))
	}
	return groups
}

func (b *builder) prefetch(groups [][]core.Entry) {
	var bodies, stubs, found []int
	for _, e := range slices.Concat(groups...) {
		if e.HasBody {
			bodies = append(bodies, e.N)
		}
		if b.mayHaveStub(e) {
			stubs = append(stubs, e.N)
		}
		if b.run != nil {
			found = append(found, e.Preface.Found...)
		}
	}
	b.Prefetch(b.Messages.BodyKeys(bodies...), b.Stubs.Keys(stubs...), b.Messages.Keys(found...), b.Messages.BodyKeys(found...))
}

// mayHaveStub says that a message which is not pinned is shown by its stub, if it has one.
func (b *builder) mayHaveStub(e core.Entry) bool {
	if slot, present := b.window.Get(e.N); present {
		return slot.Archived
	}
	return e.Stubbable() && !b.stepped
}

// hasExtra says that no compaction has taken a message's reasoning and preface.
func (b *builder) hasExtra(e core.Entry) bool {
	slot, _ := b.window.Get(e.N)
	return !b.stepped || slot.Extra > 0 || e.N > b.Window.Cursor
}
