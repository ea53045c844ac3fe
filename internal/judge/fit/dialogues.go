package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// supportWithStrays puts two requests into each support chat. Without them, a judge would
// learn to keep whatever comes in such a chat.
func (p *composer) supportWithStrays() []record {
	var records []record
	for _, r := range p.support {
		records = append(records, p.withTwoRequests(r))
	}
	return records
}

// tasksWithOpenings interrupts each dialogue with the openings of others, half of them with a greeting.
func (p *composer) tasksWithOpenings() []record {
	const leastBytes = 40 // a shorter opening may name no subject
	var records []record
	dialogues := slices.Concat(p.pertinence, p.support)
	for _, r := range p.pertinence {
		r = withoutStrays(r)
		for range 2 {
			other := p.otherTalk(taskFields...)
			if p.IntN(2) == 0 {
				other = p.any(dialogues)
			}
			if other.field() == r.field() || len(other[0].Text) < leastBytes || other[0].Role != events.RoleUser {
				continue
			}
			stray := p.thread(other[:1])
			if p.IntN(2) == 0 {
				stray[0].Text = "Hello, " + stray[0].Text
			}
			r = p.insert(r, stray)
		}
		records = append(records, r)
	}
	return records
}

// firstWord matches a word that stands apart, which in a first message is a greeting.
var firstWord = regexp.MustCompile(`^[\pL\pM]{2,7}[,.!，] ?`)

// greetedAgain has users greet anew in the middle of a dialogue, as they do after a pause.
// Without these, a judge would take every greeting for the start of a stray.
func (p *composer) greetedAgain(records []record) []record {
	records = slices.Clone(records)
	for i, r := range records {
		at := p.IntN(len(r))
		for at < len(r) && (r[at].Role != events.RoleUser || r[at].OffTopic) {
			at++
		}
		if at > 0 && at < len(r) {
			records[i] = slices.Clone(r)
			records[i][at].Text = firstWord.FindString(r[0].Text) + r[at].Text
		}
	}
	return records
}

// someUnmarked takes the question marks out of every fourth record, since many people type none.
func someUnmarked(records []record) []record {
	marks := strings.NewReplacer("?", "", "？", "")
	records = slices.Clone(records)
	for i := 1; i < len(records); i += 4 {
		records[i] = slices.Clone(records[i])
		for k, m := range records[i] {
			records[i][k].Text = marks.Replace(m.Text)
		}
	}
	return records
}

// othersWithStrays gives each talk of others.txt an aside and the opening of another talk, several times over.
func (p *composer) othersWithStrays(times int) []record {
	var records []record
	for _, talk := range slices.Repeat(p.others, times) {
		r := p.insert(p.thread(talk), p.thread(p.any(talk.elsewhere(p.otherAsides))))
		records = append(records, p.insert(r, p.thread(p.any(talk.elsewhere(p.others))[:1])))
	}
	return records
}

// elsewhere returns those of the records that are in the same language, and in another field.
func (r record) elsewhere(records []record) []record {
	return slices.DeleteFunc(slices.Clone(records), func(other record) bool {
		return other.language() != r.language() || other.field() == r.field()
	})
}

// joined follows each dialogue, without its strays, with one of the same language in another field.
func (p *composer) joined(dialogues []record) []record {
	var records []record
	for _, r := range dialogues {
		others := r.elsewhere(dialogues)
		if len(others) == 0 {
			continue
		}
		second := p.thread(withoutStrays(p.any(others)))
		second[0].Shift = true
		records = append(records, slices.Concat(p.thread(withoutStrays(r)), second))
	}
	return records
}
