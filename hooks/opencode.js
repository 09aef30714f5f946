// Written by `gitmemo install`. Delete this line to keep your edits.
//
// Hands OpenCode's events to `gitmemo hook opencode` and its answers to the model.
// OpenCode 1 calls `server`, OpenCode 2 calls `setup`.
import { execFile } from "node:child_process"

const GITMEMO = "gitmemo"
const TIMEOUT_MS = 10_000
const FILE_TOOLS = {
  read: "Read",
  edit: "Edit",
  write: "Write",
  apply_patch: "apply_patch",
  patch: "apply_patch",
}
const SHELL_TOOLS = ["bash", "shell"]

/** Resolves to gitmemo's answer, or to `{}` when it is missing, slow or silent. */
const callHook = (event) =>
  new Promise((resolve, reject) => {
    const options = { cwd: event.cwd, timeout: TIMEOUT_MS }
    const child = execFile(GITMEMO, ["hook", "opencode"], options, (_, stdout) => resolve(stdout))
    child.stdin.on("error", reject).end(JSON.stringify(event))
  })
    .then(JSON.parse)
    .catch(() => ({}))

/** A handler that throws would fail the user's turn. */
const harmless =
  (handler) =>
  (...args) =>
    handler(...args).catch(() => {})

/** An error before a tool runs stops the tool, and the model reads its message. */
const declining =
  (handler) =>
  async (...args) => {
    const refusal = await harmless(handler)(...args)
    if (refusal) throw new Error(refusal)
  }

/** OpenCode 1 stores the skill behind a slash command as if the user had typed it. */
const isInjected = (part) => part.synthetic || /^Base directory for this skill: /m.test(part.text)

const textOf = (parts) =>
  parts
    .filter((part) => part.type === "text" && !isInjected(part))
    .map((part) => part.text)
    .join("\n")

const toolsOf = (parts) =>
  parts
    .filter((part) => part.type === "tool")
    .map((part) => ({ name: part.tool ?? part.name, input: part.state.input }))

/** One OpenCode session. `host` hides the differences between the versions. */
class Session {
  env = {}
  notices = []

  constructor(host, id) {
    this.host = host
    this.id = id
    // The text that goes into every request, asked for once so that the prompt cache stays warm.
    this.standing = this.start().catch(() => "")
  }

  async start(source) {
    this.parent = await this.host.parentOf(this.id)
    if (this.parent) return this.send("SubagentStart")
    source ??= (await this.host.messages(this.id)).length ? "resume" : "startup"
    return this.send("SessionStart", { source })
  }

  async send(name, fields) {
    const who = this.parent
      ? { session_id: this.parent, agent_id: this.id }
      : { session_id: this.id }
    const answer = await callHook({
      hook_event_name: name,
      cwd: this.host.directory,
      ...who,
      ...fields,
    })
    Object.assign(this.env, answer.env)
    if (answer.systemMessage) this.notices.push(answer.systemMessage)
    const { additionalContext, permissionDecisionReason } = answer.hookSpecificOutput ?? {}
    return additionalContext ?? permissionDecisionReason ?? ""
  }

  async prompted(prompt) {
    await this.standing
    if (this.parent) return ""
    const recalled = await this.send("UserPromptSubmit", { prompt })
    // In the middle of a turn, a notice would cost OpenCode 2 one more model call.
    for (const notice of this.notices.splice(0))
      await this.host.notify(this.id, notice).catch(() => {})
    return recalled
  }

  /** Resolves to the reason why a command is not to run yet, or to "". */
  async refusalOf(tool, input) {
    if (!SHELL_TOOLS.includes(tool)) return ""
    await this.standing
    return this.send("PreToolUse", { tool_name: "Bash", tool_input: { command: input.command } })
  }

  async usedTool(tool, input, { exit, output }) {
    if (tool.endsWith("memory_read"))
      return this.send("PostToolUse", { tool_name: tool, tool_input: input })
    if (tool in FILE_TOOLS) {
      const tool_input = { file_path: input.filePath ?? input.path, command: input.patchText }
      return this.send("PostToolUse", { tool_name: FILE_TOOLS[tool], tool_input })
    }
    if (!SHELL_TOOLS.includes(tool) || !exit) return ""
    const tool_input = { command: input.command }
    return this.send("PostToolUseFailure", { tool_name: "Bash", tool_input, error: output })
  }

  /** Sets `standing` at once: the next request does not wait for event handlers. */
  async compacted(summary) {
    const refresh = async (before) => {
      if (this.parent) return before
      await this.send("PostCompact", { compact_summary: await summary })
      return this.start("compact")
    }
    this.standing = this.standing.then((before) => refresh(before).catch(() => before))
    await this.standing
  }

  async idle() {
    await this.standing
    if (!this.parent) await this.send("Stop", { messages: await this.host.messages(this.id) })
  }
}

function sessionsOf(host) {
  const sessions = new Map()
  return (id) => sessions.get(id) ?? sessions.set(id, new Session(host, id)).get(id)
}

/** Installed for both the user and the project, this file loads twice; the first copy serves. */
const served = (globalThis[Symbol.for("gitmemo.served")] ??= new WeakSet())

