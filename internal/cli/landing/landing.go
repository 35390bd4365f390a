// Package landing has the commands that join the room to git's history: land, why, report, and what the ledger says of unmerged work.
package landing

import (
	"io"

	"github.com/spf13/cobra"

	"dispatchroom/internal/git"
	"dispatchroom/internal/locate"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room/rules"
)

// A Client is a room as one seat.
type Client interface {
	ops.Seat
	Close() error
}

// A Shell is what the commands use of the command line that they are part of.
type Shell struct {
	Connect func(handle string) (Client, error)
	// Place says where the home folder and the room's project are.
	Place func() (*locate.Place, error)
	// Signer adds --as to a command, and returns what tells who signs.
	Signer func(*cobra.Command) func() (handle string, err error)
	Print  func(value any, plain string) error
	View   func() text.View
	// Exit returns the error that ends a command with a code and no more words.
	Exit func(code int) error
	JSON *bool

	Stdout, Stderr io.Writer
}

// repo returns the repository of the room's project.
func (s Shell) repo() (git.Repo, *locate.Place, error) {
	place, err := s.Place()
	if err != nil {
		return git.Repo{}, nil, err
	}
	tree := place.Checkout()
	if tree == nil || !tree.InGit() {
		return git.Repo{}, nil, rules.Refuse(rules.NotFound, "This takes git's history, and there is no repository here.").Then("Run it in the project's checkout.")
	}
	return tree.Repo(), place, nil
}

// closeClient drops the error of closing: what was acknowledged is on disk already.
func closeClient(c Client) { _ = c.Close() }
