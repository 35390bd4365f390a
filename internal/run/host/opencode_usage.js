// `opencode run` prints the steps of its own session only. This adds those of subagents, which cost as much.
export const DispatchUsage = async () => {
  const subagents = new Set();
  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      const part = properties?.part;
      if (part?.type !== "step-finish" || !subagents.has(part.sessionID)) return;
      process.stdout.write(JSON.stringify({ type: "step_finish", sessionID: part.sessionID, part }) + "\n");
    },
  };
};
