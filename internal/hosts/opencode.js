// Written by `dispatch setup opencode`, which replaces any change. It passes OpenCode's events to `dispatch hook`.
import { spawnSync } from "node:child_process";

const [program, ...flags] = ["dispatch"];

export const DispatchRoom = async ({ client, directory }) => {
  const parents = new Map(); // of each session, or "" for one that is no subagent's
  const warnings = new Map(); // by tool call, until it has a result to carry them

  async function parentOf(id) {
    if (!parents.has(id)) {
      const session = await client.session.get({ path: { id } }).catch(() => undefined);
      parents.set(id, session?.data?.parentID ?? "");
    }
    return parents.get(id);
  }

  // A hook that fails has said nothing.
  async function hook(moment, id, more) {
    let root = id;
    while (await parentOf(root)) root = parents.get(root);
    const input = JSON.stringify({ session_id: root, agent_id: root === id ? "" : id, cwd: directory, ...more });
    try {
      const options = { cwd: directory, input, timeout: 10000, windowsHide: true };
      const answer = JSON.parse(spawnSync(program, ["hook", "opencode", moment, ...flags], options).stdout);
      return { ...answer, ...answer.hookSpecificOutput };
    } catch {
      return {};
    }
  }

  return {
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const answer = await hook("before", sessionID, { tool_name: tool, tool_input: args });
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason);
      if (answer.additionalContext) warnings.set(callID, answer.additionalContext);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const answer = await hook("tool", sessionID, { tool_name: tool, tool_input: args, tool_response: result?.content });
      const text = [warnings.get(callID), answer.additionalContext].filter(Boolean).join("\n\n");
      warnings.delete(callID);
      if (!text || !result) return;
      if (result.content) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "session.compacted") await hook("compact", properties.sessionID);
      // `opencode run` exits once the session is idle, so the reminder goes in as the last step ends.
      const part = properties?.part;
      if (part?.type !== "step-finish" || part.reason !== "stop" || (await parentOf(part.sessionID))) return;
      const { reason } = await hook("stop", part.sessionID);
      if (!reason) return;
      const path = { id: part.sessionID };
      const last = await client.session.message({ path: { ...path, messageID: part.messageID } });
      const { agent, providerID, modelID } = last.data.info;
      const body = { noReply: true, agent, model: { providerID, modelID }, parts: [{ type: "text", text: reason }] };
      await client.session.prompt({ path, body });
    },
  };
};
