//go:build unix

package hosttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dispatchroom/internal/mcptest"
)

// A standIn does what a real host was seen to do with a project's config, a server and hooks.
// It has no permissions, sandbox or subagents. Its prompt is its input, or else its last argument.
type standIn struct {
	host   Host
	dir    string // the current folder
	server *mcptest.Client
	prefix string // of the server's tools
	steps  int
	hooks  hooks
	turns  []turn
}

// hooks are a host's way of running them. Each returns what the model is told.
type hooks interface {
	start(dir string) string
	before(call toolUse) (told string, denied bool)
	after(call toolUse, result string, failed bool) string
	// stop returns "" to let the turn end.
	stop(dir string, again bool) string
}

// A toolUse is a tool call as hooks see it.
type toolUse struct {
	name  string
	input Args
	dir   string
	mcp   bool
}

func runStandIn(host Host, args []string) (err error) {
	if host == OpenCode && args[0] != "run" {
		return nil
	}
	s := &standIn{host: host}
	if s.dir, err = os.Getwd(); err != nil {
		return err
	}
	config, err := loadConfig(host, args)
	if err != nil {
		return err
	}
	if s.hooks, err = loadHooks(host, s.dir, config); err != nil {
		return err
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	s.prefix = config.prefix
	defer func() { printRecords(host, s.steps, err) }()
	// A host goes on without a server that does not start.
	if s.server, err = s.startServer(config.server); err == nil {
		defer func() { err = errors.Join(err, s.server.Close()) }()
	}
	s.tell(s.hooks.start(s.dir), cmp.Or(string(prompt), args[len(args)-1]))
	for again := false; ; {
		next, err := s.ask()
		if err != nil {
			return err
		}
		if next.Tool != "" {
			s.use(next)
			continue
		}
		reminder := s.hooks.stop(s.dir, again)
		if reminder == "" {
			return nil
		}
		s.tell(reminder)
		again = true
	}
}

func (s *standIn) tell(texts ...string) {
	s.turns = append(s.turns, turn{"role": "user", "content": strings.Join(texts, "\n")})
}

func (s *standIn) ask() (next reply, err error) {
	body := encode(request{Messages: s.turns, Tools: []offeredTool{{Name: s.prefix + "done"}}})
	res, err := http.Post(os.Getenv("SCRIPTED_MODEL")+"/"+string(s.host)+"/stand-in", "application/json", strings.NewReader(body))
	if err != nil {
		return next, err
	}
	defer func() { err = errors.Join(err, res.Body.Close()) }()
	if res.StatusCode != http.StatusOK {
		return next, refusal(res.StatusCode)
	}
	s.steps++
	err = json.NewDecoder(res.Body).Decode(&next)
	s.turns = append(s.turns, turn{"role": "assistant", "content": next.Mark})
	return next, err
}

func (s *standIn) startServer(entry serverEntry) (*mcptest.Client, error) {
	argv := append([]string{fmt.Sprint(entry.Command)}, entry.Args...)
	if s.host == OpenCode {
		if err := json.Unmarshal([]byte(encode(entry.Command)), &argv); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = s.serverEnv(entry)
	server, err := mcptest.Spawn(cmd)
	if err == nil {
		_, err = server.Initialize()
	}
	return server, err
}

var secretName = regexp.MustCompile(`TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL`)

func (s *standIn) serverEnv(entry serverEntry) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		if s.host == Codex {
			return name != "HOME" && name != "PATH" && !slices.Contains(entry.EnvVars, name)
		}
		return s.host == Gemini && secretName.MatchString(name)
	})
	for name, value := range entry.Env {
		env = append(env, name+"="+os.ExpandEnv(value))
	}
	if s.host == ClaudeCode {
		env = append(env, "CLAUDE_PROJECT_DIR="+s.dir)
	}
	return env
}

func (s *standIn) use(next reply) {
	input, _ := next.Input.(Args)
	call := toolUse{name: next.Tool, input: input, dir: s.dir, mcp: strings.HasPrefix(next.Tool, s.prefix)}
	switch next.Tool { // Codex shows hooks these two in shapes of their own.
	case "apply_patch":
		call.input = Args{"command": next.Input}
	case "exec_command":
		call.name, call.input, call.dir = "Bash", Args{"command": input["cmd"]}, cmp.Or(argument(input, "workdir"), s.dir)
	}
	told, denied := s.hooks.before(call)
	if denied {
		s.tell(told)
		return
	}
	result, err := s.run(call)
	if err != nil {
		result += err.Error()
	}
	if call.name == "EnterWorktree" {
		call.dir = s.dir
	}
	s.tell(told, result, s.hooks.after(call, result, err != nil))
}

// argument returns the first of some arguments that is given.
func argument(input Args, names ...string) string {
	for _, name := range names {
		if value, ok := input[name].(string); ok {
			return value
		}
	}
	return ""
}

var addedFile = regexp.MustCompile(`\*\*\* Add File: (.*)\n\+(.*\n)`)

func (s *standIn) run(call toolUse) (string, error) {
	path := argument(call.input, "file_path", "filePath")
	switch call.name {
	case "Read", "read_file", "read":
		data, err := os.ReadFile(path)
		return string(data), err
	case "Write", "write_file", "write":
		return "Wrote it.", writeFile(path, argument(call.input, "content"))
	case "apply_patch":
		patch := addedFile.FindStringSubmatch(argument(call.input, "command"))
		return "Wrote it.", writeFile(patch[1], patch[2])
	case "Bash", "run_shell_command", "bash":
		cmd := exec.Command("sh", "-c", argument(call.input, "command"))
		cmd.Dir = cmp.Or(argument(call.input, "dir_path", "workdir"), call.dir)
		out, err := cmd.CombinedOutput()
		return string(out), err
	case "EnterWorktree":
		name := argument(call.input, "name")
		s.dir = filepath.Join(s.dir, ".claude", "worktrees", name)
		out, err := exec.Command("git", "worktree", "add", "-b", "worktree-"+name, s.dir).CombinedOutput()
		return string(out), err
	}
	if !call.mcp || s.server == nil {
		return "", errors.New("there is no such tool")
	}
	pending := s.server.Go(strings.TrimPrefix(call.name, s.prefix), call.input)
	result, err := pending.Result()
	if err == nil && s.host == OpenCode { // It cancels every call once it has the answer.
		err = pending.Cancel()
	}
	if err == nil && result.IsError {
		return "", errors.New(result.Text)
	}
	return result.Text, err
}

func writeFile(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}
