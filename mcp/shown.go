package mcp

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"dispatchroom/mcp/stdio"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// shown is what a seat's agent has seen and need not be shown again. The zero value shows it everything.
type shown struct {
	table string // the mark of the last status table
	canon int64  // it has seen the canon up to this post
}

// markOf returns a text that changes when a status table does, its ages aside.
func markOf(t room.Table) string {
	var b strings.Builder
	fmt.Fprintln(&b, t.More)
	for _, s := range t.Rows {
		fmt.Fprintln(&b, s.Handle, s.Row, s.Pause, s.Away, s.Ended, s.Holds, s.Reviews, s.Doing)
	}
	return b.String()
}

func (s *shown) briefed(b *room.Briefing) {
	s.table = markOf(b.Table)
	s.sawAllCanon(b.Orientation.Canon)
}

// sawAllCanon notes that the agent lacks none of the canon, now that it has seen these notes.
func (s *shown) sawAllCanon(notes []*room.Post) {
	s.canon = max(s.canon, 1)
	s.sawNews(notes)
}

// sawNews notes the canon among some news. That says nothing of an agent which may lack older canon.
func (s *shown) sawNews(posts []*room.Post) {
	for _, p := range posts {
		if s.canon > 0 && p.Post.Verb == record.Say && p.Post.To == rules.Canon {
			s.canon = max(s.canon, p.Seq)
		}
	}
}

// A memory has what the seats of one agent host have been shown. It is not stored,
// since forgetting it costs only a repetition.
type memory struct {
	mu    sync.Mutex
	seats map[string]shown
}

func (m *memory) of(seat string) shown {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seats[seat]
}

// note records what a call's answer shows, unless that answer is lost.
func (m *memory) note(ctx context.Context, seat string, change func(*shown)) {
	if ctx.Err() != nil {
		return
	}
	stdio.OnLost(ctx, m.forget)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seats == nil {
		m.seats = map[string]shown{}
	}
	s := m.seats[seat]
	change(&s)
	m.seats[seat] = s
}

func (m *memory) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seats = nil
}
