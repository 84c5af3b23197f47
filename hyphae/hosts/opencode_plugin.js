// Written by `git hyphae setup opencode`, which replaces this file. It gives OpenCode the hooks that other hosts have.
import { spawnSync } from "node:child_process"

const HYPHAE = ["git", "hyphae"]
// Steps are handed over in batches, so that no tool call waits for a process to start.
const BATCH_MILLISECONDS = 20_000
const LONGEST_OUTPUT = 8000

export const Hyphae = async ({ directory }) => {
  const sessions = new Map()
  const parents = new Map() // of subagents' sessions, whose edits and commands count as their parent's

  function sessionOf(id) {
    while (parents.has(id)) id = parents.get(id)
    if (!sessions.has(id)) sessions.set(id, { id, steps: [] })
    return sessions.get(id)
  }

  function run(session, command, event) {
    clearTimeout(session.timer)
    session.timer = undefined
    const input = JSON.stringify({
      hook_event_name: event,
      session_id: session.id,
      cwd: directory,
      headless: process.argv.includes("run"),
      opencode_steps: session.steps.splice(0),
    })
    const [program, ...words] = HYPHAE
    return spawnSync(program, [...words, command], { input, encoding: "utf8", timeout: 10_000 }).stdout?.trim() ?? ""
  }

  function note(id, step) {
    const session = sessionOf(id)
    session.steps.push(step)
    session.timer ??= setTimeout(() => run(session, "turn-step", "Steps"), BATCH_MILLISECONDS)
  }

  function noteTool(id, tool, { command, workdir, filePath, todos, questions } = {}, result) {
    note(id, { type: "tool", tool, command, workdir, filePath, todos, questions, ...result })
  }

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      if (parents.has(sessionID)) return
      const session = sessionOf(sessionID)
      session.startText ??= run(session, "session-start", "SessionStart")
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      note(sessionID, { type: "prompt", text: typed.map((part) => part.text).join("\n") })
      run(session, "turn-step", "UserPromptSubmit")
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessions.get(sessionID)?.startText
      if (text) system.push(text)
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      if (!parents.has(sessionID)) sessionOf(sessionID).compacting = true
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (!parents.has(sessionID)) note(sessionID, { type: sessionOf(sessionID).compacting ? "summary" : "said", text })
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const { exit, answers, files } = result?.metadata ?? {}
      const output = ["bash", "task"].includes(tool) ? result?.output?.slice(-LONGEST_OUTPUT) : undefined
      noteTool(sessionID, tool, args, { output, exit, answers, patched: files?.map?.((file) => file.filePath) })
    },
    event: async ({ event: { type, properties } }) => {
      const { sessionID, info, part, error } = properties ?? {}
      if (type.startsWith("session.") && info?.parentID) parents.set(info.id, info.parentID)
      if (part?.type === "tool" && part.state.status === "error") {
        noteTool(part.sessionID, part.tool, part.state.input, { error: part.state.error })
      }
      if (!sessions.has(sessionID)) return
      if (type === "session.error") note(sessionID, { type: "error", text: error?.data?.message ?? error?.name })
      if (type === "session.compacted" || type === "session.idle") sessionOf(sessionID).compacting = false
      if (type === "session.idle") run(sessionOf(sessionID), "turn-end", "Stop")
    },
    dispose: async () => {
      for (const session of sessions.values()) if (session.steps.length) run(session, "turn-end", "SessionEnd")
    },
  }
}
