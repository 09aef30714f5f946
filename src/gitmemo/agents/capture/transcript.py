"""This module reads what people and the agent said in a transcript, and redacts its secrets."""

import os
from collections.abc import Iterable
from typing import Any

from gitmemo.agents.prompts import own_words
from gitmemo.hosts.host import Host, Utterance, row_in, text_at
from gitmemo.model.secrets import redact
from gitmemo.model.text import encodable, one_line, printable

SAVED = "saved"
_SAVING_TOOLS = ("memory_save", "memory_pin", "memory_update")
_SAVING_COMMANDS = ("memo remember", "memo pin")
_MAX_TEXT = 6000


def read(host: Host, path: str, offset: int) -> tuple[list[Utterance], int]:
    """Return the messages past `offset`, and the offset after them."""
    if not os.path.isfile(path):
        return [], offset
    latest: dict[str | int, Utterance] = {}
    with open(path, "rb") as file:
        file.seek(offset if offset <= os.path.getsize(path) else 0)
        offset = file.tell()
        for line in file:
            row = row_in(line)
            if row is None and not line.endswith(b"\n"):
                break  # The host is still writing it.
            offset += len(line)
            if row and (message := host.message_in(row)):
                latest[message.id or offset] = message  # Gemini repeats one as it grows.
    return cleaned(latest.values()), offset


def cleaned(messages: Iterable[Utterance]) -> list[Utterance]:
    """Return the messages without injected blocks and secrets, and with their tool calls in brief.

    `Host.message_in` has left out tools' output: a web page or a file must not dictate a memory.
    """
    tidy = (
        m._replace(
            text=_shortened(own_words(m.text)), tools=list(filter(None, map(_call, m.tools)))
        )
        for m in messages
    )
    return [message for message in tidy if message.text or message.tools]


def _call(call: tuple[str, Any]) -> tuple[str, str] | None:
    name, arguments = call
    command = text_at(arguments, "command")
    if name.endswith(_SAVING_TOOLS) or any(saving in command for saving in _SAVING_COMMANDS):
        return SAVED, _shortened(command or text_at(arguments, "text"))
    return ("ran", one_line(_shortened(command), 200)) if command else None


def _shortened(text: str) -> str:
    """Redact a message, and cut the middle of a long one, which says what matters at its ends."""
    text = encodable(printable(redact(text)))
    if len(text) <= _MAX_TEXT:
        return text
    return f"{text[: _MAX_TEXT // 2]}\n…\n{text[-_MAX_TEXT // 2 :]}"
