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

// A LastCommand is the latest command of one partition that the record has taken. Its Time is
// the latest of all that were taken, since the clocks of NATS servers may disagree.
type LastCommand struct {
	Origin
	// Former is the stream before, from which a paused worker may still hold a
	// command.
	Former string `json:"former,omitempty"`
}

// Redelivered says whether the command at o has had its effect already. A later
// time under an earlier number means a stream restored from a backup, and a new
// command.
func (log *LogHead) Redelivered(o Origin) bool {
	last, ok := log.Taken[o.Partition]
	if !ok || o.Stream == "" {
		return false
	}
	if o.Stream == last.Stream {
		return o.Seq <= last.Seq && !o.Time.After(last.Time)
	}
	return o.Stream == last.Former
}

// Take notes that the command at o is having its effect.
func (log *LogHead) Take(o Origin) {
	if o.Stream == "" {
		return
	}
	if log.Taken == nil {
		log.Taken = map[int]LastCommand{}
	}
	last := log.Taken[o.Partition]
	if last.Stream != o.Stream {
		last.Former = last.Stream
	} else if last.Time.After(o.Time) {
		o.Time = last.Time
	}
	log.Taken[o.Partition] = LastCommand{Origin: o, Former: last.Former}
}
