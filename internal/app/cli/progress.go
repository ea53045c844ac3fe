package cli

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	// quietFor keeps a short job from showing a bar.
	quietFor    = 400 * time.Millisecond
	redrawAfter = 100 * time.Millisecond
)

// progress is the bar on standard error. Other output clears it first.
type progress struct {
	// out is nil unless standard error is a terminal.
	out io.Writer

	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	due   time.Time
	drawn bool
}

// show draws done of total, or a spinner if total is not positive.
func (p *progress) show(what string, done, total int64) {
	if p.out == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.due.IsZero() {
		p.due = now.Add(quietFor)
	}
	if now.Before(p.due) {
		return
	}
	if total <= 0 {
		total = -1
	} else {
		done = min(done, total-1) // a full bar would draw no more
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	p.due, p.drawn = now.Add(redrawAfter), true
	_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
	p.bar.Describe(what)
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		_, _ = io.WriteString(p.out, "\r\x1b[K")
	}
	p.drawn = false
}

// end removes the bar, so that the next job gets its own.
func (p *progress) end() {
	p.clear()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar, p.due = nil, time.Time{}
}