async function server({ directory, client }) {
  if (process.env.GITMEMO_NESTED === "1" || served.has(client)) return {}
  served.add(client)
  const stored = async (id) => (await client.session.messages({ path: { id } })).data
  const isSummary = ({ info }) => info.summary === true
  const session = sessionsOf({
    directory,
    parentOf: async (id) => (await client.session.get({ path: { id } })).data.parentID,
    notify: (_, message) =>
      client.tui.showToast({ body: { title: "gitmemo", message, variant: "info" } }),
    messages: async (id) =>
      (await stored(id))
        .filter((message) => !isSummary(message))
        .map(({ info, parts }) => ({
          id: info.id,
          role: info.role,
          text: textOf(parts),
          tools: toolsOf(parts),
        })),
  })
  const summaryOf = async (id) => textOf((await stored(id)).findLast(isSummary).parts)
  const onEvent = harmless(async ({ type, properties: { sessionID } }) => {
    if (type === "session.idle") await session(sessionID).idle()
    if (type === "session.compacted")
      await session(sessionID).compacted(summaryOf(sessionID).catch(() => ""))
  })
  // OpenCode does not wait for event handlers, but it waits for `dispose`.
  let pending = Promise.resolve()

  return {
    "experimental.chat.system.transform": harmless(async ({ sessionID }, { system }) => {
      const text = sessionID && (await session(sessionID).standing)
      if (text) system.push(text)
    }),
    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      const text = await session(sessionID).prompted(textOf(parts))
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}m`
      if (text)
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    }),
    "tool.execute.before": declining(async ({ sessionID, tool }, { args }) =>
      session(sessionID).refusalOf(tool, args),
    ),
    "tool.execute.after": harmless(async ({ sessionID, tool, args }, result) => {
      const text = await session(sessionID).usedTool(tool, args, {
        exit: result.metadata?.exit,
        output: result.output,
      })
      if (text) result.output += `\n\n${text}`
    }),
    "shell.env": harmless(async ({ sessionID }, { env }) => {
      if (sessionID) Object.assign(env, session(sessionID).env)
    }),
    event: async ({ event }) => {
      if (["session.idle", "session.compacted"].includes(event.type))
        pending = Promise.all([pending, onEvent(event)])
    },
    dispose: () => pending,
  }
}

async function setup(context) {
  // OpenCode 1 calls this too, with a context that has no sessions.
  if (process.env.GITMEMO_NESTED === "1" || !context.session?.hook) return
  const stored = (sessionID) => context.session.context({ sessionID })
  const { directory } = context.location
  const session = sessionsOf({
    directory,
    parentOf: async (sessionID) => (await context.session.get({ sessionID })).parentID,
    notify: (sessionID, description) =>
      context.session.synthetic({
        sessionID,
        description,
        text: "gitmemo showed the user a notice.",
        resume: false,
      }),
    messages: async (id) =>
      (await stored(id))
        .filter(({ type }) => type === "user" || type === "assistant")
        .map(({ id, type, text, content = [] }) => ({
          id,
          role: type,
          text: text ?? textOf(content),
          tools: toolsOf(content),
        })),
  })
  const recalled = new Map() // by message id; added to each request, so the stored prompt stays as typed
  const shellSessions = new Map() // by command; the shell hook is not told its session
  const hook = (domain, name, handler) => domain.hook(name, harmless(handler))

  await hook(context.session, "prompt", async ({ sessionID, messageID, prompt }) => {
    const text = await session(sessionID).prompted(prompt.text)
    if (text) recalled.set(messageID, text)
  })
  await hook(context.session, "context", async ({ sessionID, system, messages }) => {
    const text = await session(sessionID).standing
    if (text) system.push({ type: "text", text })
    for (const { id, content } of messages) {
      if (recalled.has(id)) content.push({ type: "text", text: recalled.get(id) })
    }
  })
  await hook(context.session, "experimental.idle", ({ sessionID }) => session(sessionID).idle())
  // Compaction drops the older messages, so capture gets them first.
  await hook(context.session, "compaction", ({ sessionID }) => session(sessionID).idle())
  await context.tool.hook(
    "execute.before",
    declining(async ({ sessionID, tool, input }) => {
      if (SHELL_TOOLS.includes(tool)) shellSessions.set(input.command, sessionID)
      return session(sessionID).refusalOf(tool, input)
    }),
  )
  await hook(context.shell, "create.before", async ({ command, env }) => {
    if (shellSessions.has(command)) Object.assign(env, session(shellSessions.get(command)).env)
  })
  await hook(context.tool, "execute.after", async (call) => {
    shellSessions.delete(call.input.command)
    if (call.status !== "completed") return
    const text = await session(call.sessionID).usedTool(
      call.tool,
      call.input,
      call.result.output ?? {},
    )
    if (text)
      call.result = { ...call.result, content: [...call.result.content, { type: "text", text }] }
  })

  const stopped = new AbortController()
  harmless(async () => {
    for await (const { type, location, data } of context.event.subscribe({
      signal: stopped.signal,
    })) {
      if (type !== "session.compaction.ended" || location.directory !== directory) continue
      await session(data.sessionID).compacted(data.text)
    }
  })()
  return () => stopped.abort()
}

export default { id: "gitmemo", server, setup }
