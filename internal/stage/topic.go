package stage

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Topic is the stage that finds the topic and gives the verdicts.
//
// An opinion depends on the verdicts before it, and yet a model should get many
// messages in one call. So a step folds its batch with the local judge, asks the
// model what that left open, and folds again, until nothing is open.
type Topic struct {
	Judge Judge
	// Advisor, if set, writes the labels and reviews what Judge is unsure of.
	Advisor Advisor
	// ReviewAll has Advisor review every user message and topic change.
	ReviewAll bool
	Log       *zap.Logger
}

// Part implements Stage.
func (Topic) Part() core.Part { return core.PartTopic }

// Reads implements Stage.
func (Topic) Reads() []core.Part { return []core.Part{core.PartLog, core.PartTopic, core.PartAgent} }

// Step implements Stage.
func (t Topic) Step(ctx context.Context, step *Step) (Next, error) {
	o := &oracle{Topic: t, reviews: map[reviewKey]review{}, labels: map[string]string{}}
	for {
		o.openQuestions, o.openLabels = nil, nil
		more := step.Judge(o)
		switch {
		case len(o.openQuestions)+len(o.openLabels) == 0 || step.Err() != nil:
			step.SpendOnTopic(o.verdictUsage, o.labelUsage)
			return Next{Now: more}, step.Err()
		case !step.Claimed():
			return Next{}, ErrNeedsClaim
		case len(o.openQuestions) > 0:
			o.askReviews(ctx, step.Record) // labels wait: a review may undo their topic
		default:
			o.askLabels(ctx, step.Record)
		}
		if ctx.Err() != nil {
			return Next{}, context.Cause(ctx)
		}
		step.Reset()
	}
}

// oracle answers the fold from what the model has said, and notes what it has
// yet to be asked.
type oracle struct {
	Topic
	reviews                  map[reviewKey]review
	labels                   map[string]string
	openQuestions            []core.Question
	openLabels               []labelRequest
	verdictUsage, labelUsage events.Usage
}

// reviewKey holds what a review depends on: it is void under another topic.
type reviewKey struct{ message, topic, anchor int }

func keyOf(q core.Question) reviewKey { return reviewKey{q.Message.N, q.Topic.Since, q.Anchor.Since} }

type review struct {
	opinion core.Opinion
	failed  bool
}

type labelRequest struct {
	key    string
	lines  []core.Line
	strict bool
}

func (o *oracle) Opinion(q core.Question) (core.Opinion, core.Credit) {
	reviewed, asked := o.reviews[keyOf(q)]
	if asked && !reviewed.failed {
		return reviewed.opinion, core.Credit{Model: true}
	}
	local, ok := safely(o.Log, func() core.Opinion { return o.Judge.Weigh(q) })
	decisive := q.Message.Role == events.RoleUser || (q.ShiftAfter > 0 && local.Run >= q.ShiftAfter)
	if o.Advisor != nil && !asked && (local.Unsure || !ok || (o.ReviewAll && decisive)) {
		o.openQuestions = append(o.openQuestions, q)
	}
	return local, core.Credit{Fallback: asked, Failed: !ok}
}

func (o *oracle) HasSubject(text string) bool {
	has, _ := safely(o.Log, func() bool { return o.Judge.HasSubject(text) })
	return has
}

func (o *oracle) Label(lines []core.Line, strict bool) string {
	if o.Advisor != nil {
		key := fmt.Sprint(lines[0].N, lines[len(lines)-1].N, len(lines), strict)
		label, asked := o.labels[key]
		if label != "" {
			return label
		}
		if !asked {
			o.openLabels = append(o.openLabels, labelRequest{key, lines, strict})
		}
	}
	label, _ := safely(o.Log, func() string { return o.Judge.Label(lines, strict) })
	return label
}

func (o *oracle) askReviews(ctx context.Context, record string) {
	opinions, usage, err := o.Advisor.Review(ctx, o.openQuestions)
	o.verdictUsage = o.verdictUsage.Plus(usage)
	if err == nil && len(opinions) != len(o.openQuestions) {
		err = fmt.Errorf("%d opinions for %d messages", len(opinions), len(o.openQuestions))
	}
	standIn(ctx, o.Log, "verdicts", record, err)
	for i, q := range o.openQuestions {
		if err != nil {
			o.reviews[keyOf(q)] = review{failed: true}
		} else {
			o.reviews[keyOf(q)] = review{opinion: opinions[i]}
		}
	}
}

func (o *oracle) askLabels(ctx context.Context, record string) {
	for _, request := range o.openLabels {
		label, usage, err := o.Advisor.Label(ctx, request.lines, request.strict)
		o.labelUsage = o.labelUsage.Plus(usage)
		if standIn(ctx, o.Log, "a label", record, err) {
			label = ""
		}
		o.labels[request.key] = label
	}
}

// standIn says whether a model failed, and logs that the local result is used.
func standIn(ctx context.Context, log *zap.Logger, what, record string, err error) bool {
	if err != nil && ctx.Err() == nil {
		log.Warn("the model failed on "+what+"; the local result stands in", zap.String("record", record), zap.Error(err))
	}
	return err != nil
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
