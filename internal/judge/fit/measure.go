package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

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

func (t *tally) f1() float64        { return share(2*t.caught, t.caught+t.dropped+t.strays) }
func (t *tally) keptShare() float64 { return 1 - share(t.dropped, t.onTopic) }

func (t *tally) verdicts() string {
	return fmt.Sprintf("F1 %.3f  caught %.3f  %s", t.f1(), share(t.caught, t.strays), t.kept())
}

func (t *tally) kept() string { return fmt.Sprintf("kept %.3f", t.keptShare()) }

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
	name     string
	records  func(*composer) []record
	settings events.Settings
	figures  func(*tally) string
}

func measures(c corpus) []measure {
	pertinence := func(p *composer) []record { return p.pertinence }
	support := func(p *composer) []record { return p.support }
	list := []measure{
		{"pertinence, NSNMT2", pertinence, nsnmt2, (*tally).verdicts},
		{"pertinence, NSATE2", pertinence, nsate2, (*tally).verdicts},
		{"support, NSNMT2", support, nsnmt2, (*tally).kept},
		{"support, NSATE2", support, nsate2, (*tally).kept},
		{"support with strays, NSNMT2", (*composer).supportWithStrays, nsnmt2, (*tally).verdicts},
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
		settings := nsnmt2
		settings.Sensitivity = sensitivity
		list = append(list, measure{fmt.Sprint("pertinence, sensitivity ", sensitivity), pertinence, settings, (*tally).verdicts})
	}
	if len(c.others) > 0 {
		list = append(list,
			measure{"other languages with strays, NSNMT2", func(p *composer) []record { return p.othersWithStrays(8) }, nsnmt2, (*tally).verdicts},
			measure{"other languages joined, NSATE2", func(p *composer) []record { return p.joined(slices.Repeat(p.others, 4)) }, nsate2, (*tally).changes})
	}
	return append(list, languageMeasures(c)...)
}

// languageMeasures has the verdicts in each language of the public data.
func languageMeasures(c corpus) (list []measure) {
	codes, _ := byLanguage(c.languages)
	for _, settings := range []events.Settings{nsnmt2, nsate2} {
		for _, code := range codes {
			records := func(p *composer) []record { return inLanguage(code, p.languages) }
			list = append(list, measure{languageName(code, settings), records, settings, (*tally).verdicts})
		}
	}
	return list
}

// languageShiftMeasures has the changes of topic in each. A fold by subject has too few subjects to join.
func languageShiftMeasures(c corpus) (list []measure) {
	codes, _ := byLanguage(c.languages)
	for _, code := range codes {
		records := func(p *composer) []record { return p.joined(inLanguage(code, p.languages)) }
		list = append(list, measure{code + " joined, NSATE2", records, nsate2, (*tally).changes})
	}
	return list
}

func inLanguage(code string, records []record) []record {
	_, of := byLanguage(records)
	return of[code]
}

func languageName(code string, settings events.Settings) string {
	return "language " + code + ", " + settings.Topic
}

// A report has a tally for each measure.
type report struct {
	measures []measure
	tallies  []tally
}

func newReport(measures []measure) report { return report{measures, make([]tally, len(measures))} }

func (r report) add(j *judge.Local, c corpus) {
	for i, m := range r.measures {
		r.tallies[i].add(j, m.records(newComposer(c)), m.settings)
	}
}

func (r report) print(title string) {
	fmt.Println(title)
	for i, m := range r.measures {
		fmt.Printf("  %-36s %s\n", m.name, m.figures(&r.tallies[i]))
	}
	r.printMeanOfLanguages(nsnmt2)
	r.printMeanOfLanguages(nsate2)
}

func (r report) printMeanOfLanguages(settings events.Settings) {
	var f1, kept, n float64
	for i, m := range r.measures {
		if strings.HasPrefix(m.name, "language ") && m.settings.Topic == settings.Topic {
			f1, kept, n = f1+r.tallies[i].f1(), kept+r.tallies[i].keptShare(), n+1
		}
	}
	if n > 0 {
		fmt.Printf("  %-36s F1 %.3f  kept %.3f\n", "mean of the languages, "+settings.Topic, f1/n, kept/n)
	}
}
