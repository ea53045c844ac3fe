package main

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/judge"
)

const folds = 5

// A trial fits to one corpus, and is measured on another.
type trial struct{ train, test corpus }

func crossValidate(j *judge.Local, c corpus) report {
	trials := make([]trial, folds)
	for fold := range trials {
		trials[fold] = c.split(fold)
	}
	return runTrials(j, trials, measures(c))
}

func leaveLanguagesOut(j *judge.Local, c corpus) report {
	codes, of := byLanguage(c.languages)
	trials := make([]trial, len(codes))
	for i, code := range codes {
		trials[i] = trial{c, corpus{languages: of[code]}}
		trials[i].train.languages = slices.DeleteFunc(slices.Clone(c.languages), func(r record) bool { return r.language() == code })
	}
	return runTrials(j, trials, append(languageMeasures(c), languageShiftMeasures(c)...))
}

func runTrials(j *judge.Local, trials []trial, measures []measure) report {
	weights := make([]judge.Weights, len(trials))
	var fitting errgroup.Group
	fitting.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range trials {
		fitting.Go(func() error {
			weights[i] = fit(j, t.train)
			return nil
		})
	}
	_ = fitting.Wait() // none fails
	r := newReport(measures)
	for i, t := range trials {
		r.add(j.With(weights[i]), t.test)
	}
	return r
}

// split holds out one fold: of the dialogues that have a subject by that, of others.txt by
// language, and of the rest by record.
func (c corpus) split(fold int) (t trial) {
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
	t.train.pertinence, t.test.pertinence = part(c.pertinence, byField(c.pertinence))
	t.train.support, t.test.support = part(c.support, byField(c.support))
	t.train.languages, t.test.languages = part(c.languages, byField(c.languages))
	t.train.tasks, t.test.tasks = part(c.tasks, byRecord)
	t.train.chitchat, t.test.chitchat = part(c.chitchat, byRecord)
	t.train.talks, t.test.talks = part(c.talks, byRecord)
	t.train.asides, t.test.asides = part(c.asides, byRecord)
	t.train.others, t.test.others = part(c.others, inTurnByLanguage(c.others))
	t.train.otherAsides, t.test.otherAsides = c.otherAsides, c.otherAsides // each serves its own language alone
	return t
}

func inTurnByLanguage(records []record) (foldOf func(record int) int) {
	codes, _ := byLanguage(records)
	return func(i int) int { return slices.Index(codes, records[i].language()) % folds }
}

// byField gives each field, as it appears, to the smallest fold. A field's dialogues stay
// together in all languages, since some are translations of others.
func byField(records []record) (foldOf func(record int) int) {
	counts := map[string]int{}
	for _, r := range records {
		counts[r.field()]++
	}
	given := map[string]int{}
	var sizes [folds]int
	for _, r := range records {
		if _, done := given[r.field()]; !done {
			smallest := slices.Index(sizes[:], slices.Min(sizes[:]))
			given[r.field()] = smallest
			sizes[smallest] += counts[r.field()]
		}
	}
	return func(i int) int { return given[records[i].field()] }
}
