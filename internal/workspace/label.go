package workspace

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// A Label says for which need a worktree was made. It is kept in the worktree's git directory, and goes with it.
type Label struct {
	Room string `json:"room"`
	Need int64  `json:"need"`
	// Hooks are those of the person's checkout. Commits that are made for an agent run these, never the agent's own.
	Hooks string `json:"hooks"`
}

const labelFile = "dispatch-need"

// SetLabel labels the worktree.
func (w *Workspace) SetLabel(ctx context.Context, label Label) error {
	gitDir, err := w.GitDir(ctx)
	if err != nil || LabelIn(gitDir) == label {
		return err
	}
	doc, err := json.Marshal(label)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(filepath.Join(gitDir, labelFile), doc, 0o600)
}

// LabelIn returns the label in a worktree's git directory. It is zero if there is none.
func LabelIn(gitDir string) (label Label) {
	if doc, err := os.ReadFile(filepath.Join(gitDir, labelFile)); err == nil && json.Unmarshal(doc, &label) != nil {
		return Label{}
	}
	return label
}
