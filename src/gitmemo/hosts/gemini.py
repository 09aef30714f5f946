"""Gemini CLI."""

import re
from collections.abc import Mapping
from typing import Any

from gitmemo.hosts.host import Event, Host, Utterance, list_at, spoken, text_at, value_at

_ROLES = {"user": "user", "gemini": "assistant"}
_KINDS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterTool": "tool",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


class Gemini(Host):
    name = "gemini"
    kinds = _KINDS
    keeps_context_on_resume = False
    reports_compaction = False  # PreCompress fires before every request.

    def read(self, payload: Mapping[str, Any]) -> Event:
        return super().read(payload)._replace(reply=text_at(payload, "prompt_response"))

    def error_of(self, payload: Mapping[str, Any]) -> str | None:
        output = text_at(payload, "tool_response", "llmContent")
        if not re.search(r"(?m)^Exit Code: [1-9]", output):
            return None
        return text_at(payload, "tool_response", "returnDisplay") or output

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        role = _ROLES.get(text_at(row, "type"))
        if role is None:
            return None
        calls = [(text_at(c, "name"), value_at(c, "args")) for c in list_at(row, "toolCalls")]
        return Utterance(text_at(row, "id"), role, spoken(row.get("content")), calls)


HOST = Gemini()
