package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
)

// A web is a `dispatch serve` with a client that is signed in to its desk.
type web struct {
	URL, Board, Desk string
	client           *http.Client
	pid              int
}

func (s *site) web(flags ...string) *web {
	cmd := s.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--json", "--seat-rate", "0", "--board-rate", "0"}, flags...)...)
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	s.b.later(func() {
		check(cmd.Process.Signal(os.Interrupt))
		check(cmd.Wait())
	})
	w := &web{pid: cmd.Process.Pid, client: &http.Client{Jar: must(cookiejar.New(nil)), Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	check(json.NewDecoder(out).Decode(w))
	drain(w.client.PostForm(w.URL+"/signin", must(url.Parse(w.Desk)).Query()))
	return w
}

func drain(resp *http.Response, err error) []byte {
	check(err)
	body := must(io.ReadAll(resp.Body))
	check(resp.Body.Close())
	if resp.StatusCode >= 300 {
		panic(fmt.Errorf("%s %s: %s: %.300s", resp.Request.Method, resp.Request.URL.Path, resp.Status, body))
	}
	return body
}

func (w *web) page(path string) []byte { return drain(w.client.Get(w.URL + path)) }

// board calls a route of the board API, which must succeed.
func (w *web) board(method, path, body string) []byte {
	return drain(w.client.Do(must(http.NewRequest(method, w.Board+"/board"+path, strings.NewReader(body)))))
}
