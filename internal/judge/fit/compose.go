package main

import (
	"math/rand/v2"
	"slices"

	"github.com/echo/echo/pkg/events"
)

// A composer makes labelled records out of a corpus, by putting strays into
// its conversations and by joining them. Labels hold by construction.
type composer struct {
	corpus
	*rand.Rand
	// requests are the strays of the pertinence file.
	requests []record
	threads  int
}

func newComposer(c corpus) *composer {
	p := &composer{corpus: c, Rand: rand.New(rand.NewPCG(1, 2))}
	for _, r := range c.pertinence {
		for _, m := range r {
			if m.OffTopic {
				p.requests = append(p.requests, record{m})
			}
		}
	}
	return p
}

func (p *composer) any(records []record) record { return records[p.IntN(len(records))] }

// thread copies messages as a new thread.
func (p *composer) thread(r record) record {
	p.threads++
	r = slices.Clone(r)
	for i := range r {
		r[i].thread = 1<<20 + p.threads
	}
	return r
}

// otherTalk picks a talk from none of the given fields.
func (p *composer) otherTalk(fields ...string) record {
	for {
		if talk := p.any(p.talks); !slices.Contains(fields, talk[0].Subject) {
			return talk
		}
	}
}

// stray makes a message that is in none of the fields, perhaps with its answer.
func (p *composer) stray(fields ...string) record {
	if p.IntN(3) == 0 {
		return p.thread(p.any(p.asides))
	}
	talk := p.otherTalk(fields...)
	switch {
	case talk[1].Role == events.RoleAssistant && p.IntN(3) > 0:
		return p.thread(talk[:2])
	case isNotes(talk):
		i := p.IntN(len(talk))
		return p.thread(talk[i : i+1])
	}
	return p.thread(talk[:1])
}

// isNotes is true for one person's statements, each of which stands alone.
func isNotes(r record) bool {
	return !slices.ContainsFunc(r, func(m message) bool { return m.Role != events.RoleUser || m.Author != "" })
}

// insert puts a stray before a user's message, or at the end, after the first two.
func (p *composer) insert(r, stray record) record {
	at := 2 + p.IntN(len(r)-1)
	for at < len(r) && r[at].Role != events.RoleUser {
		at++
	}
	stray = slices.Clone(stray)
	for i := range stray {
		stray[i].OffTopic = true
	}
	return slices.Concat(r[:at], stray, r[at:])
}

// vary shuffles notes, and sometimes leaves out a talk's assistant.
func (p *composer) vary(talk record) record {
	talk = p.thread(talk)
	if isNotes(talk) {
		p.Shuffle(len(talk), func(i, j int) { talk[i], talk[j] = talk[j], talk[i] })
	} else if p.IntN(5) == 0 {
		talk = slices.DeleteFunc(talk, func(m message) bool { return m.Role != events.RoleUser })
	}
	return talk
}

// talksWithStrays gives each talk two strays, several times over.
func (p *composer) talksWithStrays(times int) []record {
	var records []record
	for range times {
		for _, talk := range p.talks {
			field := talk[0].Subject
			records = append(records, p.insert(p.insert(p.vary(talk), p.stray(field)), p.stray(field)))
		}
	}
	return records
}

// talksWithDigressions interrupts each talk with two turns of another.
func (p *composer) talksWithDigressions(times int) []record {
	var records []record
	for range times {
		for _, talk := range p.talks {
			other, turns := p.vary(p.otherTalk(talk[0].Subject)), 0
			end := slices.IndexFunc(other, func(m message) bool {
				turns += count(m.Role == events.RoleUser)
				return turns == 3
			})
			if end > 0 {
				records = append(records, p.insert(p.vary(talk), other[:end]))
			}
		}
	}
	return records
}

// notesWithStrays follows the first few of one person's notes with as many strays.
func (p *composer) notesWithStrays(times int) []record {
	var records []record
	for range times {
		for _, talk := range p.talks {
			if !isNotes(talk) {
				continue
			}
			r := p.vary(talk)[:4]
			for range 4 {
				r = p.insert(r, p.stray(talk[0].Subject)[:1])
			}
			records = append(records, r)
		}
	}
	return records
}

// taskFields are those of talks.txt that the public dialogues are in too.
var taskFields = []string{"booking", "travel", "money", "food", "shopping"}

// tasksWithStrays replaces the strays of the pertinence file with other kinds.
func (p *composer) tasksWithStrays() []record {
	var records []record
	for _, r := range p.pertinence {
		r = withoutStrays(r)
		if twin := p.any(p.pertinence); twin[0].Subject == r[0].Subject && len(twin[0].Text) > 40 {
			// A fresh request on the same subject looks like a stray, and is none.
			twin = record{twin[0]}
			twin[0].thread = r[0].thread
			r = slices.Concat(r, twin)
		}
		r = p.insert(r, p.stray(taskFields...))
		r = p.insert(r, p.thread(p.any(p.asides)))
		records = append(records, r)
	}
	return records
}

// chatsWithStrays puts two requests into each chat, as talk between two users.
// Where the chat itself moves on, either verdict will do.
func (p *composer) chatsWithStrays() []record {
	var records []record
	for _, r := range p.chitchat {
		r = slices.Clone(r)
		for i := range r {
			r[i].Role, r[i].Author, r[i].open, r[i].Shift = events.RoleUser, r[i].Role, r[i].Shift, false
		}
		records = append(records, p.withTwoRequests(r))
	}
	return records
}

func (p *composer) withTwoRequests(r record) record {
	return p.insert(p.insert(r, p.thread(p.any(p.requests))), p.thread(p.any(p.requests)))
}

func withoutStrays(r record) record {
	return slices.DeleteFunc(slices.Clone(r), func(m message) bool { return m.OffTopic })
}

// joinedTalks follows each talk with two others, or with another and then the
// rest of itself.
func (p *composer) joinedTalks(times int) []record {
	var records []record
	for range times {
		for _, talk := range p.talks {
			first, second := p.vary(talk), p.vary(p.otherTalk(talk[0].Subject))
			third := p.vary(p.otherTalk(talk[0].Subject, second[0].Subject))
			if isNotes(talk) && p.IntN(2) == 0 {
				first, third = first[:3], p.thread(first[3:])
			}
			second[0].Shift, third[0].Shift = true, true
			records = append(records, slices.Concat(p.head(first), p.head(second), third))
		}
	}
	return records
}

// head keeps three messages or more.
func (p *composer) head(r record) record { return r[:3+p.IntN(len(r)-2)] }

// scatteredTalks interrupts each talk with strays that share no subject.
func (p *composer) scatteredTalks(times int) []record {
	var records []record
	for range times {
		for _, talk := range p.talks {
			fields := []string{talk[0].Subject}
			var strays record
			for range 2 + p.IntN(3) {
				stray := p.stray(fields...)
				strays, fields = append(strays, stray...), append(fields, stray[0].Subject)
			}
			records = append(records, p.insert(p.vary(talk), strays))
		}
	}
	return records
}
