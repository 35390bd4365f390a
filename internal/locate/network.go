package locate

import (
	"errors"
	"io/fs"
	"path/filepath"

	"dispatchroom/room/rules"
)

// networkType returns the kind of the file system that holds a path if that is on
// the network, and "" if it is local. Tests replace it.
var networkType = systemNetworkType

// checkLocal refuses a room's folder, which need not exist, on a network file system.
func checkLocal(folder string) error {
	path := folder
	kind, err := networkType(path)
	for errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		path = filepath.Dir(path)
		kind, err = networkType(path)
	}
	if kind == "" {
		return nil // any other failure is met again, and explained, by whoever opens the folder
	}
	refusal := rules.Refuse(rules.Unavailable, "%s is on a network file system (%s), where SQLite's locks and shared memory fail and a room can be damaged.", folder, kind).
		Then("Ask your human to run `dispatch doctor` here, which names the ways out.")
	refusal.Run = "Move the home folder to a local disk and name it with --home or DISPATCH_HOME. " +
		"To share a room between machines, use `dispatch serve` or a postgres:// URL."
	return refusal
}
