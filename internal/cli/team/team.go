// Package team has the commands that run agents and show what they print.
package team

import (
	"io"

	"github.com/spf13/cobra"

	"dispatchroom/internal/locate"
	"dispatchroom/room"
)

// A Shell is what the commands use of the command line that they are part of.
type Shell struct {
	// Open opens a room whose database this machine reaches, and refuses any other.
	Open  func() (*room.Room, error)
	Place func() (*locate.Place, error)
	// SealKey returns the file that was named for the sealing key, if any.
	SealKey func() string
	// Signer adds --as to a command, and returns what tells who signs.
	Signer        func(*cobra.Command) func() (handle string, err error)
	CompleteNeeds cobra.CompletionFunc
	Print         func(value any, plain string) error
	Confirm       func(question string) bool
	// Exit returns the error that ends a command with a code and no more words.
	Exit func(code int) error
	JSON *bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// closeRoom drops the error of closing: what was acknowledged is on disk already.
func closeRoom(r *room.Room) { _ = r.Close() }
