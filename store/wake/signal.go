// Package wake tells those who wait, in this process and in others, of a commit.
package wake

import "sync"

// A Signal wakes everyone who waits for the next entry.
type Signal struct {
	mu sync.Mutex
	ch chan struct{}
}

// Next returns a channel that the next Notify closes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

// Notify reports whether anyone had asked to be woken.
func (s *Signal) Notify() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		return false
	}
	close(s.ch)
	s.ch = nil
	return true
}

func (s *Signal) awaited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ch != nil
}
