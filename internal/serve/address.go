package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An address is where a server listens, and the names to which it answers.
type address struct {
	bind *net.TCPAddr
	cert *certificate // nil without TLS
	urls []*url.URL

	// Set by listen.
	public        *url.URL
	twin          net.Listener // on the same port of ::1, or nil
	ownsLocalhost bool
}

// plan checks a configuration's addresses. It opens no socket.
func plan(c Config) (a address, err error) {
	listen := strings.TrimSpace(c.Listen)
	if _, err := strconv.ParseUint(listen, 10, 16); err == nil {
		listen = "127.0.0.1:" + listen
	}
	if a.bind, err = net.ResolveTCPAddr("tcp", listen); err != nil {
		return a, fmt.Errorf("%q is no address to listen on (%w); give a host and a port, like %s", c.Listen, err, DefaultAddress)
	}
	switch {
	case (c.CertFile == "") != (c.KeyFile == ""):
		return a, errors.New("TLS needs both --tls-cert and --tls-key")
	case c.CertFile != "":
		a.cert = &certificate{certFile: c.CertFile, keyFile: c.KeyFile}
		if _, err := a.cert.get(nil); err != nil {
			return a, fmt.Errorf("the TLS certificate cannot be loaded: %w", err)
		}
	case !a.bind.IP.IsLoopback() && !c.BehindProxy:
		return a, fmt.Errorf("%s is open to other machines, and tokens would cross the network in the clear; "+
			"add --tls-cert and --tls-key, or --behind-proxy if a proxy in front ends TLS", c.Listen)
	}
	for _, raw := range c.URLs {
		u, err := url.Parse(strings.ToLower(strings.TrimRight(strings.TrimSpace(raw), "/")))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
			return a, errors.New("--url takes a scheme and a host and nothing more, like https://room.example.com")
		}
		u.Host = withoutDefaultPort(u.Scheme, u.Host)
		a.urls = append(a.urls, u)
	}
	return a, nil
}

func withoutDefaultPort(scheme, host string) string {
	if scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

func (a *address) listen() (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", a.bind)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	if a.public = a.reachedAt(port); a.cert == nil && a.bind.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		a.listenOnTwin(port)
	}
	return listener, nil
}

// listenOnTwin takes the other address that localhost stands for, which browsers try first.
func (a *address) listenOnTwin(port int) {
	if twin, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv6loopback, Port: port}); err == nil {
		a.twin, a.ownsLocalhost = twin, true
	} else if other, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv6loopback}); err != nil {
		a.ownsLocalhost = true // the machine has no such address
	} else {
		_ = other.Close() // it only showed that another program has the port
	}
}

// PrivateHost matches the names that browsers make up for the desk.
var PrivateHost = regexp.MustCompile(`\bdesk-[0-9a-f]{12}\.localhost\b`)

// reachedAt returns the URL to print: the first that was given, or else one that the certificate or the socket has.
func (a *address) reachedAt(port int) *url.URL {
	if len(a.urls) > 0 {
		return a.urls[0]
	}
	scheme, host := "http", a.bind.IP.String()
	if a.bind.IP == nil || a.bind.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	if a.cert != nil {
		scheme = "https"
		if leaf := a.cert.current().Leaf; leaf.VerifyHostname(host) != nil && len(leaf.DNSNames) > 0 && leaf.DNSNames[0][0] != '*' {
			host = leaf.DNSNames[0]
		}
	}
	return &url.URL{Scheme: scheme, Host: net.JoinHostPort(host, strconv.Itoa(port))}
}

// knowsHost reports whether a Host header names this server. A page that has
// pointed its own name at this address sends that name, and is turned away.
func (a *address) knowsHost(header string) bool {
	name := (&url.URL{Host: strings.ToLower(header)}).Hostname()
	ip, err := netip.ParseAddr(name)
	switch {
	case name == "localhost", strings.HasSuffix(name, ".localhost") && PrivateHost.FindString(name) == name, err == nil && (ip.IsLoopback() || !a.bind.IP.IsLoopback()):
		return true
	case a.cert != nil && a.cert.current().Leaf.VerifyHostname(name) == nil:
		return true
	}
	return slices.ContainsFunc(a.urls, func(u *url.URL) bool { return u.Hostname() == name })
}

// ownOrigin reports whether a request came from one of this server's pages, or from no page.
// A link from elsewhere may be followed, since that changes and reveals nothing.
func (a *address) ownOrigin(r *http.Request) bool {
	origin, site := strings.ToLower(r.Header.Get("Origin")), r.Header.Get("Sec-Fetch-Site")
	switch {
	case site == "same-origin" && origin == "null": // a form on a page that sends no referrer
		return true
	case origin == "":
		return site == "" || site == "same-origin" || site == "none" || r.Method == http.MethodGet || r.Method == http.MethodHead
	}
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return origin == scheme+"://"+withoutDefaultPort(scheme, strings.ToLower(r.Host)) ||
		slices.ContainsFunc(a.urls, func(u *url.URL) bool { return origin == u.String() })
}

// A certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

// get keeps to the last good pair while a renewal has replaced only one of the two files.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.certFile)
	if err == nil && !info.ModTime().Equal(c.modified) {
		var pair tls.Certificate
		if pair, err = tls.LoadX509KeyPair(c.certFile, c.keyFile); err == nil {
			c.loaded, c.modified = &pair, info.ModTime()
		}
	}
	if c.loaded == nil {
		return nil, err
	}
	return c.loaded, nil
}

func (c *certificate) current() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loaded
}
