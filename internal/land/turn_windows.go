package land

import "os"

// createLocked makes nothing, since Windows hands no lock down to a child.
func createLocked(string) (*os.File, error) { return nil, nil }
