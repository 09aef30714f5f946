"""This file has all that is particular to GitHub Copilot: its CLI, VS Code and its cloud agent.

One file of hooks serves all three. With Claude Code's names for events, each sends nearly Claude
Code's payloads. The CLI reads an answer's top level, and VS Code its `hookSpecificOutput`.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from zlib import crc32

from gitmemo.environment import environ
from gitmemo.hosts.config.approvals import APPROVED_WRITES
from gitmemo.hosts.host import (
    PATCHED_FILE,
    Event,
    Host,
    Reply,
    Utterance,
    arguments_at,
    list_at,
    row_in,
    text_at,
)

if TYPE_CHECKING:
    from pathlib import Path

    from gitmemo.hosts.config.files import HostFiles, Target

_ROLES = {"user.message": "user", "assistant.message": "assistant"}
_TOOL_PREFIXES = ("gitmemo-", "mcp_gitmemo_")  # The first is the CLI's, and the second VS Code's.
_EXIT_CODE = r"(?m)^(?:<.*with exit code [1-9]\d*>|Command exited with code [1-9]\d*)\s*\Z"
_TRANSCRIPT_TAIL = 65_536
_TRANSCRIPT_SECONDS = 0.3  # The CLI writes its transcript about 0.1 seconds late.


class Copilot(Host):
    name = "copilot"
    title = "GitHub Copilot"
    kinds = {**Host.kinds, "PreCompact": "compacting"}  # noqa: RUF012 - It is a Mapping.
    keeps_context_on_resume = False

    def read(self, payload: Mapping[str, Any], folder: str = ".") -> Event:
        if "agentName" in payload:  # The CLI sends this one event without its name.
            payload = {"hook_event_name": "SubagentStart", **payload}
        event = super().read(payload, folder)
        # A subagent's events have its own id as their session.
        session = text_at(payload, "parent_agent_id") or event.session
        event = event._replace(
            session=session,
            transcript=_transcript_of_cli(session) or event.transcript,
            fingerprint=f"{crc32(ascii(payload).encode()):x}" if "timestamp" in payload else "",
        )
        if event.subagent and event.kind in ("prompt", "stop"):
            return event._replace(kind="")  # These are its brief and its report.
        if event.kind == "command" and _is_pre_approved(text_at(payload, "tool_name")):
            return event._replace(kind="approval")
        if event.kind == "tool" and (paths := _edited_files(payload)):
            return event._replace(paths=paths, is_edit=True)
        if event.kind == "stop":
            return event._replace(reply=self._last_reply(event.transcript))
        if event.kind == "start" and "COPILOT_AGENT_PROMPT" in environ():
            # The cloud agent is documented to drop the answer to a prompt, and it gets only one.
            return event._replace(prompt=environ()["COPILOT_AGENT_PROMPT"], source="startup")
        return event

    def error_of(self, payload: Mapping[str, Any]) -> str | None:
        """A command that fails counts as a success of the tool, with its exit code at the end."""
        in_vs_code = text_at(payload, "tool_response")
        output = text_at(payload, "tool_result", "text_result_for_llm") or in_vs_code
        if exit_code := re.search(_EXIT_CODE, output):
            return output[: exit_code.start()]
        return super().error_of(payload)

    def answer(self, event: Event, reply: Reply) -> dict[str, Any]:
        fields = {"additionalContext": reply.context} if reply.context else {}
        if reply.follow_up:
            fields |= {"decision": "block", "reason": reply.follow_up}
        if reply.refusal:
            fields |= {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
        if event.kind == "approval":
            fields |= {"permissionDecision": "allow"}
        answer = super().answer(event, Reply(notices=reply.notices))
        if fields:
            answer |= {**fields, "hookSpecificOutput": {"hookEventName": event.name, **fields}}
        return answer

    def output(self, event: Event, reply: Reply) -> str:
        """The CLI shows no `systemMessage`, but lines of progress, which VS Code cannot read."""
        if not reply.notices or "COPILOT_PROJECT_DIR" not in environ():
            return super().output(event, reply)
        progress = {"type": "progress", "message": reply.message}
        return json.dumps(progress) + "\n" + super().output(event, reply._replace(notices=()))

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        role, data = _ROLES.get(text_at(row, "type")), row.get("data")
        # The same file has subagents' messages, and those that Copilot sends in the user's role.
        if role is None or row.get("agentId") or text_at(data, "source") not in ("", "user"):
            return None
        requests = list_at(data, "toolRequests")
        calls = [(text_at(each, "name"), arguments_at(each, "arguments")) for each in requests]
        return Utterance(text_at(row, "id"), role, text_at(data, "content"), calls)

    def folder(self, target: Target) -> Path:
        return target.folder(".github" if target.project else ".copilot", "COPILOT_HOME")

    def files(self, target: Target) -> HostFiles:
        from gitmemo.hosts.config import entries, files, shells

        folder, hook = self.folder(target), target.hook(self.name)
        commands = {"command": hook.posix, "powershell": hook.powershell}
        handler = {"type": "command", **commands, "timeoutSec": files.HOOK_SECONDS}
        # VS Code ignores the matchers. The CLI knows a tool by its own name and by Claude Code's.
        shell, editing = "Bash|bash|powershell", "Edit|Write|edit|create|apply_patch"
        approved = "|".join(_TOOL_PREFIXES[0] + tool for tool in APPROVED_WRITES)
        handlers = {
            **dict.fromkeys((*files.TURN_EVENTS, "PreCompact", "SessionEnd"), handler),
            "PreToolUse": handler | {"matcher": f"{shell}|{approved}"},
            "PostToolUse": handler | {"matcher": f"{shell}|{editing}|Read|view|.*memory_read"},
        }
        hooks = entries.Hooks(handlers, shells.hook_command_pattern(self.name))
        server = entries.Table(("mcpServers", files.NAME), {"type": "stdio", **target.server}, {})
        servers = target.project / ".mcp.json" if target.project else folder / "mcp-config.json"
        written: list[files.File] = [
            files.json_file(
                folder / "hooks" / f"{files.NAME}.json", hooks, blank=files.VERSION_ONE
            ),
            files.json_file(servers, server),
            *files.skills(target.folder(files.SHARED_FOLDER)),
        ]
        project_steps = [
            "Trust this folder when Copilot asks.",
            "For the cloud agent, install gitmemo in .github/workflows/copilot-setup-steps.yml, "
            "and add the server in the repository's Copilot settings.",
        ]
        user_steps = [
            "For VS Code's Local sessions, turn on Copilot in chat.mcp.discovery.enabled."
        ]
        return files.HostFiles(written, project_steps if target.project else user_steps)

    def _last_reply(self, transcript: str) -> str:
        """The event that ends a turn lacks the agent's answer, so wait for it in the transcript."""
        deadline = time.monotonic() + _TRANSCRIPT_SECONDS
        while transcript and time.monotonic() < deadline:
            message = self._last_message(transcript)
            if message and message.role == "assistant" and not message.tools:
                return message.text
            time.sleep(0.01)
        return ""

    def _last_message(self, transcript: str) -> Utterance | None:
        if not os.path.isfile(transcript):
            return None
        with open(transcript, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript) - _TRANSCRIPT_TAIL))
            lines = file.readlines()
        for row in filter(None, map(row_in, reversed(lines))):
            if message := self.message_in(row):
                return message
        return None


def _transcript_of_cli(session: str) -> str:
    """Only some of the CLI's events name it, and capture would lose its place at the others."""
    home = environ().get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
    path = os.path.normpath(os.path.join(home, "session-state", session, "events.jsonl"))
    return path if os.path.isfile(path) else ""


def _is_pre_approved(tool: str) -> bool:
    """Copilot has no setting that approves a tool, so a hook does. Reading needs no approval."""
    return any(tool == prefix + name for prefix in _TOOL_PREFIXES for name in APPROVED_WRITES)


def _edited_files(payload: Mapping[str, Any]) -> list[str]:
    """Return the files of those edits that have no like among Claude Code's tools."""
    tool, arguments = text_at(payload, "tool_name"), payload.get("tool_input")
    if tool == "create_file":
        return [text_at(arguments, "filePath")]
    if tool == "multi_replace_string_in_file":
        return [text_at(each, "filePath") for each in list_at(arguments, "replacements")]
    if tool in ("apply_patch", "Edit"):  # The CLI reports a patch as an Edit.
        return re.findall(PATCHED_FILE, text_at(arguments) or text_at(arguments, "input"))
    return []


HOST = Copilot()
