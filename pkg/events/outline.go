package events

// An Outline is the course of a record, without its messages' text. Unlike the events that told
// of it, it lasts as long as the record.
type Outline struct {
	// Topics and Compactions are the latest 256 of each, oldest first.
	Topics      []TopicStart `json:"topics"`
	Compactions []Compacted  `json:"compactions"`
	// Tokens has what each message after [Query.After] adds to the whole history, in their order.
	// That is 0 for one that was removed or rewound.
	Tokens []int `json:"tokens"`
	// Next is the "after" for more of those, 0 on the last page.
	Next int `json:"next,omitempty"`
}

// A TopicStart says that the talk has a topic from the message at N on. Topic is empty for none,
// and for a label that was erased with a message.
type TopicStart struct {
	N     int    `json:"n"`
	Topic string `json:"topic"`
}
