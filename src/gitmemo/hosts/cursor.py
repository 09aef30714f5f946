"""Cursor."""

from collections.abc import Mapping
from typing import Any

from gitmemo.hosts.host import (
    Event,
    Host,
    Reply,
    Utterance,
    list_at,
    spoken,
    text_at,
    tool_calls,
    value_at,
)

_KINDS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "tool",
    "postToolUseFailure": "tool",
    "stop": "stop",
    "sessionEnd": "end",
}


class Cursor(Host):
    name = "cursor"
    kinds = _KINDS
    reports_compaction = False
    shows_notices = False

    def read(self, payload: Mapping[str, Any]) -> Event:
        roots = list_at(payload, "workspace_roots")
        event = super().read(payload)
        return event._replace(
            session=text_at(payload, "conversation_id") or event.session,
            folder=text_at(payload, "cwd") or (text_at(roots[0]) if roots else "") or ".",
            source="resume",  # It also runs Claude Code's hooks, so one start can arrive twice.
        )

    def error_of(self, payload: Mapping[str, Any]) -> str | None:
        return text_at(payload, "error_message") or super().error_of(payload)

    def answer(self, event: Event, reply: Reply) -> dict[str, Any]:
        answer = {"additional_context": reply.context, "env": reply.variables}
        return {name: value for name, value in answer.items() if value}

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        role, content = text_at(row, "role"), value_at(row, "message", "content")
        if role not in ("user", "assistant"):
            return None
        text = spoken(content).rpartition("<user_query>")[2].replace("</user_query>", "")
        return Utterance("", role, text, tool_calls(content))


HOST = Cursor()
