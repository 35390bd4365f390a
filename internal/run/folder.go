package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dispatchroom/internal/proc"
	"dispatchroom/seats"
)

// A folder holds what the runs of one room have in one clone:
//
//	12/             the worktree of need 12, and 12-review/ its reviewer's
//	12.host/        the host's own files
//	12.lock         held while anything works on those
//	12.json         a [note], from the need's first claim until nothing of it is left here
//	seats/agent-1   marks a seat that was made here, and agent-1.lock that a run has it
type folder string

func folderOf(home, roomID, gitDir string) folder {
	return folder(filepath.Join(home, "work", fmt.Sprintf("%.8s-%.6s", roomID, seats.Hash(gitDir))))
}

func (f folder) path(need int64, suffix string) string {
	return filepath.Join(string(f), strconv.FormatInt(need, 10)+suffix)
}

func (f folder) worktree(need int64, review bool) string {
	if review {
		return f.path(need, "-review")
	}
	return f.path(need, "")
}

func (f folder) scratch(need int64) string { return f.path(need, ".host") }

func (f folder) seat(handle string) string { return filepath.Join(string(f), "seats", handle) }

func (f folder) hasSeat(handle string) bool { return exists(f.seat(handle)) }

func (f folder) addSeat(handle string) error { return os.WriteFile(f.seat(handle), nil, 0o600) }

func (f folder) lockSeat(handle string) (*lock, error) { return tryLock(f.seat(handle) + ".lock") }

func (f folder) lockNeed(need int64) (*lock, error) { return tryLock(f.path(need, ".lock")) }

// A note says what was going on for a need. Whoever gets the need's lock and finds a seat in it knows that a run was killed.
type note struct {
	Seat string `json:"seat,omitzero"`
	Host string `json:"host,omitzero"`
	// Making is a worktree that git may not have finished, and in which no agent has been.
	Making string `json:"making,omitzero"`
}

// note returns an empty one if none can be read. The room and git still have all that matters.
func (f folder) note(need int64) (n note) {
	if !readFirst(f.path(need, ".json"), &n) {
		return note{}
	}
	return n
}

// readFirst decodes a file's first value. What follows that is the end of a longer one, which it was written over.
func readFirst(path string, value any) bool {
	doc, err := os.ReadFile(path)
	return err == nil && json.NewDecoder(bytes.NewReader(doc)).Decode(value) == nil
}

// setNote is for the holder of the need's lock. It is one write over the last note: a kill after
// a truncation would leave none, and a power cut after a rename could bring the last one back.
func (f folder) setNote(need int64, n note, durably bool) error {
	file, err := os.OpenFile(f.path(need, ".json"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = json.NewEncoder(file).Encode(n); err == nil && durably {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// needs returns those that have a note.
func (f folder) needs() (all []int64) {
	entries, _ := os.ReadDir(string(f)) // what cannot be listed stays as it is
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if need, err := strconv.ParseInt(name, 10, 64); err == nil {
				all = append(all, need)
			}
		}
	}
	return all
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A lock is a locked file. If its holder dies, it lasts as long as a child that has inherited the file.
type lock struct{ file *os.File }

// holderOf returns the process that last took a lock.
func holderOf(path string) (holder proc.ID, known bool) {
	known = readFirst(path, &holder)
	return holder, known
}

// tryLock returns nil if another has the lock.
func tryLock(path string) (*lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if free, err := lockFile(file); !free {
			return nil, errors.Join(err, file.Close())
		}
		ours, err := file.Stat()
		if named, _ := os.Stat(path); err == nil && named != nil && os.SameFile(ours, named) {
			self, _ := proc.Identify(os.Getpid())
			_ = json.NewEncoder(file).Encode(self) // it only helps others to say why they wait
			return &lock{file}, nil
		}
		if err := errors.Join(err, file.Close()); err != nil { // its last holder has removed it meanwhile
			return nil, err
		}
	}
}
