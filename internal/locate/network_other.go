//go:build !linux && !darwin && !windows

package locate

// systemNetworkType cannot tell on this system.
func systemNetworkType(string) (string, error) { return "", nil }
