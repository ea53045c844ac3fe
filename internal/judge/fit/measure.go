package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/judge/fit/play"
	"github.com/echo/echo/pkg/events"
)

// A tally adds up the results of records that were played.
type tally struct {
	records, messages int
	// Verdicts on users' messages.
	strays, caught, onTopic, dropped int
	// unsure counts messages, doubted the records with one, and covered the wrong
	// verdicts that were unsure.
	unsure, doubted, covered int
	// Changes of topic. pk is the sum over records.
	shifts, found, hits int
	pk                  float64
}

func (t *tally) add(j *judge.Local, records []record, settings events.Settings) {
	for _, r := range records {
		out := r.play(settings, j, j.Weigh)
		t.records++
		t.messages += len(r)
		t.doubted += count(slices.ContainsFunc(out, func(o play.Outcome) bool { return o.Opinion.Unsure }))
		t.pk += pk(r, out)
		for i, m := range r {
			o := out[i]
			t.unsure += count(o.Opinion.Unsure)
			t.shifts += count(m.Shift)
			t.found += count(o.Opens)
			t.hits += count(m.Shift && o.Opens)
			if m.Role == events.RoleUser && !m.open {
				t.strays += count(m.OffTopic)
				t.caught += count(m.OffTopic && o.Excluded)
				t.onTopic += count(!m.OffTopic)
				t.dropped += count(!m.OffTopic && o.Excluded)
				t.covered += count(m.OffTopic != o.Excluded && o.Opinion.Unsure)
			}
		}
	}
}

// pk is the share of windows, half a mean segment long, in which the outcomes
// and the labels disagree on whether a topic opens.
func pk(r record, out []play.Outcome) float64 {
	segments := 1
	for _, m := range r {
		segments += count(m.Shift)
	}
	k := max(2, int(math.RoundToEven(float64(len(r))/float64(segments)/2)))
	wrong := 0
	for i := 1; i+k <= len(r); i++ {
		labelled := slices.ContainsFunc(r[i:i+k], func(m message) bool { return m.Shift })
		wrong += count(labelled != slices.ContainsFunc(out[i:i+k], func(o play.Outcome) bool { return o.Opens }))
	}
	return share(wrong, len(r)-k)
}

func (t *tally) verdicts() string {
	return fmt.Sprintf("F1 %.3f  caught %.3f  kept %.3f",
		share(2*t.caught, t.caught+t.dropped+t.strays), share(t.caught, t.strays), 1-share(t.dropped, t.onTopic))
}

func (t *tally) changes() string {
	return fmt.Sprintf("Pk %.3f  boundary F1 %.3f", t.pk/float64(t.records), share(2*t.hits, t.found+t.shifts))
}

func (t *tally) falseChanges() string {
	return fmt.Sprintf("%.3f false changes a record", share(t.found-t.hits, t.records))
}

func (t *tally) calls() string {
	return fmt.Sprintf("calls a message %.3f, on a backlog %.3f  errors handed on %.3f",
		share(t.unsure, t.messages), share(t.doubted, t.messages), share(t.covered, t.dropped+t.strays-t.caught))
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func share(part, whole int) float64 { return float64(part) / float64(max(1, whole)) }

// A measure is a line of the report.
type measure struct {
	name    string
	records func(*composer) []record
	rules   events.Settings
	figures func(*tally) string
}

func measures() []measure {
	pertinence := func(p *composer) []record { return p.pertinence }
	list := []measure{
		{"pertinence, NSNMT2", pertinence, nsnmt2, (*tally).verdicts},
		{"pertinence, NSATE2", pertinence, nsate2, (*tally).verdicts},
		{"shifts-tasks, NSATE2", func(p *composer) []record { return p.tasks }, nsate2, (*tally).changes},
		{"shifts-chitchat, NSATE2", func(p *composer) []record { return p.chitchat }, nsate2, (*tally).changes},
		{"cascade on pertinence, NSNMT2", pertinence, nsnmt2, (*tally).calls},
		{"cascade on pertinence, NSATE2", pertinence, nsate2, (*tally).calls},
		{"chit-chat with strays, NSNMT2", (*composer).chatsWithStrays, nsnmt2, (*tally).verdicts},
		{"talks with strays, NSNMT2", func(p *composer) []record { return p.talksWithStrays(5) }, nsnmt2, (*tally).verdicts},
		{"talks joined, NSATE2", func(p *composer) []record { return p.joinedTalks(5) }, nsate2, (*tally).changes},
		{"talks with strays, NSATE2", func(p *composer) []record { return p.talksWithStrays(5) }, nsate2, (*tally).falseChanges},
		{"talks with strays in a row, NSATE2", func(p *composer) []record { return p.scatteredTalks(5) }, nsate2, (*tally).falseChanges},
	}
	for _, sensitivity := range []float64{0, 0.25, 0.75, 1} {
		ru := nsnmt2
		ru.Sensitivity = sensitivity
		list = append(list, measure{fmt.Sprint("pertinence, sensitivity ", sensitivity), pertinence, ru, (*tally).verdicts})
	}
	return list
}

// A report has a tally for each measure.
type report []tally

func (r report) add(j *judge.Local, c corpus) {
	for i, m := range measures() {
		r[i].add(j, m.records(newComposer(c)), m.rules)
	}
}

func (r report) print(title string) {
	fmt.Println(title)
	for i, m := range measures() {
		fmt.Printf("  %-36s %s\n", m.name, m.figures(&r[i]))
	}
}
