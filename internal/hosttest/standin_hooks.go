//go:build unix

package hosttest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
)

func loadHooks(host Host, project string, config standInConfig) (hooks, error) {
	if host == OpenCode {
		return startPlugin(config.plugin)
	}
	return &commandHooks{host: host, project: project, session: rand.Text(), table: config.hooks}, nil
}

// commandHooks are those of Claude Code, Codex and Gemini CLI.
type commandHooks struct {
	host             Host
	project, session string
	table            hookTable
}

type hookAnswer struct {
	Decision, Reason   string
	HookSpecificOutput struct{ HookEventName, AdditionalContext, PermissionDecision, PermissionDecisionReason string }
}

var geminiEvents = map[string]string{"SessionStart": "SessionStart", "PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "Stop": "AfterAgent"}

// fire runs an event's last hook, and returns what it tells the model and whether it blocks.
func (h *commandHooks) fire(event, dir string, more Args) (told string, blocks bool) {
	if h.host == Gemini {
		event = geminiEvents[event]
	}
	groups := h.table[event]
	if len(groups) == 0 {
		return "", false
	}
	input := Args{"session_id": h.session, "hook_event_name": event, "cwd": dir}
	maps.Copy(input, more)
	cmd := exec.Command("sh", "-c", groups[len(groups)-1].Hooks[0].Command)
	cmd.Stdin = strings.NewReader(encode(input))
	if h.host == ClaudeCode {
		cmd.Dir = dir
	}
	if h.host != Codex {
		cmd.Env = append(os.Environ(), "CLAUDE_PROJECT_DIR="+h.project)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() == 2 || h.host == Gemini && exit.ExitCode() != 1) {
		return string(exit.Stderr), true
	}
	var answer hookAnswer
	_ = json.Unmarshal(out, &answer) // silence lets the host go on
	switch specific := answer.HookSpecificOutput; {
	case answer.Decision == "block" || answer.Decision == "deny" && h.host == Gemini:
		return answer.Reason, true
	case specific.HookEventName != event || event == "BeforeTool":
		return "", false
	case specific.PermissionDecision == "deny":
		return specific.PermissionDecisionReason, true
	}
	return answer.HookSpecificOutput.AdditionalContext, false
}

func (h *commandHooks) start(dir string) string {
	told, _ := h.fire("SessionStart", dir, Args{"source": "startup"})
	return told
}

func (h *commandHooks) before(call toolUse) (string, bool) {
	return h.fire("PreToolUse", call.dir, Args{"tool_name": call.name, "tool_input": call.input})
}

func (h *commandHooks) after(call toolUse, result string, failed bool) string {
	event, more := "PostToolUse", Args{"tool_name": call.name, "tool_input": call.input, "tool_response": result}
	content := []Args{{"type": "text", "text": result}}
	switch {
	case h.host == Gemini && failed:
		more["tool_response"] = Args{"llmContent": encode(content), "error": Args{"message": encode(content)}}
	case h.host == Gemini:
		more["tool_response"] = Args{"llmContent": []Args{{"text": "<untrusted_context>\n" + result + "\n</untrusted_context>"}}, "returnDisplay": result}
	case h.host == ClaudeCode && failed:
		event, more["error"] = "PostToolUseFailure", result
		delete(more, "tool_response")
	case h.host == ClaudeCode && call.mcp:
		more["tool_response"] = content
	case call.mcp && failed:
		return "" // Codex runs no hook
	case call.mcp:
		more["tool_response"] = Args{"content": content}
	}
	told, _ := h.fire(event, call.dir, more)
	return told
}

func (h *commandHooks) stop(dir string, again bool) string {
	if reason, blocks := h.fire("Stop", dir, Args{"stop_hook_active": again}); blocks {
		return reason
	}
	return ""
}

// pluginDriver calls a plugin as OpenCode does, for each line of its input.
const pluginDriver = `
import fs from "node:fs";
import readline from "node:readline";
const file = process.argv[1], sessionID = "ses_" + process.pid, callID = "call";
const source = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "export const None = () => ({})";
const [plugin] = Object.values(await import("data:text/javascript," + encodeURIComponent(source)));
let told;
const session = {
  get: async () => ({ data: {} }),
  message: async () => ({ data: { info: { agent: "build" } } }),
  prompt: async ({ body }) => (told = body.parts[0].text),
};
const hooks = await plugin({ client: { session }, directory: process.cwd() });
for await (const line of readline.createInterface({ input: process.stdin })) {
  const { Event, Tool: tool, Args: args, Result, MCP } = JSON.parse(line);
  let denied = false;
  told = "";
  if (Event === "before") {
    await hooks["tool.execute.before"]?.({ tool, sessionID, callID }, { args }).catch((e) => ([told, denied] = [e.message, true]));
  } else if (Event === "after") {
    const result = MCP ? { content: [{ type: "text", text: Result }] } : { output: Result };
    await hooks["tool.execute.after"]?.({ tool, sessionID, callID, args }, result);
    told = MCP ? result.content[1]?.text : result.output.slice(Result.length);
  } else {
    await hooks.event?.({ event: { type: "message.part.updated", properties: { part: { type: "step-finish", reason: "stop", sessionID } } } });
  }
  console.log(JSON.stringify({ told, denied }));
}`

// pluginHooks are OpenCode's. The driver ends with its input, when the stand-in does.
type pluginHooks struct {
	in  io.Writer
	out *json.Decoder
}

func startPlugin(file string) (hooks, error) {
	node := exec.Command("node", "--input-type=module", "--eval", pluginDriver, file)
	node.Stderr = os.Stderr
	in, inErr := node.StdinPipe()
	out, outErr := node.StdoutPipe()
	return pluginHooks{in, json.NewDecoder(out)}, errors.Join(inErr, outErr, node.Start())
}

func (p pluginHooks) fire(event string, call toolUse, result string) (string, bool) {
	var answer struct {
		Told   string
		Denied bool
	}
	line := Args{"Event": event, "Tool": call.name, "Args": call.input, "MCP": call.mcp, "Result": result}
	if err := errors.Join(json.NewEncoder(p.in).Encode(line), p.out.Decode(&answer)); err != nil {
		panic(err) // the plugin is broken, and Node has said how
	}
	return answer.Told, answer.Denied
}

func (p pluginHooks) start(string) string { return "" }

func (p pluginHooks) before(call toolUse) (string, bool) { return p.fire("before", call, "") }

func (p pluginHooks) after(call toolUse, result string, failed bool) string {
	if failed && call.name != "bash" {
		return ""
	}
	told, _ := p.fire("after", call, result)
	return told
}

func (p pluginHooks) stop(string, bool) string {
	told, _ := p.fire("stop", toolUse{}, "")
	return told
}
