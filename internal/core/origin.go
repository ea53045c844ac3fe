package core

import "time"

// Origin is a command's place in the command stream. The zero value is a
// command that came by no stream, and so is never a redelivery.
type Origin struct {
	// Stream tells a recreated stream, which counts from 1 again, from the last.
	Stream    string    `json:"stream"`
	Partition int       `json:"-"`
	Seq       uint64    `json:"seq"`
	Time      time.Time `json:"time"`
}

// mark is the latest command of one partition that the record has taken. Its Time is
// the latest of all that were taken, since the clocks of NATS servers may disagree.
type mark struct {
	Origin
	// Former is the stream before, from which a paused worker may still hold a
	// command.
	Former string `json:"former,omitempty"`
}

// Redelivered says whether the command at o has had its effect already. A later
// time under an earlier number means a stream restored from a backup, and a new
// command.
func (s *State) Redelivered(o Origin) bool {
	last, ok := s.log().Marks[o.Partition]
	if !ok || o.Stream == "" {
		return false
	}
	if o.Stream == last.Stream {
		return o.Seq <= last.Seq && !o.Time.After(last.Time)
	}
	return o.Stream == last.Former
}

func (log *logHead) take(o Origin) {
	if o.Stream == "" {
		return
	}
	if log.Marks == nil {
		log.Marks = map[int]mark{}
	}
	last := log.Marks[o.Partition]
	if last.Stream != o.Stream {
		last.Former = last.Stream
	} else if last.Time.After(o.Time) {
		o.Time = last.Time
	}
	log.Marks[o.Partition] = mark{Origin: o, Former: last.Former}
}
