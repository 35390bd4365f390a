package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// samples are the times of one thing.
type samples []time.Duration

func (s *samples) time(fn func()) {
	start := time.Now()
	fn()
	*s = append(*s, time.Since(start))
}

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100]
}

func (s samples) median() time.Duration { return s.percentile(50) }

// together runs fn n times at once, and returns how long the slowest took.
func together(n int, fn func(i int)) time.Duration {
	var all sync.WaitGroup
	start := time.Now()
	for i := range n {
		all.Go(func() { fn(i) })
	}
	all.Wait()
	return time.Since(start)
}

// A goal bounds a ratio from above or below. The zero goal is none.
type goal struct{ most, least float64 }

func atMost(x float64) goal  { return goal{most: x} }
func atLeast(x float64) goal { return goal{least: x} }

// row prints a line of the section's table.
func (b *bench) row(what, measured, against string, ratio float64, g goal) {
	verdict := ""
	switch {
	case g.most != 0:
		verdict = fmt.Sprint("≤ ", g.most)
	case g.least != 0:
		verdict = fmt.Sprint("≥ ", g.least)
	}
	if g.most != 0 && ratio > g.most || ratio < g.least {
		verdict += " **missed**"
		b.missed++
	}
	fmt.Printf("| %s | %s | %s | %.2f | %s |\n", what, measured, against, ratio, verdict)
}

// times prints a row whose ratio is one time over another.
func (b *bench) times(what string, ours, base time.Duration, baseName string, g goal) {
	b.row(what, ms(ours), baseName+" "+ms(base), float64(ours)/float64(base), g)
}

// rates prints a row whose ratio is one rate over another.
func (b *bench) rates(what string, ours, base float64, baseName string, g goal) {
	b.row(what, fmt.Sprintf("%.0f/s", ours), fmt.Sprintf("%s %.0f/s", baseName, base), ours/base, g)
}

// count prints a row for a number that has a limit.
func (b *bench) count(what string, n, limit int) {
	b.row(what, strconv.Itoa(n), "at most "+strconv.Itoa(limit), float64(n)/float64(limit), atMost(1))
}

func ms(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}

func mib(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func perSecond(n int, d time.Duration) float64 { return float64(n) / d.Seconds() }

// memory returns a line of a process's status in bytes: VmRSS now, or VmHWM at
// its peak. It needs Linux, and is zero for a process that has ended.
func memory(pid int, field string) (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

// cpuTime returns how long a process's threads have run. It needs Linux.
func cpuTime(pid int) (total time.Duration) {
	for _, task := range must(os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))) {
		stat := must(os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, task.Name())))
		total += time.Duration(must(strconv.ParseInt(strings.Fields(string(stat))[0], 10, 64)))
	}
	return total
}
