// Package remote carries a room's calls between machines. [Mount] is the
// server's side: MCP at /mcp, seating at /join, and typed calls at /rpc. A
// [Client] is the other side, for `dispatch mcp` and the everyday commands.
//
// A typed call is a POST to /rpc/NAME with the request of one of package ops's operations in a
// [call], and gets that request's result or refusal in a [reply]. Nothing here
// decides what is allowed.
package remote

import (
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

const (
	joinPath = "/join"
	rpcPath  = "/rpc/"
)

// The typed calls that are about a connection, and so not in package ops.
const (
	callJoin  = "join"
	callLeave = "leave"
	callTool  = "tool"
	callHook  = "hook"
)

type call struct {
	As string `json:"as,omitzero"`
	// Agent says that the call is made in the credential's session. A command has none.
	Agent   bool       `json:"agent,omitzero"`
	Client  clientInfo `json:"client,omitzero"`
	Request any        `json:"request"`
}

// clientInfo is what a request says about its sender.
type clientInfo struct {
	// Branch and Commit are what the caller has checked out.
	Branch string `json:"branch,omitzero"`
	Commit string `json:"commit,omitzero"`
	// Worktree is what git says of the caller's, for a done or a release.
	Worktree *worktreeState `json:"worktree,omitzero"`
	// Key names a write. Sent again, it gets the first receipt and posts nothing.
	Key string `json:"key,omitzero"`
	// Cursors say, by handle, how far the connection's seats have been shown.
	Cursors map[string]session.Cursor `json:"cursors,omitempty"`
}

type reply struct {
	Result  any         `json:"result,omitzero"`
	Refusal *room.Error `json:"refusal,omitzero"`
	// Barred says that the refusal is of the credential, and not of the request.
	Barred bool `json:"barred,omitzero"`
	// Wants is what the client must send to /join before it repeats the request.
	Wants   *seatRequest              `json:"wants,omitzero"`
	Remarks []string                  `json:"remarks,omitempty"`
	Cursors map[string]session.Cursor `json:"cursors,omitempty"` // those that were sent, as the call left them
	// Error is how the server turns a request away before the room has seen it.
	Error string `json:"error,omitzero"`
}

type leaveRequest struct {
	Died bool `json:"died,omitzero"`
}

type toolRequest struct {
	Set       string         `json:"set,omitzero"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// A seatRequest asks for a seat from another machine: by a code, or as a return. It
// needs no credential, so unless it proves a right to the handle, its answer is
// the same whatever has become of that handle.
type seatRequest struct {
	// Connection is the client's token for this connection.
	Connection string `json:"connection,omitzero"`
	// ID names this request. Sent again, it gets the same answer.
	ID string `json:"id,omitzero"`
	// Asker is a secret of the client's machine. An approval serves only the same Asker in the same Worktree.
	Asker    string `json:"asker,omitzero"`
	Worktree string `json:"worktree,omitzero"`

	Code   string `json:"code,omitzero"`
	Handle string `json:"handle,omitzero"`
	Way    string `json:"way,omitzero"` // launch, idle, or empty for a join
	Resume bool   `json:"resume,omitzero"`

	// Standing holds the handle's keys on file, and Filed says that they are this worktree's.
	Standing []string `json:"standing,omitempty"`
	Filed    bool     `json:"filed,omitzero"`
	// NextKey is the hash of the next standing key, which the client has on disk.
	// A request with a code and no NextKey only learns the handle to file it under.
	NextKey string `json:"nextKey,omitzero"`

	// From is the client's address, which the server fills in.
	From string `json:"-"`
}

// A seatGrant answers a [seatRequest].
type seatGrant struct {
	Room    string   `json:"room"`
	Handle  string   `json:"handle"`
	Way     string   `json:"way,omitzero"`
	Key     string   `json:"key,omitzero"` // the request's NextKey, if the room took it
	Remarks []string `json:"remarks,omitempty"`
}

// The credentials that a client makes for itself. The steward's bearer token is the third kind.
const (
	connectionPrefix = "drc_"
	standingPrefix   = "drk_"
)

// newConnectionToken returns a client's secret name for one connection. It opens nothing until a [seatRequest] with it is granted.
func newConnectionToken() string { return connectionPrefix + seats.NewSecret() }

// standingCredential returns a standing key as a credential, which can read but not post.
func standingCredential(handle, key string) string { return standingPrefix + handle + "_" + key }

var errVersions = rules.Refuse(rules.Invalid, "The room's server does not understand that call.").Then("Run the same version of dispatch on both machines.")

// errNoConnection refuses a connection token that the room does not know.
var errNoConnection = rules.Refuse(rules.Unseated, "You have no seat in this room.").
	Then("Call join with the code that your human gave you, or with your handle to return.").OrRun("token NAME")
