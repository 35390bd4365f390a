package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
)

// A line is one connection to a server. It spares the cores that it shares with the server the work of an http.Client.
type line struct {
	conn    net.Conn
	in      *bufio.Reader
	root    string
	headers string
	body    []byte
}

func (b *bench) dial(w *web) *line {
	token, _ := must(url.Parse(w.Board)).User.Password()
	return b.dialAs(w, "/board", token)
}

func (b *bench) dialAs(w *web, root, token string) *line {
	address := must(url.Parse(w.URL))
	conn := must(net.Dial("tcp", address.Host))
	b.later(func() { check(conn.Close()) })
	return &line{conn: conn, in: bufio.NewReader(conn), root: root, headers: "Host: " + address.Host + "\r\nContent-Type: application/json\r\nAuthorization: Bearer " + token}
}

// send makes a request, which must succeed. The answer is good until the next one.
func (l *line) send(method, path, body string) []byte {
	must(fmt.Fprintf(l.conn, "%s %s%s HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", method, l.root, path, l.headers, len(body), body))
	res, err := http.ReadResponse(l.in, nil)
	check(err)
	if res.StatusCode >= 300 || res.ContentLength < 0 {
		return drain(res, nil)
	}
	if cap(l.body) < int(res.ContentLength) {
		l.body = make([]byte, 2*res.ContentLength)
	}
	must(io.ReadFull(res.Body, l.body[:res.ContentLength]))
	check(res.Body.Close())
	return l.body[:res.ContentLength]
}

// bareCommits returns a function that commits 600 bytes to a database of its own, synced as dispatch syncs.
func (b *bench) bareCommits() func() {
	_, _ = sqlite.Fdatasync(true) // systems without it keep their own full sync
	db := must(sql.Open("sqlite", "file:"+filepath.Join(b.folder(), "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)"))
	b.later(func() { check(db.Close()) })
	db.SetMaxOpenConns(1)
	must(db.Exec(`CREATE TABLE bare (seq INTEGER PRIMARY KEY, record BLOB)`))
	insert, record := must(db.Prepare(`INSERT INTO bare (record) VALUES ($1)`)), make([]byte, 600)
	return func() { must(insert.Exec(record)) }
}

// board takes ten tasks for each round through their life on sixteen connections, in turns with bare commits, and then lists them.
func (b *bench) board() {
	const connections, turns = 16, 5
	each := max(b.rounds/8, 1)
	tasks := connections * turns * each
	s := b.site(onSQLite)
	w, bare := s.web(), b.bareCommits()
	var lines [connections]*line
	for i := range lines {
		lines[i] = b.dial(w)
	}
	paths := make([]string, tasks)
	for _, step := range []struct {
		what  string
		write func(l *line, i int)
	}{
		{"Create", func(l *line, i int) {
			task := l.send("POST", "/tasks", fmt.Sprintf(`{"title":%q,"description":%q,"createdBy":"planner","tags":[%q]}`, title(i), needText, topic(i)))
			paths[i] = "/tasks/" + string(task[len(`{"id":"`):][:26])
		}},
		{"Claim", func(l *line, i int) {
			l.send("PATCH", paths[i], fmt.Sprintf(`{"status":"in_progress","assignee":"worker-%d"}`, i%connections))
		}},
		{"Note", func(l *line, i int) {
			l.send("POST", paths[i]+"/notes", fmt.Sprintf(`{"author":"worker-%d","type":"update","content":"wrote test %d of the bucket's refill"}`, i%connections, i))
		}},
		{"Finish", func(l *line, i int) { l.send("PATCH", paths[i], `{"status":"done"}`) }},
	} {
		var ours, theirs time.Duration
		cpu := cpuTime(w.pid)
		for turn := range turns {
			ours += together(connections, func(c int) {
				for i := range each {
					step.write(lines[c], (turn*each+i)*connections+c)
				}
			})
			theirs += together(1, func(int) {
				for range tasks / turns {
					bare()
				}
			})
		}
		progress("%s: the server used %s of CPU for each", step.what, ms((cpuTime(w.pid)-cpu)/time.Duration(tasks)))
		b.rates(step.what+", 16 connections", perSecond(tasks, ours), perSecond(tasks, theirs), "bare commits", atLeast(0.55))
	}
	b.boardList(b.dial(s.web()), lines[0], paths)
}

// boardList times the list on one server, each time after a change through another.
func (b *bench) boardList(reader, writer *line, paths []string) {
	var held struct {
		Tasks []struct {
			ID, Title, Description, Status, Assignee, CreatedBy, CreatedAt, UpdatedAt string
			Tags, Dependencies                                                        []string
			Notes                                                                     []struct{ ID, Author, Content, Type, CreatedAt string }
			Artifacts                                                                 []struct{ Type, URL, Label, AddedAt string }
			Score                                                                     int
		}
		Count int
	}
	var first, lists, marshals samples
	var body []byte
	first.time(func() { body = reader.send("GET", "/tasks", "") })
	check(json.Unmarshal(body, &held))
	for _, path := range paths[:30] {
		writer.send("POST", path+"/bump", "")
		lists.time(func() { reader.send("GET", "/tasks", "") })
		marshals.time(func() { must(json.Marshal(&held)) })
	}
	b.times(fmt.Sprintf("List %d tasks, after a change", held.Count), lists.median(), marshals.median(), "`json.Marshal`", atMost(5))
	b.times("The first list after a start", first.median(), marshals.median(), "`json.Marshal`", atMost(5))
}
