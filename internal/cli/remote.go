package cli

import (
	"context"
	"os"

	"dispatchroom/internal/remote"
	"dispatchroom/mcp"
	"dispatchroom/room/rules"
)

// isRemote reports whether --room names a server.
func (a *app) isRemote() bool { return remote.IsURL(a.room) }

// dial prepares to reach the server that --room names, for a caller that works in dir.
func (a *app) dial(dir string) (*remote.Client, error) {
	return remote.New(remote.Options{URL: a.room, Home: a.home, Dir: dir, CA: a.ca, Token: os.Getenv("DISPATCH_TOKEN"), Moved: a.moved})
}

var errNotHere = rules.Refuse(rules.Invalid, "This command needs the room's database, and --room names its server.").
	Then("Run it where `dispatch serve` runs, with the same --room and --home. Stewards also have the desk.")

// dialForHost returns how `dispatch mcp` reaches its server, or nil for a room that it opens itself.
func (a *app) dialForHost(tools string) func() (mcp.Remote, error) {
	if !a.isRemote() {
		return nil
	}
	return func() (mcp.Remote, error) {
		c, err := a.dial(a.hostOptions().Dir)
		if err != nil {
			return nil, err
		}
		return c.Connect(tools), nil
	}
}

// reach returns how doctor asks the server that --room names, or nil.
func (a *app) reach() func(context.Context) (string, error) {
	if !a.isRemote() {
		return nil
	}
	return func(ctx context.Context) (string, error) {
		c, err := a.dial("")
		if err != nil {
			return "", err
		}
		return c.Reach(ctx)
	}
}
