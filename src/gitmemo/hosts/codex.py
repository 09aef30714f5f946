"""Codex."""

import os
import re
from collections.abc import Mapping
from typing import Any

from gitmemo.hosts.host import Event, Host, Utterance, spoken, text_at, value_at

_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
_READING_COMMAND = r"\s*(?:cat|sed|head|tail|nl|bat|less)\s"
_SIGNS_OF_FAILURE = r"(?i)error|fail|fatal|cannot|can't|not found|no such|denied|refused|timed out"


class Codex(Host):
    name = "codex"

    def read(self, payload: Mapping[str, Any]) -> Event:
        event = super().read(payload)
        command = text_at(payload, "tool_input", "command")
        # Codex has no tool for reading a file: it uses the shell.
        if event.kind == "tool" and re.match(_READING_COMMAND, command):
            words = re.findall(r"[^\s'\";|&<>]+", command[:2000])
            if paths := [w for w in words if os.path.isfile(os.path.join(event.folder, w))]:
                return event._replace(paths=paths, failure="")
        return event

    def error_of(self, payload: Mapping[str, Any]) -> str | None:
        """The event has no exit code, so the output has to tell."""
        output = text_at(payload, "tool_response")
        return output if re.search(_SIGNS_OF_FAILURE, output[-1500:]) else None

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        # Other rows repeat these, mixed with injected text.
        if text_at(row, "payload", "type") != "item_completed":
            return None
        item = value_at(row, "payload", "item")
        item_id, kind = text_at(item, "id"), text_at(item, "type")
        if kind in _ROLES:
            return Utterance(item_id, _ROLES[kind], spoken(item.get("content")))
        if kind == "McpToolCall":
            return Utterance(
                item_id, "assistant", "", [(text_at(item, "tool"), item.get("arguments"))]
            )
        if kind == "CommandExecution" and isinstance(item.get("command"), list):
            command = " ".join(map(str, item["command"][-1:]))
            return Utterance(item_id, "assistant", "", [("shell", {"command": command})])
        return None


HOST = Codex()
