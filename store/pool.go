package store

import (
	"errors"
	"sync"
	"time"
)

// A pool holds the connections that are not in use.
type pool struct {
	// maxIdle is how long it keeps one. Zero is for ever.
	maxIdle time.Duration

	mu     sync.Mutex
	closed bool
	idle   []idleConn // the last used is taken first, since its caches are warm
	timer  *time.Timer
}

type idleConn struct {
	conn
	since time.Time
}

func (p *pool) take() conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c.conn
}

func (p *pool) put(c conn, sound bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !sound || p.closed {
		_ = c.close() // whatever spoiled it has been reported
		return
	}
	p.idle = append(p.idle, idleConn{c, time.Now()})
	if p.maxIdle > 0 && p.timer == nil {
		p.timer = time.AfterFunc(p.maxIdle, p.expire)
	}
}

func (p *pool) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && time.Since(p.idle[0].since) >= p.maxIdle {
		_ = p.idle[0].close() // nothing was under way on it
		p.idle = p.idle[1:]
	}
	p.timer = nil
	if len(p.idle) > 0 {
		p.timer = time.AfterFunc(p.maxIdle-time.Since(p.idle[0].since), p.expire)
	}
}

func (p *pool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		err = errors.Join(err, c.close())
	}
	p.idle, p.closed = nil, true
	return err
}
