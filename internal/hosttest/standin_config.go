//go:build unix

package hosttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A standInConfig is what a host has found in the project, its arguments and its environment.
type standInConfig struct {
	server serverEntry
	prefix string // of the server's tools
	hooks  hookTable
	plugin string // OpenCode's file
}

type serverEntry struct {
	Command any
	Args    []string
	Env     map[string]string
	EnvVars []string `toml:"env_vars"`
}

type hookTable map[string][]struct{ Hooks []struct{ Command string } }

// settings have the keys of every host's files. What is read later replaces what was read before.
type settings struct {
	MCPServers map[string]serverEntry `toml:"mcp_servers"`
	MCP        map[string]serverEntry
	Hooks      hookTable
	Plugin     []string
}

func (s *settings) read(files ...string) error {
	for _, file := range files {
		unmarshal := json.Unmarshal
		if strings.HasSuffix(file, ".toml") {
			unmarshal = toml.Unmarshal
		}
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(err, unmarshal(data, s)); err != nil {
			return err
		}
	}
	return nil
}

// flagValues returns the value after each use of a flag.
func flagValues(args []string, flag string) (values []string) {
	for i := 1; i < len(args); i++ {
		if args[i-1] == flag {
			values = append(values, args[i])
		}
	}
	return values
}

func loadConfig(host Host, args []string) (c standInConfig, err error) {
	var s settings
	name := "dispatch"
	c.prefix, c.plugin = roomPrefixes[host], ".opencode/plugins/dispatch.js"
	switch host {
	case ClaudeCode:
		if os.Getenv("CLAUDECODE") != "" {
			return c, errors.New("it cannot be started inside another session")
		}
		err = s.read(slices.Concat([]string{".mcp.json", ".claude/settings.json"}, flagValues(args, "--mcp-config"), flagValues(args, "--settings"))...)
	case Codex:
		err = s.readCodex(args)
	case Gemini:
		name = cmp.Or(append(flagValues(args, "--allowed-mcp-server-names"), name)...)
		c.prefix = "mcp_" + name + "_"
		err = s.read(filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), os.Getenv("HOME")), ".gemini/settings.json"), ".gemini/settings.json")
	case OpenCode:
		err = errors.Join(s.read("opencode.json"), json.Unmarshal([]byte(cmp.Or(os.Getenv("OPENCODE_CONFIG_CONTENT"), "{}")), &s))
		for _, plugin := range s.Plugin {
			if file, err := url.Parse(plugin); err == nil {
				c.plugin = file.Path
			}
		}
		s.MCPServers = s.MCP
	}
	c.server, c.hooks = s.MCPServers[name], s.Hooks
	return c, err
}

// readCodex leaves out hooks that nothing has trusted. It does not look into their hashes.
func (s *settings) readCodex(args []string) error {
	err, trusted := s.read(".codex/config.toml", ".codex/hooks.json"), slices.Contains(args, "--dangerously-bypass-hook-trust")
	overrides := slices.DeleteFunc(flagValues(args, "-c"), func(setting string) bool {
		state := strings.HasPrefix(setting, "hooks.state=")
		trusted = trusted || state
		return state
	})
	err = errors.Join(err, toml.Unmarshal([]byte(strings.Join(overrides, "\n")), s))
	if !trusted {
		s.Hooks = nil
	}
	return err
}
