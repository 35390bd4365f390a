package serve

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// JSON answers with a value.
func JSON(w http.ResponseWriter, status int, v any) {
	doc, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // a type that cannot be encoded is a fault in the program
	}
	Encoded(w, status, doc)
}

// Encoded answers with a value that is JSON already.
func Encoded(w http.ResponseWriter, status int, doc []byte) {
	w.Header()["Content-Type"] = []string{"application/json"}
	w.WriteHeader(status)
	_, _ = w.Write(doc) // a client that has gone cannot be told
}

// Error answers {"error":message}.
func Error(w http.ResponseWriter, status int, message string) {
	JSON(w, status, struct {
		Error string `json:"error"`
	}{message})
}

// Status returns the HTTP status of one of the room's refusals.
func Status(err error) int {
	switch room.CodeOf(err) {
	case rules.Invalid:
		return http.StatusBadRequest
	case rules.NotFound:
		return http.StatusNotFound
	case rules.Forbidden, rules.Pending:
		return http.StatusForbidden
	case rules.Conflict:
		return http.StatusConflict
	case rules.Internal:
		return http.StatusInternalServerError
	case rules.Unseated:
		return http.StatusUnauthorized
	}
	return http.StatusServiceUnavailable
}

// Refuse answers with one of the room's refusals, or says that the call was cut short.
func Refuse(w http.ResponseWriter, err error) {
	status := Status(err)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Add("WWW-Authenticate", `Bearer realm="dispatch"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
		out := responseOf(w)
		if out.failure = err; out.seat == "" { // the cause names files and hosts, which are not for strangers
			Error(w, status, "the room is unavailable; the server's log has the cause")
			return
		}
	}
	if refusal, ok := errors.AsType[*room.Error](err); ok {
		Error(w, status, refusal.ForPerson())
		return
	}
	Error(w, status, "the request was cut short and wrote nothing; send it again")
}
