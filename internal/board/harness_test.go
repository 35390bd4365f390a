package board

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/serve"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

const sharedToken = "a shared/token@for&tests"

// A site is a real room behind a real server, with one client of it. Every answer
// is held to the OpenAPI description, every refusal must have written nothing, and the room must verify at the end.
type site struct {
	t     *testing.T
	url   string
	token string
	// room is the same room as the server's, opened as another process would.
	room  *room.Room
	owner *room.Caller
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	opts := room.Options{Home: t.TempDir(), Dir: t.TempDir(), Room: "test"}
	served, beside := must(room.Open(opts))(t), must(room.Open(opts))(t)
	ctx, stop := context.WithCancel(context.Background())
	server := must(serve.Listen(ctx, served, serve.Config{Listen: "127.0.0.1:0", BoardToken: sharedToken}))(t)
	check(t, Mount(ctx, server))
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		check(t, <-ended)
		must(beside.Verify(context.Background()))(t)
		check(t, served.Close())
		check(t, beside.Close())
	})
	return &site{t: t, url: server.URL(), token: sharedToken, room: beside, owner: beside.As(room.Owner, record.ViaCLI)}
}

// as returns a client with a seat's own token, and the same seat at a terminal.
func (s *site) as(req room.TokenRequest) (*site, *room.Caller) {
	s.t.Helper()
	other := *s
	other.token = must(s.owner.Token(s.t.Context(), req))(s.t).Token
	return &other, s.room.As(req.Handle, record.ViaCLI)
}

func (s *site) seat(handle string) (*site, *room.Caller) {
	s.t.Helper()
	return s.as(room.TokenRequest{Handle: handle, Autonomy: "run"})
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

// send makes a request, with headers in pairs. It is safe on any goroutine.
func (s *site) send(method, path, body string, headers ...string) answer {
	req, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return answer{err: err}
	}
	req.Close = true
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer{err: err}
	}
	defer func() { _ = res.Body.Close() }()
	all, err := io.ReadAll(res.Body)
	return answer{res.StatusCode, res.Header, string(all), err}
}

// want makes a request under /board that must be answered with a status.
func (s *site) want(status int, method, path, body string, headers ...string) answer {
	s.t.Helper()
	before := s.posts()
	a := s.send(method, "/board"+path, body, headers...)
	if a.err != nil || a.status != status {
		s.t.Fatalf("%s %s %.200s: got %d %.400s (%v), want %d", method, path, body, a.status, a.body, a.err, status)
	}
	equal(s.t, "Content-Type", a.header.Get("Content-Type"), "application/json")
	conforms(s.t, method, "/board"+path, a)
	if status >= 400 {
		equal(s.t, "the number of posts after a refusal", s.posts(), before)
	}
	return a
}

// refused is want for a refusal, whose message must have the words.
func (s *site) refused(status int, method, path, body, words string) {
	s.t.Helper()
	if message := s.message(status, method, path, body); !strings.Contains(message, words) {
		s.t.Fatalf("%s %s %.200s: the error %q lacks %q", method, path, body, message, words)
	}
}

func (s *site) message(status int, method, path, body string) string {
	s.t.Helper()
	return parse[struct{ Error string }](s.t, s.want(status, method, path, body).body).Error
}

func (s *site) task(status int, method, path, body string, headers ...string) tasks.Task {
	s.t.Helper()
	return parse[tasks.Task](s.t, s.want(status, method, path, body, headers...).body)
}

// create makes a task with more members, if any are given, and returns its path.
func (s *site) create(members ...string) string {
	s.t.Helper()
	body := strings.Join(append([]string{`"title":"Work"`, `"createdBy":"lead"`}, members...), ",")
	return "/tasks/" + s.task(201, "POST", "/tasks", "{"+body+"}").ID
}

// patch changes a task, which must then have a status and an assignee.
func (s *site) patch(path, body, status, assignee string) tasks.Task {
	s.t.Helper()
	return s.is(s.task(200, "PATCH", path, body), status, assignee)
}

func (s *site) is(task tasks.Task, status, assignee string) tasks.Task {
	s.t.Helper()
	equal(s.t, "status and assignee", task.Status+" "+task.Assignee, status+" "+assignee)
	return task
}

func (s *site) get(path string) tasks.Task {
	s.t.Helper()
	return s.task(200, "GET", path, "")
}

// list returns the paths of the tasks that a route lists.
func (s *site) list(path string) string {
	s.t.Helper()
	list := parse[struct {
		Tasks []tasks.Task
		Count int
	}](s.t, s.want(200, "GET", path, "").body)
	equal(s.t, "count", list.Count, len(list.Tasks))
	var paths []string
	for _, task := range list.Tasks {
		paths = append(paths, "/tasks/"+task.ID)
	}
	return strings.Join(paths, "")
}

func (s *site) posts() int64 {
	s.t.Helper()
	return must(s.room.Info(s.t.Context()))(s.t).Posts
}

func ref(path string) room.Ref { return room.Ref(strings.TrimPrefix(path, "/tasks/")) }

func (s *site) need(path string) *room.Need {
	s.t.Helper()
	return must(s.room.Thread(s.t.Context(), room.ThreadRequest{Need: ref(path)}))(s.t).Work.Need
}

// post has the owner post a need, and returns its path.
func (s *site) post(req room.NeedRequest) string {
	s.t.Helper()
	req.Title = new("From a seat")
	return "/tasks/" + record.ULID(must(s.owner.Need(s.t.Context(), req))(s.t).Need.ID)
}

type description struct {
	Paths map[string]map[string]struct {
		RequestBody *content
		Responses   map[string]content
	}
}

type content struct {
	Content map[string]struct {
		Schema struct {
			Ref string `json:"$ref"`
		}
	}
}

func (c content) schema() string { return c.Content["application/json"].Schema.Ref }

var schemas struct {
	sync.Mutex
	compiler *jsonschema.Compiler
}

// validate holds a document to a schema of the OpenAPI description.
func validate(t *testing.T, ref, doc string) error {
	t.Helper()
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.compiler == nil {
		schemas.compiler = jsonschema.NewCompiler()
		schemas.compiler.AssertFormat()
		check(t, schemas.compiler.AddResource("openapi.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(openAPI)))(t)))
	}
	return must(schemas.compiler.Compile("openapi.json" + ref))(t).Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(doc)))(t))
}

var described = sync.OnceValues(func() (d description, err error) { return d, json.Unmarshal(openAPI, &d) })

var describedPaths = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	d, _ := described() // conforms reports the error
	for path := range d.Paths {
		mux.Handle(path, http.NotFoundHandler())
	}
	return mux
})

func conforms(t *testing.T, method, path string, a answer) {
	t.Helper()
	schema := "#/components/schemas/Error"
	if a.status < 400 {
		_, pattern := describedPaths().Handler(must(http.NewRequest(method, path, nil))(t))
		response, ok := must(described())(t).Paths[pattern][strings.ToLower(method)].Responses[map[int]string{200: "200", 201: "201"}[a.status]]
		if !ok {
			t.Fatalf("the description has no %d for %s %s", a.status, method, pattern)
		}
		if schema = response.schema(); schema == "" {
			return
		}
	}
	check(t, validate(t, schema, a.body))
}

func parse[T any](t *testing.T, doc string) (v T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(doc), &v))
	return v
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %.300v, want %.300v", what, got, want)
	}
}
