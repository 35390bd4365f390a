//go:build unix

// Package hosttest runs agent hosts in tests, against a scripted model on loopback.
//
// By default the hosts are stand-ins, which send hooks what the real ones do. With the test flag
// -real they are Claude Code, Codex, Gemini CLI and OpenCode themselves, which npm installs into
// a temporary folder, or into the one that DISPATCH_TEST_HOSTS names, where they are used again.
// A package that uses this one calls [Main] from its TestMain.
package hosttest

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var useReal = flag.Bool("real", false, "install and run the real agent hosts (1.2 GB), not their stand-ins")

// Real reports whether the hosts are the real programs.
func Real() bool { return *useReal }

// A Host is a program that runs agents, by the name that dispatch setup takes.
type Host string

// The hosts that can be run.
const (
	ClaudeCode Host = "claude-code"
	Codex      Host = "codex"
	Gemini     Host = "gemini"
	OpenCode   Host = "opencode"
)

// Hosts lists them.
var Hosts = []Host{ClaudeCode, Codex, Gemini, OpenCode}

// releases are their makers' packages, at the versions that the stand-ins copy.
var releases = map[Host]struct{ program, pkg, version string }{
	ClaudeCode: {"claude", "@anthropic-ai/claude-code", "2.1.358"},
	Codex:      {"codex", "@openai/codex", "0.177.4"},
	Gemini:     {"gemini", "@google/gemini-cli", "0.72.0"},
	OpenCode:   {"opencode", "opencode-ai", "1.19.5"},
}

// programs is the folder that holds the hosts' programs.
var programs string

// Main runs a package's tests and returns their exit code. Started under a host's name, the test
// binary is that host's stand-in instead.
func Main(m *testing.M) int {
	for host, release := range releases {
		if filepath.Base(os.Args[0]) == release.program {
			err := runStandIn(host, os.Args[1:])
			if status, refused := errors.AsType[refusal](err); refused && host == Gemini {
				return int(status)
			}
			return exitCode(err)
		}
	}
	flag.Parse()
	dir, err := os.MkdirTemp("", "dispatch-hosts-")
	if err != nil {
		return exitCode(err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is in the system's temporary folder
	provide := linkStandIns
	if Real() {
		provide = install
	}
	if programs, err = provide(dir); err != nil {
		return exitCode(err)
	}
	if err := os.Setenv("PATH", programs+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return exitCode(err)
	}
	return m.Run()
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, err)
	return 1
}

func linkStandIns(dir string) (string, error) {
	self, err := os.Executable()
	for _, release := range releases {
		if err == nil {
			err = os.Symlink(self, filepath.Join(dir, release.program))
		}
	}
	return dir, err
}

func install(dir string) (bin string, err error) {
	if kept := os.Getenv("DISPATCH_TEST_HOSTS"); kept != "" {
		if dir, err = filepath.Abs(kept); err != nil {
			return "", err
		}
	}
	var missing []string
	for _, release := range releases {
		var installed struct{ Version string }
		manifest, _ := os.ReadFile(filepath.Join(dir, "node_modules", release.pkg, "package.json")) // there may be none
		if json.Unmarshal(manifest, &installed) != nil || installed.Version != release.version {
			missing = append(missing, release.pkg+"@"+release.version)
		}
	}
	if missing != nil {
		npm := exec.Command("npm", append([]string{"install", "--prefix", dir, "--save-exact", "--no-audit", "--no-fund"}, missing...)...)
		if out, err := npm.CombinedOutput(); err != nil {
			return "", fmt.Errorf("installing the hosts: %w\n%s", err, out)
		}
	}
	return filepath.Join(dir, "node_modules", ".bin"), nil
}
