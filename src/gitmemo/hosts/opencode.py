"""OpenCode, through our plugin, which sends events in Claude Code's shape."""

from collections.abc import Mapping
from typing import Any

from gitmemo.hosts.host import Event, Host, Reply, Utterance, list_at, text_at, value_at


class OpenCode(Host):
    name = "opencode"
    keeps_context_on_resume = False

    def read(self, payload: Mapping[str, Any]) -> Event:
        messages = list_at(payload, "messages")
        replies = [text_at(m, "text") for m in messages if text_at(m, "role") == "assistant"]
        event = super().read(payload)
        return event._replace(messages=messages, reply=replies[-1] if replies else event.reply)

    def answer(self, event: Event, reply: Reply) -> dict[str, Any]:
        return super().answer(event, reply) | ({"env": reply.variables} if reply.variables else {})

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        role = text_at(row, "role")
        if role not in ("user", "assistant"):
            return None
        calls = [(text_at(c, "name"), value_at(c, "input")) for c in list_at(row, "tools")]
        return Utterance(text_at(row, "id"), role, text_at(row, "text"), calls)


HOST = OpenCode()
