"""Claude Code."""

import os
from collections.abc import Mapping
from typing import Any

from gitmemo.hosts.host import Event, Host, Reply, Utterance, spoken, text_at, tool_calls, value_at

# Rows with the user's role that the user did not write.
_MACHINE_MADE = ("isMeta", "isSidechain", "isCompactSummary")


class Claude(Host):
    name = "claude"

    def answer(self, event: Event, reply: Reply) -> dict[str, Any]:
        if reply.variables and (path := os.environ.get("CLAUDE_ENV_FILE")):
            from shlex import quote

            with open(path, "a", encoding="utf-8") as file:
                file.writelines(f"export {n}={quote(v)}\n" for n, v in reply.variables.items())
        return super().answer(event, reply)

    def message_in(self, row: Mapping[str, Any]) -> Utterance | None:
        role = text_at(row, "type")
        if role not in ("user", "assistant") or any(map(row.get, _MACHINE_MADE)):
            return None
        content = value_at(row, "message", "content")
        return Utterance(text_at(row, "uuid"), role, spoken(content), tool_calls(content))


HOST = Claude()
