package extract

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/echo/echo/internal/excerpt"
)

// A draft is a summary that is being added to. All in it follows from its entries' texts
// and order, so it goes on as one that is parsed from its String would.
type draft struct {
	entries []*placed
	// uses counts the entries that have each term.
	uses         map[uint64]*termUses
	tokens, size int
}

type termUses struct{ all, lasting int }

// placed is an entry with its relations to the others.
type placed struct {
	entry
	// uses are those of its terms.
	uses []*termUses
	// repeats counts the later entries that supersede it.
	repeats int
	score   float64
}

func newDraft() *draft { return &draft{uses: map[uint64]*termUses{}} }

func (e entry) lasts() bool { return e.durability >= excerpt.Fact }

// supersedes says that e, if it is the later, says much the same and is no less durable.
func (e *entry) supersedes(earlier *entry) bool {
	return earlier.lasts() && e.durability >= earlier.durability && e.nearlyRepeats(earlier.fact)
}

// add moves a repeat to the end, because the latest word holds.
func (d *draft) add(e entry) {
	for i := len(d.entries) - 1; i >= 0; i-- {
		if d.entries[i].wording == e.wording {
			d.remove(i)
		}
	}
	d.append(e)
}

func (d *draft) append(e entry) {
	p := &placed{entry: e, uses: make([]*termUses, len(e.terms))}
	for i, t := range e.terms {
		if d.uses[t.hash] == nil {
			d.uses[t.hash] = &termUses{}
		}
		p.uses[i] = d.uses[t.hash]
	}
	d.entries = append(d.entries, p)
	d.count(len(d.entries)-1, +1)
}

func (d *draft) remove(i int) {
	d.count(i, -1)
	d.entries = slices.Delete(d.entries, i, i+1)
}

// count adds an entry to all the totals, or takes it from them.
func (d *draft) count(i, sign int) {
	p := d.entries[i]
	d.tokens += sign * (p.tokens + 1)
	d.size += sign * (len(p.text) + 1)
	for _, uses := range p.uses {
		uses.all += sign
	}
	if !p.lasts() {
		return
	}
	for _, uses := range p.uses {
		uses.lasting += sign
	}
	for _, earlier := range d.entries[:i] {
		if p.supersedes(&earlier.entry) {
			earlier.repeats += sign
		}
	}
}

// fits allows a token for each line end, and a few more wherever tokenizer.Count starts
// a new piece inside a word.
func (d *draft) fits(limit int) bool { return d.tokens-1+3*(d.size/512) <= limit }

// prune drops the entries of least worth until the rest fit.
func (d *draft) prune(limit int) {
	for i := len(d.entries) - 1; i >= 0 && !d.fits(limit); i-- {
		if d.entries[i].tokens > limit {
			d.remove(i)
		}
	}
	if d.fits(limit) {
		return
	}
	for i, p := range d.entries {
		p.score = p.worth(float64(i) / float64(len(d.entries)))
	}
	for len(d.entries) > 0 && !d.fits(limit) {
		worst := slices.MinFunc(d.entries, func(a, b *placed) int { return cmp.Compare(a.score, b.score) })
		d.remove(slices.Index(d.entries, worst))
	}
}

// weights put a fact or a rule above all else, unless it has often been superseded.
var weights = [...]float64{excerpt.Passing: 1, excerpt.Possible: 1, excerpt.Told: 2, excerpt.Fact: 20, excerpt.Rule: 30}

// worth is what an entry adds to the others. Its place runs from 0, the oldest, to 1.
func (p *placed) worth(place float64) float64 {
	if p.lasts() {
		return weights[p.durability] * p.plainness * p.novelty() / float64((1+p.repeats)*(1+p.repeats))
	}
	// Each term's weight is shared among the entries that have it.
	information := 0.0
	for i, t := range p.terms {
		information += t.weight / float64(p.uses[i].all)
	}
	// Newer ones count for somewhat more, so that a full summary keeps moving.
	return weights[p.durability] * information * p.factor * (1 + 0.4*place)
}

// novelty is near 1 if the entry has some telling words that no other lasting one has.
// An assistant that repeats a user's words takes nothing from them.
func (p *placed) novelty() float64 {
	own := 0.0
	for i, t := range p.terms {
		own += min(max(t.weight, 1), 2) / float64(p.uses[i].lasting)
	}
	return math.Sqrt(min(own, 3) / 3)
}

func (d *draft) String() string {
	texts := make([]string, len(d.entries))
	for i, p := range d.entries {
		texts[i] = p.text
	}
	return strings.Join(texts, "\n")
}
