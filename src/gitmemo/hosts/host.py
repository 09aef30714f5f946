"""These types give all hosts one vocabulary. The defaults are Claude Code's, which most follow.

Every hook loads a host's module, so the code that edits settings is imported only inside `files`.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from gitmemo.hosts.config.files import HostFiles, Target
    from gitmemo.hosts.one_shot import OneShot

PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"

_READING_TOOLS = ("read", "read_file")
_SHELL_TOOLS = ("bash", "powershell", "shell", "run_shell_command", "run_in_terminal")
_ID = r"\b(?!memo:)[\w-]{4,64}"
_PATH_FIELDS = ("file_path", "notebook_path", "filePath", "path", "target_file")


class Event(NamedTuple):
    kind: str  # It is a value of Host.kinds, "approval", or "" if it is none of our business.
    name: str  # The host calls the event this.
    session: str
    folder: str
    subagent: str = ""
    source: str = ""  # A session starts for this: startup, new, resume, fork, clear or compact.
    prompt: str = ""
    reply: str = ""
    summary: str = ""
    command: str = ""  # The agent is about to run this shell command.
    failure: str = ""  # It holds the end of a failed shell command's output.
    opened: Sequence[str] = ()  # The agent has read the memories with these ids.
    paths: Sequence[str] = ()
    is_edit: bool = False
    transcript: str = ""
    messages: Sequence[Any] = ()  # A host may send these in place of a transcript.
    fingerprint: str = ""  # If a host runs several of our hooks for one event, each gets the same.

    @property
    def is_of_interest(self) -> bool:
        has_subject = bool(self.command or self.failure or self.opened or self.paths)
        return has_subject if self.kind in ("command", "tool") else bool(self.kind)


class Reply(NamedTuple):
    context: str = ""  # The model reads this.
    notices: Sequence[str] = ()  # The user sees these.
    variables: Mapping[str, str] = {}  # The agent's shell gets these.
    refusal: str = ""  # The command is not to run, and the model reads this as the reason.
    follow_up: str = ""  # The turn is not to end yet, and the model reads this.

    @property
    def message(self) -> str:
        return "\n".join(f"gitmemo: {notice}" for notice in self.notices)


class Utterance(NamedTuple):
    """An Utterance is what the user or the agent said, with the tools that the agent called."""

    id: str
    role: str
    text: str
    tools: Sequence[tuple[str, Any]] = ()


class Host:
    name: str
    title: str
    kinds: Mapping[str, str] = {
        "SessionStart": "start",
        "SubagentStart": "subagent",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "command",
        "PostToolUse": "tool",
        "PostToolUseFailure": "tool",
        "PostCompact": "compacted",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    keeps_context_on_resume = True
    reports_compaction = True
    shows_notices = True
    takes_follow_ups = True  # If true, a hook can make a turn go on.
    has_one_shot = False  # If true, its CLI can serve as a language model.
    has_own_memory = False  # If true, it loads the folder that the bridge keeps.

    def read(self, payload: Mapping[str, Any], folder: str = ".") -> Event:
        """Read an event. `folder` is where the hook was started."""
        name = text_at(payload, "hook_event_name")
        kind = self.kinds.get(name, "")
        event = Event(
            kind,
            name,
            session=text_at(payload, "session_id"),
            folder=os.path.join(folder, text_at(payload, "cwd")),
            subagent=text_at(payload, "agent_id"),
            source=text_at(payload, "source"),
            # Gemini repeats it when the turn ends.
            prompt=text_at(payload, "prompt") if kind == "prompt" else "",
            reply=text_at(payload, "last_assistant_message"),
            summary=text_at(payload, "compact_summary"),
            transcript=text_at(payload, "transcript_path"),
        )
        if kind == "command" and text_at(payload, "tool_name").lower() in _SHELL_TOOLS:
            return event._replace(command=text_at(payload, "tool_input", "command"))
        return self._with_tool(event, payload) if kind == "tool" else event

    def error_of(self, payload: Mapping[str, Any]) -> str | None:
        """Return what a shell command printed if it failed, and otherwise None."""
        if payload.get("is_interrupt"):
            return None
        return text_at(payload, "error") or None

    def answer(self, event: Event, reply: Reply) -> dict[str, Any]:
        """Return the reply as the host takes it. Codex drops an answer with any further key."""
        answer: dict[str, Any] = {}
        if reply.refusal:
            decision = {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
            return {"hookSpecificOutput": {"hookEventName": event.name, **decision}}
        if reply.follow_up:
            answer |= {"decision": "block", "reason": reply.follow_up}
        if reply.context:
            output = {"hookEventName": event.name, "additionalContext": reply.context}
            answer["hookSpecificOutput"] = output
        if reply.notices:
            answer["systemMessage"] = reply.message
        return answer

    def output(self, event: Event, reply: Reply) -> str:
        """Return what the hook is to print."""
        answer = self.answer(event, reply)
        return json.dumps(answer) + "\n" if answer else ""

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        """Return the message in one row of a transcript, if it holds one."""
        return None

    def folder(self, target: Target) -> Path:
        """Return the folder of its settings."""
        raise NotImplementedError

    def files(self, target: Target) -> HostFiles:
        """Return what `install` adds to which of its files."""
        raise NotImplementedError

    def one_shot_arguments(self, agent: OneShot) -> list[str]:
        """Return the arguments that have its CLI answer once, with no tools and no hooks."""
        raise NotImplementedError

    def _with_tool(self, event: Event, payload: Mapping[str, Any]) -> Event:
        tool = text_at(payload, "tool_name").lower()
        command = text_at(payload, "tool_input", "command")
        if tool.endswith("memory_read"):  # Each host puts its own prefix before a tool's name.
            given = [value_at(payload, "tool_input", name) for name in ("ids", "id")]
            return event._replace(opened=re.findall(_ID, str(list(filter(None, given)))))
        if tool == "apply_patch":
            return event._replace(paths=re.findall(PATCHED_FILE, command), is_edit=True)
        if paths := [path for f in _PATH_FIELDS if (path := text_at(payload, "tool_input", f))]:
            is_edit = any(verb in tool for verb in ("edit", "write", "replace"))
            is_about_it = is_edit or tool in _READING_TOOLS
            return event._replace(paths=paths[:1], is_edit=is_edit) if is_about_it else event
        if command and (error := self.error_of(payload)) is not None:
            return event._replace(failure=error[-1500:])
        return event


def row_in(line: bytes) -> dict[str, Any] | None:
    """Return the object in a line of a transcript, or None if the line is cut or has none."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def value_at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def text_at(value: Any, *names: str) -> str:
    """Return the string at `names`, or "". Hosts send null or another shape for what they lack."""
    found = value_at(value, *names)
    return found if isinstance(found, str) else ""


def list_at(value: Any, *names: str) -> list[Any]:
    found = value_at(value, *names)
    return found if isinstance(found, list) else []


def arguments_at(call: Any, name: str) -> Any:
    """Return a tool call's arguments, which some hosts keep as JSON in a string."""
    try:
        return json.loads(text_at(call, name))
    except ValueError:
        return value_at(call, name)


def spoken(content: Any) -> str:
    """Return the text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    texts = (text_at(block, "text") for block in list_at(content) if not value_at(block, "thought"))
    return "\n".join(filter(None, texts))


def tool_calls(content: Any) -> list[tuple[str, Any]]:
    blocks = (block for block in list_at(content) if value_at(block, "type") == "tool_use")
    return [(text_at(block, "name"), block.get("input")) for block in blocks]
