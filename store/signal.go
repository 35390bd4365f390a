package store

import "sync"

// A signal wakes everyone who waits for the next entry.
type signal struct {
	mu sync.Mutex
	ch chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

// notify reports whether anyone had asked to be woken.
func (s *signal) notify() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		return false
	}
	close(s.ch)
	s.ch = nil
	return true
}

func (s *signal) awaited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ch != nil
}
