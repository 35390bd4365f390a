package pgtest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Proxy stands for the network between a program and a server.
type Proxy struct {
	listener net.Listener

	mu      sync.Mutex
	resumed *sync.Cond
	server  *Server // nil while it is down
	silent  bool
	open    []net.Conn
}

// NewProxy returns one that leads to a server, which may be nil.
func NewProxy(t testing.TB, server *Server) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &Proxy{listener: listener, server: server}
	p.resumed = sync.NewCond(&p.mu)
	go p.accept()
	t.Cleanup(func() {
		check(t, listener.Close())
		p.LeadTo(nil)
		p.Silence(false)
	})
	return p
}

// Host returns where the proxy listens.
func (p *Proxy) Host() string { return p.listener.Addr().String() }

// Silence holds back all bytes and closes nothing, as when a cable is pulled, or lets them go on.
func (p *Proxy) Silence(silent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = silent
	p.resumed.Broadcast()
}

// LeadTo closes every connection, and takes later ones to a server. With nil it closes those too, as when the server has gone.
func (p *Proxy) LeadTo(server *Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.open {
		_ = c.Close() // its other end may have closed it
	}
	p.server, p.open = server, nil
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		if !p.connect(client) {
			_ = client.Close() // which is how the client learns of it
		}
	}
}

func (p *Proxy) connect(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server == nil {
		return false
	}
	server, err := net.Dial("tcp", p.server.Host())
	if err != nil {
		return false
	}
	p.open = append(p.open, client, server)
	go p.pipe(client, server)
	go p.pipe(server, client)
	return true
}

func (p *Proxy) pipe(to, from net.Conn) {
	_, _ = io.Copy(to, heldReader{p, from}) // however it ends, the other side is closed
	_ = to.Close()
}

// A heldReader returns nothing while its proxy is silent, not even the end.
type heldReader struct {
	proxy *Proxy
	from  io.Reader
}

func (r heldReader) Read(b []byte) (int, error) {
	n, err := r.from.Read(b)
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	for r.proxy.silent {
		r.proxy.resumed.Wait()
	}
	return n, err
}
