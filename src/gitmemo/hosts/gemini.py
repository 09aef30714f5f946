"""This file has all that is particular to Gemini CLI."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gitmemo.hosts.host import Event, Host, Reply, Utterance, list_at, spoken, text_at, value_at

if TYPE_CHECKING:
    from pathlib import Path

    from gitmemo.hosts.config.files import HostFiles, Target
    from gitmemo.hosts.one_shot import OneShot

_ROLES = {"user": "user", "gemini": "assistant"}
_KINDS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "command",
    "AfterTool": "tool",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    has_one_shot = True
    kinds = _KINDS
    keeps_context_on_resume = False
    reports_compaction = False  # PreCompress fires before every request.

    def read(self, payload: Mapping[str, Any], folder: str = ".") -> Event:
        return super().read(payload, folder)._replace(reply=text_at(payload, "prompt_response"))

    def error_of(self, payload: Mapping[str, Any]) -> str | None:
        output = text_at(payload, "tool_response", "llmContent")
        if not re.search(r"(?m)^Exit Code: [1-9]", output):
            return None
        return text_at(payload, "tool_response", "returnDisplay") or output

    def answer(self, event: Event, reply: Reply) -> dict[str, Any]:
        if reply.refusal:
            return {"decision": "deny", "reason": reply.refusal}
        return super().answer(event, reply)

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        role = _ROLES.get(text_at(row, "type"))
        if role is None:
            return None
        calls = [(text_at(c, "name"), value_at(c, "args")) for c in list_at(row, "toolCalls")]
        return Utterance(text_at(row, "id"), role, spoken(row.get("content")), calls)

    def folder(self, target: Target) -> Path:
        return _gemini_folder(target)

    def files(self, target: Target) -> HostFiles:
        from gitmemo.hosts.config import entries, files

        folder = self.folder(target)
        events = dict.fromkeys(("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"), "")
        events["BeforeTool"] = "run_shell_command"
        events["AfterTool"] = "read_file|write_file|replace|run_shell_command|.*memory_read"
        hooks = files.hook_groups(
            target, "gemini", events, dict.fromkeys(events, files.HOOK_SECONDS * 1000)
        )
        server = entries.Table(("mcpServers", files.NAME), target.server, {})
        rule = '\n[[rule]]\nmcpName = "{}"\ntoolName = "{}"\ndecision = "allow"\npriority = 100\n'
        policy = f"# {files.MARK}\n" + "".join(
            rule.format(files.NAME, tool) for tool in files.PRE_APPROVED
        )
        written: list[files.File] = [
            files.json_file(folder / "settings.json", hooks, server, dialect="comments"),
            # Gemini CLI ignores a project's policies, so this one is always the user's.
            files.OwnFile(
                _gemini_folder(files.Target()) / "policies" / f"{files.NAME}.toml", policy
            ),
            *files.skills(_gemini_folder(target, files.SHARED_FOLDER)),
        ]
        steps = ["Trust the project's folder when Gemini CLI asks."]
        if target.project:
            steps.append(
                "Start Gemini CLI at the top of the project: a subfolder has other settings."
            )
        return files.HostFiles(written, steps)

    def one_shot_arguments(self, agent: OneShot) -> list[str]:
        settings = agent.folder / ".gemini" / "settings.json"
        settings.parent.mkdir()
        settings.write_text('{"hooksConfig": {"enabled": false}, "tools": {"core": []}}')
        agent.variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        return ["--allowed-mcp-server-names=none"]


def _gemini_folder(target: Target, name: str = ".gemini") -> Path:
    return target.folder("", "GEMINI_CLI_HOME") / name


HOST = Gemini()
