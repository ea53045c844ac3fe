package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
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

// language and field are the two parts of a subject such as "de/pizza".
func (r record) language() string { return path.Dir(r[0].Subject) }
func (r record) field() string    { return strings.ToLower(path.Base(r[0].Subject)) }

// byLanguage returns the codes of the records' languages, in order, and the records of each.
func byLanguage(records []record) (codes []string, of map[string][]record) {
	of = map[string][]record{}
	for _, r := range records {
		of[r.language()] = append(of[r.language()], r)
	}
	return slices.Sorted(maps.Keys(of)), of
}

// A corpus is all that there is to fit or to measure on.
type corpus struct {
	pertinence, support, tasks, chitchat []record
	// languages are dialogues with strays, in other languages than English.
	languages []record
	// talks and asides come from talks.txt.
	talks, asides []record
	// others and otherAsides come from others.txt.
	others, otherAsides []record
}

func readCorpus(dir string, multilingual bool) (corpus, error) {
	var c corpus
	files := map[string]*[]record{
		"pertinence.jsonl": &c.pertinence, "support.jsonl": &c.support, "shifts-tasks.jsonl": &c.tasks, "shifts-chitchat.jsonl": &c.chitchat,
	}
	if multilingual {
		files["pertinence-languages.jsonl"] = &c.languages
	}
	for name, into := range files {
		records, err := readRecords(filepath.Join(dir, name))
		if err != nil {
			return c, err
		}
		*into = records
	}
	c.talks, c.asides = readTalks(talksText)
	if multilingual {
		c.others, c.otherAsides = readTalks(othersText)
	}
	return c, nil
}

// readRecords reads a file in which each record's messages stand together.
func readRecords(name string) ([]record, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var records []record
	var current string
	thread := 0
	for d, n := json.NewDecoder(f), 1; d.More(); n++ {
		var m message
		if err := d.Decode(&m); err != nil {
			return nil, fmt.Errorf("%s: message %d: %w", name, n, err)
		}
		if records == nil || m.Record != current {
			records, current = append(records, nil), m.Record
		}
		if m.Shift {
			thread++
		}
		m.thread = thread
		if m.OffTopic {
			m.thread = -n
		}
		records[len(records)-1] = append(records[len(records)-1], m)
	}
	if len(records) < folds {
		return nil, fmt.Errorf("%s has %d records: want at least %d", name, len(records), folds)
	}
	return records, nil
}

var (
	//go:embed talks.txt
	talksText string
	//go:embed others.txt
	othersText string
)

func readTalks(text string) (talks, asides []record) {
	var field string
	for line := range strings.Lines(text) {
		m := message{Role: events.RoleUser, Text: strings.TrimSpace(line), Subject: field}
		switch mark, rest, _ := strings.Cut(m.Text, " "); mark {
		case "", "#":
			continue
		case "=":
			field = rest
			if path.Base(field) != "aside" {
				talks = append(talks, nil)
			}
			continue
		case ">":
			m.Role, m.Text = events.RoleAssistant, rest
		case "-":
			m.Author, m.Text = "second", rest
		}
		if path.Base(field) == "aside" {
			asides = append(asides, record{m})
		} else {
			talks[len(talks)-1] = append(talks[len(talks)-1], m)
		}
	}
	return talks, asides
}
