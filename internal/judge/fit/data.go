package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// A message is a line of a labelled file.
type message struct {
	Record, Role, Author, Text, Subject string
	OffTopic                            bool `json:"off_topic"`
	Shift                               bool
	// thread is the same for consecutive messages about one subject.
	thread int
	// open says that the message is right to keep or to exclude.
	open bool
}

// A record is a conversation.
type record []message

// A corpus is all that there is to fit or to measure on.
type corpus struct {
	pertinence, tasks, chitchat []record
	// talks and asides come from talks.txt.
	talks, asides []record
}

func readCorpus(dir string) (corpus, error) {
	var c corpus
	for name, into := range map[string]*[]record{
		"pertinence.jsonl": &c.pertinence, "shifts-tasks.jsonl": &c.tasks, "shifts-chitchat.jsonl": &c.chitchat,
	} {
		records, err := readRecords(filepath.Join(dir, name))
		if err != nil {
			return c, err
		}
		*into = records
	}
	c.talks, c.asides = readTalks()
	return c, nil
}

// readRecords reads a file in which each record's messages stand together.
func readRecords(path string) ([]record, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var records []record
	var name string
	thread := 0
	for d, n := json.NewDecoder(f), 1; d.More(); n++ {
		var m message
		if err := d.Decode(&m); err != nil {
			return nil, fmt.Errorf("%s: message %d: %w", path, n, err)
		}
		if records == nil || m.Record != name {
			records, name = append(records, nil), m.Record
		}
		if m.Shift {
			thread++
		}
		if m.thread = thread; m.OffTopic {
			m.thread = -n
		}
		records[len(records)-1] = append(records[len(records)-1], m)
	}
	if len(records) < folds {
		return nil, fmt.Errorf("%s has %d records: want at least %d", path, len(records), folds)
	}
	return records, nil
}

//go:embed talks.txt
var talksText string

func readTalks() (talks, asides []record) {
	var field string
	for line := range strings.Lines(talksText) {
		m := message{Role: events.RoleUser, Text: strings.TrimSpace(line), Subject: field}
		switch mark, rest, _ := strings.Cut(m.Text, " "); mark {
		case "", "#":
			continue
		case "=":
			if field = rest; field != "aside" {
				talks = append(talks, nil)
			}
			continue
		case ">":
			m.Role, m.Text = events.RoleAssistant, rest
		case "-":
			m.Author, m.Text = "second", rest
		}
		if field == "aside" {
			asides = append(asides, record{m})
		} else {
			talks[len(talks)-1] = append(talks[len(talks)-1], m)
		}
	}
	return talks, asides
}

const folds = 5

// split holds out one fold: of pertinence by subject, of the rest by record.
func (c corpus) split(fold int) (train, test corpus) {
	bySubject := subjectFolds(c.pertinence)
	part := func(records []record, foldOf func(int) int) (train, test []record) {
		for i, r := range records {
			if foldOf(i) == fold {
				test = append(test, r)
			} else {
				train = append(train, r)
			}
		}
		return train, test
	}
	byRecord := func(i int) int { return i % folds }
	train.pertinence, test.pertinence = part(c.pertinence, func(i int) int { return bySubject[c.pertinence[i][0].Subject] })
	train.tasks, test.tasks = part(c.tasks, byRecord)
	train.chitchat, test.chitchat = part(c.chitchat, byRecord)
	train.talks, test.talks = part(c.talks, byRecord)
	train.asides, test.asides = part(c.asides, byRecord)
	return train, test
}

// subjectFolds gives each subject, as it appears, to the smallest fold.
func subjectFolds(records []record) map[string]int {
	counts := map[string]int{}
	for _, r := range records {
		counts[r[0].Subject]++
	}
	foldOf := map[string]int{}
	var sizes [folds]int
	for _, r := range records {
		subject := r[0].Subject
		if _, done := foldOf[subject]; done {
			continue
		}
		smallest := 0
		for fold, size := range sizes {
			if size < sizes[smallest] {
				smallest = fold
			}
		}
		foldOf[subject] = smallest
		sizes[smallest] += counts[subject]
	}
	return foldOf
}
