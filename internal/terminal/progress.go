package terminal

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Progress shows how far long work has come. Quick work shows
// nothing.
type Progress struct {
	label       string
	done, total atomic.Int64
	// Stop erases the line. Call it before printing the result.
	Stop func()
}

// StartProgress redraws one line on a terminal. Elsewhere it adds a line every
// few seconds, for a log.
func StartProgress(w io.Writer, label string) *Progress {
	if Attached(w) {
		return newProgress(w, label, 250*time.Millisecond, true)
	}
	return newProgress(w, label, 5*time.Second, false)
}

func newProgress(w io.Writer, label string, interval time.Duration, redraw bool) *Progress {
	p := &Progress{label: label}
	quit := make(chan struct{})
	var drawing sync.WaitGroup
	p.Stop = sync.OnceFunc(func() {
		close(quit)
		drawing.Wait()
	})
	drawing.Go(func() {
		began, width := time.Now(), 0
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-quit:
				if width > 0 {
					_, _ = io.WriteString(w, "\r"+strings.Repeat(" ", width)+"\r")
				}
				return
			case <-ticker.C:
			}
			line := p.line(time.Since(began))
			if redraw {
				width = max(width, len(line))
				_, _ = fmt.Fprintf(w, "\r%-*s", width, line)
			} else {
				_, _ = fmt.Fprintln(w, line)
			}
		}
	})
	return p
}

// Update records how much is done; total is 0 when unknown. It is cheap enough
// to call for every item, from any goroutine.
func (p *Progress) Update(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

func (p *Progress) line(elapsed time.Duration) string {
	done, total := p.done.Load(), p.total.Load()
	elapsed = elapsed.Round(time.Second)
	switch {
	case total > 0:
		return fmt.Sprintf("%s: %d%% (%d of %d), %s", p.label, min(100, done*100/total), done, total, elapsed)
	case done > 0:
		return fmt.Sprintf("%s: %d so far, %s", p.label, done, elapsed)
	}
	return fmt.Sprintf("%s: %s", p.label, elapsed)
}
