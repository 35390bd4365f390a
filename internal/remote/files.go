package remote

import (
	"os"
	"path/filepath"
	"strings"

	"dispatchroom/seats"
)

// A folder holds this machine's secrets for one server:
//
//	asker             tells this machine's requests to return from anyone else's
//	standing/         the standing keys
//	open/ID@HANDLE    the token of a connection that holds the seat
//	open/ID.lock      locked while that connection's process lives
type folder string

func (f folder) standing() string { return filepath.Join(string(f), "standing") }

func (f folder) open(name string) string { return filepath.Join(string(f), "open", name) }

func (f folder) asker() (string, error) {
	return seats.KeepSecret(filepath.Join(string(f), "asker"), seats.NewSecret())
}

func (f folder) locks() seats.Locks { return seats.Locks(f.open("")) }

// A filedSeat is a seat that a connection of this machine was granted.
type filedSeat struct {
	id, handle, token string
	running           bool
}

func (f folder) seats() (all []filedSeat) {
	files, _ := os.ReadDir(f.open("")) // a folder that cannot be read holds no token
	for _, file := range files {
		id, handle, ours := strings.Cut(file.Name(), "@")
		if !ours {
			continue
		}
		if token, err := os.ReadFile(f.open(file.Name())); err == nil {
			all = append(all, filedSeat{id, handle, strings.TrimSpace(string(token)), f.locks().Held(id)})
		}
	}
	return all
}

// forget removes the files of a connection that has ended. One that stays is only reported again.
func (f folder) forget(id string) {
	files, _ := os.ReadDir(f.open(""))
	for _, file := range files {
		if strings.HasPrefix(file.Name(), id) {
			_ = os.Remove(f.open(file.Name()))
		}
	}
}
