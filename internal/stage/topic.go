package stage

import (
	"context"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/pkg/events"
)

// Topic is the stage that finds the topic and gives the verdicts.
//
// An opinion depends on the verdicts before it, and yet a model should get many
// messages in one call. So a pass folds its batch with the local judge, asks the
// model what that left open, and folds again, until nothing is open.
type Topic struct {
	Judge Judge
	// Advisor, if set, writes the labels and reviews what Judge is unsure of.
	Advisor Advisor
	// ReviewAll has Advisor review every user message and topic change.
	ReviewAll bool
	Log       *zap.Logger
	// toldOfLanguage is set by New.
	toldOfLanguage *sync.Once
}

// Part implements Stage.
func (Topic) Part() core.Part { return core.PartTopic }

// Reads implements Stage.
func (Topic) Reads() []core.Part { return core.TopicParts }

// Pass implements Stage.
func (t Topic) Pass(ctx context.Context, pass *Pass) (Next, error) {
	j := &passJudge{Topic: t, record: pass.Record, reviews: map[reviewKey]review{}, labels: map[string]string{}}
	for {
		j.openCases, j.openLabels = nil, nil
		tx := pass.BeginTopic()
		more := topic.Fold(tx, j)
		switch {
		case len(j.openCases)+len(j.openLabels) == 0 || pass.Err() != nil:
			tx.Topic.Verdicts = tx.Topic.Verdicts.Plus(j.verdictUsage)
			tx.Topic.Labels = tx.Topic.Labels.Plus(j.labelUsage)
			return Next{Now: more}, pass.Err()
		case !pass.Claimed():
			return Next{}, ErrNeedsClaim
		case len(j.openCases) > 0:
			j.askReviews(ctx) // labels wait: a review may undo their topic
		default:
			j.askLabels(ctx)
		}
		if ctx.Err() != nil {
			return Next{}, context.Cause(ctx)
		}
	}
}

// A passJudge answers the fold from what the model has said during one pass, and notes
// what it has yet to be asked.
type passJudge struct {
	Topic
	record                   string
	reviews                  map[reviewKey]review
	labels                   map[string]string
	openCases                []topic.Case
	openLabels               []labelRequest
	verdictUsage, labelUsage events.Usage
}

// reviewKey holds what a review depends on: it is void under another topic.
type reviewKey struct{ message, topic, anchor int }

func keyOf(c topic.Case) reviewKey { return reviewKey{c.Message.N, c.Topic.Since, c.Anchor.Since} }

type review struct {
	opinion topic.Opinion
	failed  bool
}

type labelRequest struct {
	key    string
	lines  []core.Line
	strict bool
}

func (j *passJudge) Opinion(c topic.Case) (topic.Opinion, topic.Credit) {
	reviewed, asked := j.reviews[keyOf(c)]
	if asked && !reviewed.failed {
		return reviewed.opinion, topic.Credit{Model: true}
	}
	local, ok := safely(j.Log, func() topic.Opinion { return j.Judge.Weigh(c) })
	if local.Foreign {
		j.tellOfLanguage()
	}
	decisive := c.Message.Role == events.RoleUser || (c.ShiftAfter > 0 && local.Streak >= c.ShiftAfter)
	wantsReview := local.Unsure || !ok || (j.ReviewAll && decisive)
	if j.Advisor != nil && !asked && wantsReview {
		j.openCases = append(j.openCases, c)
	}
	return local, topic.Credit{Fallback: asked, Failed: !ok}
}

// tellOfLanguage warns once in a program's life, since the remedy is the same for all records.
func (j *passJudge) tellOfLanguage() {
	if j.toldOfLanguage == nil {
		return
	}
	j.toldOfLanguage.Do(func() {
		j.Log.Warn("a record is not in English, which the local judge cannot filter with the English table; "+
			"for other languages pass --table multilingual, or set table.name: multilingual", zap.String("record", j.record))
	})
}

func (j *passJudge) HasTopic(text string) bool {
	has, _ := safely(j.Log, func() bool { return j.Judge.HasTopic(text) })
	return has
}

func (j *passJudge) Label(lines []core.Line, strict bool) string {
	if j.Advisor != nil {
		key := fmt.Sprint(lines[0].N, lines[len(lines)-1].N, len(lines), strict)
		label, asked := j.labels[key]
		if label != "" {
			return label
		}
		if !asked {
			j.openLabels = append(j.openLabels, labelRequest{key, lines, strict})
		}
	}
	label, _ := safely(j.Log, func() string { return j.Judge.Label(lines, strict) })
	return label
}

func (j *passJudge) askReviews(ctx context.Context) {
	opinions, usage, err := j.Advisor.Review(ctx, j.openCases)
	j.verdictUsage = j.verdictUsage.Plus(usage)
	if err == nil && len(opinions) != len(j.openCases) {
		err = fmt.Errorf("%d opinions for %d messages", len(opinions), len(j.openCases))
	}
	if err != nil {
		warnOfModel(ctx, j.Log, "verdicts", j.record, err)
	}
	for i, c := range j.openCases {
		if err != nil {
			j.reviews[keyOf(c)] = review{failed: true}
		} else {
			j.reviews[keyOf(c)] = review{opinion: opinions[i]}
		}
	}
}

func (j *passJudge) askLabels(ctx context.Context) {
	for _, request := range j.openLabels {
		label, usage, err := j.Advisor.Label(ctx, request.lines, request.strict)
		j.labelUsage = j.labelUsage.Plus(usage)
		if err != nil {
			warnOfModel(ctx, j.Log, "a label", j.record, err)
			label = ""
		}
		j.labels[request.key] = label
	}
}

// warnOfModel logs a model's failure, unless that comes of the pass's end.
func warnOfModel(ctx context.Context, log *zap.Logger, what, record string, err error) {
	if ctx.Err() == nil {
		log.Warn("the model failed on "+what+"; the local result stands in", zap.String("record", record), zap.Error(err))
	}
}

// safely turns a panic in a judge or a summariser into the zero value, so that
// one strange message cannot stop its record.
func safely[T any](log *zap.Logger, work func() T) (result T, ok bool) {
	defer func() {
		if p := recover(); p != nil {
			log.Error("the local judge or summariser failed", zap.Any("panic", p), zap.Stack("stack"))
		}
	}()
	return work(), true
}
