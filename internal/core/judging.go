package core

// Line is a user's or an assistant's text as a judge or a summariser sees it.
type Line struct {
	N      int
	Role   string
	Author string
	// Text is the message's first gistBytes.
	Text string
	// Stray says that the message was found off topic, or follows a user
	// message that was.
	Stray bool
}

// Subject is a topic as a judge sees it.
type Subject struct {
	// Since is the position of the first message, and tells subjects apart.
	Since int
	Label string
	// Lines are the subject's first messages that were not strays: those that
	// set it, and then more until there are subjectLines.
	Lines []Line
}

// A Question asks how a message stands to the talk before it. It is asked for
// each user message once there is a topic, and for each assistant's text too if
// the topic can change.
type Question struct {
	Strict bool
	// Sensitivity runs from 0 to 1; higher finds more strays.
	Sensitivity float64
	// ShiftAfter is the Run that changes the topic, 0 if nothing does.
	ShiftAfter int
	// Anchor is the first topic, and Topic the current one. They have the same
	// Since unless the talk has moved away.
	Anchor, Topic Subject
	// Recent are the latest messages since Topic became current, oldest first,
	// strays among them: recentLines at most, or more if ShiftAfter needs them.
	// They may repeat Topic.Lines.
	Recent  []Line
	Message Line
}

// An Opinion is a judge's answer to a Question.
type Opinion struct {
	// Stray says that the message fits neither the topic nor the anchor. It is
	// ignored for an assistant's message.
	Stray bool
	// Run counts the latest consecutive messages, this one among them, that
	// are about one subject other than the topic. Only whether it reaches
	// ShiftAfter matters, and then it says where the new topic starts.
	Run int
	// Returns says that the subject of the Run is the anchor's.
	Returns bool
	// Unsure asks for a model's opinion, if there is one to be had.
	Unsure bool
}

const (
	gistBytes    = 1000
	subjectLines = 8
	recentLines  = 16
)
