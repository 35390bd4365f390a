package mcp_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"dispatchroom/internal/testbin"
)

func TestOfficialGoClientRunsTheLoop(t *testing.T) {
	p := newProject(t)
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: p.server()}, nil)
	must(t, err)
	tools, err := session.ListTools(t.Context(), nil)
	must(t, err)
	if len(tools.Tools) != len(contract) || !strings.Contains(session.InitializeResult().Instructions, "You owe your human") {
		t.Errorf("%d tools and the instructions %q", len(tools.Tools), session.InitializeResult().Instructions)
	}
	for name, want := range map[string]string{"wake": "call claim", "chair": "rule back_to_work"} {
		prompt, err := session.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: name})
		must(t, err)
		if text := prompt.Messages[0].Content.(*sdk.TextContent).Text; !strings.Contains(text, want) {
			t.Errorf("the prompt %s: %s", name, text)
		}
	}
	for _, step := range []struct {
		tool    string
		args    A
		want    string
		refused bool
	}{
		{"claim", nil, "Call join", true},
		{"join", A{"handle": "api", "autonomy": "run"}, "You are api", false},
		{"need", A{"title": "Add rate limiter"}, "Add rate limiter", false},
		{"claim", nil, "claimed #", false},
		{"status", A{"doing": "writing it"}, "status on #", false},
		{"done", A{"shipped": "a limiter", "where": "limit.go"}, "done #", false},
		{"ledger", nil, "1 done", false},
	} {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: step.tool, Arguments: step.args})
		must(t, err)
		if text := result.Content[0].(*sdk.TextContent).Text; result.IsError != step.refused || !strings.Contains(text, step.want) {
			t.Fatalf("%s: %s", step.tool, text)
		}
	}
	must(t, session.Close()) // reports the server's exit status
}

func TestOfficialGoClientGivesItsRoots(t *testing.T) {
	p := newProject(t)
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	client.AddRoots(&sdk.Root{URI: fileURI(p.dir)}) //nolint:staticcheck // the protocol is retiring roots, but hosts still offer them
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: project{t, p.home, p.home}.server("--seat", "api")}, nil)
	must(t, err)
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "join"})
	must(t, err)
	begins(t, result.Content[0].(*sdk.TextContent).Text, "You are api in room shop")
	must(t, session.Close())
}

func TestInspectorListsAndCallsInBothEras(t *testing.T) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			p := newProject(t)
			inspector := testbin.NPM(t, testbin.Inspector, "mcp-inspector")
			config, err := json.Marshal(A{"mcpServers": A{"room": A{"command": testbin.Path(t), "args": []string{"mcp", "--seat", "api"}}}})
			must(t, err)
			file := filepath.Join(p.home, "servers.json")
			must(t, os.WriteFile(file, config, 0o666))
			inspect := func(want string, args ...string) {
				t.Helper()
				cmd := exec.CommandContext(t.Context(), inspector, append([]string{"--cli", "--config", file, "--server", "room", "--protocol-era", era}, args...)...)
				var stderr strings.Builder
				cmd.Dir, cmd.Env, cmd.Stderr = p.dir, testbin.Env(p.home), &stderr
				out, err := cmd.Output()
				// --strict exits 0 on mere warnings, which it writes to stderr.
				if err != nil || !strings.Contains(string(out), want) || strings.Contains(strings.ToLower(stderr.String()), "portab") {
					t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
				}
			}
			inspect(`"read_since"`, "--method", "tools/list", "--strict")
			inspect("p1: Add rate limiter", "--method", "tools/call", "--tool-name", "need", "--tool-arg", "title=Add rate limiter", "priority=1")
			inspect("claimed #", "--method", "tools/call", "--tool-name", "claim")
		})
	}
}
