package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// A report is what eval prints. It has the figures of those labels that the file has.
type report struct {
	*Pertinence
	*Shifts
	Records   int                `json:"records"`
	Messages  int                `json:"messages"`
	Judge     string             `json:"judge"`
	Options   events.Settings    `json:"options"`
	Usage     events.RecordUsage `json:"usage"`
	Fallbacks int                `json:"fallbacks"`
	Mistakes  []mistake          `json:"mistakes,omitempty"`
}

type mistake struct {
	Kind   string `json:"kind"`
	Line   int    `json:"line"`
	Record string `json:"record"`
	ID     string `json:"id"`
	Text   string `json:"text"`
}

// A figure is a share to three places. It is NaN, and null in JSON, if there was
// nothing to count.
type figure float64

func share(part, whole int) figure { return figure(float64(part) / float64(whole)) }

func (f figure) String() string {
	if math.IsNaN(float64(f)) {
		return "  n/a"
	}
	return strconv.FormatFloat(float64(f), 'f', 3, 64)
}

func (f figure) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(f)) {
		return []byte("null"), nil
	}
	return []byte(f.String()), nil
}

// Pertinence is over user messages, by each one's last verdict.
type Pertinence struct {
	F1     figure `json:"off_topic_f1"`
	Caught figure `json:"off_topic_caught"`
	Kept   figure `json:"on_topic_kept"`

	strays, caught, onTopic, kept int
}

func scorePertinence(records [][]*trial) *Pertinence {
	p := &Pertinence{}
	for _, t := range slices.Concat(records...) {
		switch {
		case !t.byUser():
		case t.stray:
			p.strays, p.caught = p.strays+1, p.caught+oneIf(t.excluded)
		default:
			p.onTopic, p.kept = p.onTopic+1, p.kept+oneIf(!t.excluded)
		}
	}
	excluded := p.caught + p.onTopic - p.kept
	p.F1, p.Caught, p.Kept = share(2*p.caught, excluded+p.strays), share(p.caught, p.strays), share(p.kept, p.onTopic)
	return p
}

// Shifts has the mean of the records' Pk, and the F1 of changes at the very message.
type Shifts struct {
	Pk figure `json:"pk"`
	F1 figure `json:"boundary_f1"`

	labelled, found, exact int
}

func scoreShifts(records [][]*trial) *Shifts {
	s := &Shifts{}
	var sum, scored figure
	for _, trials := range records {
		for _, t := range trials {
			s.labelled, s.found, s.exact = s.labelled+oneIf(t.shift), s.found+oneIf(t.opened), s.exact+oneIf(t.shift && t.opened)
		}
		if one := pk(trials); !math.IsNaN(float64(one)) {
			sum, scored = sum+one, scored+1
		}
	}
	s.Pk, s.F1 = sum/scored, share(2*s.exact, s.labelled+s.found)
	return s
}

// pk is the share of windows, half a mean topic long, in which Echo and the
// labels disagree on whether a topic opens. A record of two messages has none.
func pk(trials []*trial) figure {
	topics := 1
	for _, t := range trials {
		topics += oneIf(t.shift)
	}
	k := max(2, int(math.RoundToEven(float64(len(trials))/float64(topics)/2)))
	var windows, wrong int
	for i := 1; i+k <= len(trials); i++ {
		labelled := slices.ContainsFunc(trials[i:i+k], func(t *trial) bool { return t.shift })
		found := slices.ContainsFunc(trials[i:i+k], func(t *trial) bool { return t.opened })
		windows, wrong = windows+1, wrong+oneIf(labelled != found)
	}
	return share(wrong, windows)
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}

func (c *console) printReport(r report) {
	for _, m := range r.Mistakes {
		place := fmt.Sprintf("  line %-6d %-18s", m.Line, strings.ReplaceAll(m.Kind, "_", " "))
		c.printf("%s %s\n", c.paint(faint, place), oneLine(m.Text, c.width-len(place)-1))
	}
	if len(r.Mistakes) > 0 {
		c.printf("\n")
	}
	line := func(name string, f figure, about string, args ...any) {
		c.printf("  %-16s %s  %s\n", name, c.paint(bold, f.String()), c.paint(faint, fmt.Sprintf(about, args...)))
	}
	if p := r.Pertinence; p != nil {
		line("Off-topic F1", p.F1, "higher is better")
		line("Strays caught", p.Caught, "%d of %d", p.caught, p.strays)
		line("On-topic kept", p.Kept, "%d of %d", p.kept, p.onTopic)
	}
	if s := r.Shifts; s != nil {
		line("Pk", s.Pk, "lower is better")
		line("Boundary F1", s.F1, "%d labelled, %d found, %d at the very message", s.labelled, s.found, s.exact)
	}
	c.printf("\n")
	c.field("Messages", fmt.Sprintf("%d in %s", r.Messages, count(r.Records, "record")))
	c.field("Model", describeUsage(r.Usage)+describeFallbacks(r.Fallbacks))
}
