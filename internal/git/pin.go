package git

import (
	"context"
	"fmt"
)

// PinPrefix begins the refs that keep the commits of needs.
const PinPrefix = RefPrefix + "needs/"

// PinRef returns the ref that keeps one.
func PinRef(need int64, commit string) string { return fmt.Sprint(PinPrefix, need, "/", commit) }

// Pin keeps a need's commit under a ref of its own for good. An earlier one of the same need stays too.
func (r Repo) Pin(ctx context.Context, need int64, commit string) error {
	if !IsID(commit) {
		return fmt.Errorf("%.80q is not the full name of a commit", commit)
	}
	return r.SetRef(ctx, PinRef(need, commit), commit+"^{commit}")
}
