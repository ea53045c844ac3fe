package topic

import "github.com/echo/echo/internal/core"

// A Judge gives the fold its opinions. It must answer at once: a stage that wants a
// model's answer folds once to learn what to ask, and again with the answers.
type Judge interface {
	Opinion(Case) (Opinion, Credit)
	// HasTopic is false for a greeting and the like.
	HasTopic(text string) bool
	Label(lines []core.Line, strict bool) string
}

// Credit says who gave an opinion.
type Credit struct {
	// Model is set if a model did, and Fallback if one should have and failed.
	Model, Fallback bool
	// Failed says that nobody could.
	Failed bool
}

// Topic is a topic as a judge sees it.
type Topic struct {
	// Since is the position of the first message, and tells topics apart.
	Since int
	Label string
	// Lines are its first messages that were not strays: those that set it, and
	// then more until there are topicLines.
	Lines []core.Line
}

// A Case is a message to be weighed against the talk before it. There is one for
// each user message once there is a topic, and for each assistant's text too if
// the topic can change.
type Case struct {
	Strict bool
	// Sensitivity runs from 0 to 1; higher finds more strays.
	Sensitivity float64
	// ShiftAfter is the streak that changes the topic, 0 if nothing does.
	ShiftAfter int
	// Anchor is the first topic, and Topic the current one. They have the same
	// Since unless the talk has moved away.
	Anchor, Topic Topic
	// Recent are the latest messages since Topic became current, oldest first,
	// strays among them: recentLines at most, or more if ShiftAfter needs them.
	// They may repeat Topic.Lines.
	Recent  []core.Line
	Message core.Line
}

// An Opinion is what a judge makes of a Case.
type Opinion struct {
	// Stray says that the message fits neither the topic nor the anchor. It is
	// ignored for an assistant's message.
	Stray bool
	// Streak counts the latest consecutive messages, this one among them, that
	// are about one thing other than the topic. Only whether it reaches
	// ShiftAfter matters, and then it says where the new topic starts.
	Streak int
	// Returns says that the streak is about the anchor.
	Returns bool
	// Unsure asks for a model's opinion, if there is one to be had.
	Unsure bool
	// Foreign says that the talk is in a language that another table would cover.
	Foreign bool
}

const (
	topicLines  = 8
	recentLines = 16
)
