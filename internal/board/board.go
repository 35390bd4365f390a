// Package board is the task board's REST API, as a view of a room: a task is a
// need, and each change is signed entries. It turns requests into calls of
// package room and answers into HTTP, and decides nothing itself.
package board

import (
	"context"
	_ "embed"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/submit"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

//go:embed openapi.json
var openAPI []byte

// A call is a request whose credential has been checked.
type call struct {
	http.ResponseWriter
	*http.Request
	room *room.Room
	seat string
}

type route struct {
	method, path string
	answer       func(call) error
}

func routes() []route {
	return []route{
		{"POST", "/board/tasks", change[createBody](tasks.CreateTask, http.StatusCreated)},
		{"GET", "/board/tasks", listTasks},
		{"GET", "/board/tasks/{id}", getTask},
		{"GET", "/board/{id}", getTask},
		{"PATCH", "/board/tasks/{id}", change[updateBody](tasks.UpdateTask, http.StatusOK)},
		{"DELETE", "/board/tasks/{id}", change[plainBody](tasks.DeleteTask, http.StatusOK)},
		{"POST", "/board/tasks/{id}/notes", change[noteBody](tasks.AddNote, http.StatusCreated)},
		{"GET", "/board/tasks/{id}/notes", listNotes},
		{"POST", "/board/tasks/{id}/artifacts", change[artifactsBody](tasks.AddArtifacts, http.StatusCreated)},
		{"POST", "/board/tasks/{id}/review", change[reviewBody](tasks.SubmitTask, http.StatusOK)},
		{"POST", "/board/tasks/{id}/approve", change[approveBody](tasks.ApproveTask, http.StatusOK)},
		{"POST", "/board/tasks/{id}/reject", change[rejectBody](tasks.RejectTask, http.StatusOK)},
		{"POST", "/board/tasks/{id}/bump", change[plainBody](tasks.BumpTask, http.StatusOK)},
		{"GET", "/board/review", listReviews},
		{"GET", "/board/openapi.json", describe},
	}
}

// Mount puts the board on a server, under /board.
func Mount(_ context.Context, s *serve.Server) error {
	guard := func(answer func(call) error) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			seat := s.BoardSeat(w, r)
			if seat == "" {
				return
			}
			if err := answer(call{w, r, s.Room, seat}); err != nil {
				refuse(w, err)
			}
		}
	}
	methods := map[string][]string{}
	for _, r := range routes() {
		s.Handle(r.method+" "+r.path, guard(r.answer))
		methods[r.path] = append(methods[r.path], r.method)
	}
	// What matches no route gets the same check and the same shape of error.
	paths := http.NewServeMux()
	for path := range methods {
		paths.Handle(path, http.NotFoundHandler())
	}
	unknown := guard(func(c call) error {
		if _, path := paths.Handler(c.Request); methods[path] != nil {
			allowed := strings.Join(methods[path], ", ")
			c.ResponseWriter.Header().Set("Allow", allowed)
			serve.Error(c.ResponseWriter, http.StatusMethodNotAllowed, "this route takes "+allowed)
		} else {
			serve.Error(c.ResponseWriter, http.StatusNotFound, "no such route; /board/openapi.json lists them")
		}
		return nil
	})
	s.Handle("/board", unknown)
	s.Handle("/board/", unknown)
	return nil
}

func refuse(w http.ResponseWriter, err error) {
	if fixed, ok := errors.AsType[*tasks.Error](err); ok {
		serve.Error(w, serve.Status(err), fixed.Message)
	} else if bad, ok := errors.AsType[malformed](err); ok {
		serve.Error(w, http.StatusBadRequest, string(bad))
	} else if errors.Is(err, submit.ErrKeyReused) {
		serve.Error(w, http.StatusUnprocessableEntity, err.Error())
	} else {
		serve.Refuse(w, err)
	}
}

// change answers a route whose body is a B.
func change[B body](op tasks.Op, status int) func(call) error {
	return func(c call) error {
		var b B
		if err := decode(serve.Body(c.Request), &b); err != nil {
			return err
		}
		req := b.request()
		req.Op, req.ID, req.Key = op, c.PathValue("id"), c.Request.Header.Get("Idempotency-Key")
		res, err := tasks.Change(c.Context(), c.room.As(c.seat, record.ViaBoard), req)
		if err != nil {
			return err
		}
		if res.Repeat {
			c.ResponseWriter.Header().Set("Idempotent-Replayed", "true")
		}
		switch op {
		case tasks.DeleteTask:
			serve.Encoded(c.ResponseWriter, status, []byte(`{"deleted":true}`))
		case tasks.AddNote:
			serve.JSON(c.ResponseWriter, status, res.Note)
		default:
			serve.JSON(c.ResponseWriter, status, res.Task)
		}
		return nil
	}
}

func getTask(c call) error {
	task, err := tasks.Get(c.Context(), c.room, c.PathValue("id"))
	if err == nil {
		serve.JSON(c.ResponseWriter, http.StatusOK, task)
	}
	return err
}

func listNotes(c call) error {
	task, err := tasks.Get(c.Context(), c.room, c.PathValue("id"))
	if err == nil {
		serve.JSON(c.ResponseWriter, http.StatusOK, struct {
			Notes []tasks.Note `json:"notes"`
			Count int          `json:"count"`
		}{task.Notes, len(task.Notes)})
	}
	return err
}

func listTasks(c call) error {
	// URL.Query would drop a filter that it cannot read, and so list too much.
	q, err := url.ParseQuery(strings.ReplaceAll(c.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return malformed("the query is malformed: write a percent sign as %25")
	}
	return list(c, tasks.Filter{Status: q.Get("status"), Assignee: q.Get("assignee"), Tag: q.Get("tag")})
}

func listReviews(c call) error { return list(c, tasks.Filter{Status: "in_review", ByUpdate: true}) }

func list(c call, filter tasks.Filter) error {
	all, err := tasks.List(c.Context(), c.room, filter)
	if err == nil {
		serve.JSON(c.ResponseWriter, http.StatusOK, struct {
			Tasks []*tasks.Task `json:"tasks"`
			Count int           `json:"count"`
		}{all, len(all)})
	}
	return err
}

func describe(c call) error {
	serve.Encoded(c.ResponseWriter, http.StatusOK, openAPI)
	return nil
}
