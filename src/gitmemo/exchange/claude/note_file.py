"""Changes one of the user's own notes, and leaves every other byte of it alone."""

import codecs
from collections.abc import Mapping

from gitmemo.exchange import loose_header
from gitmemo.exchange.records import decode, lines_of
from gitmemo.model.text import clean
from gitmemo.model.yaml_values import to_yaml

_HEADER_NAMES = {"name": "title", "description": "description"}


def edited(content: bytes, changes: Mapping[str, str | None]) -> bytes:
    """With a new `text`, `title` or `description`. A field that the header lacks is not added."""
    document = loose_header.parse(decode(content))
    lines = lines_of(content.decode("utf-8-sig"))
    newline = "\r\n" if b"\r\n" in content else "\n"
    if text := changes.get("text"):
        lines[document.body_line :] = _body(lines[document.body_line :], text, newline)
    offset = document.header_lines.start
    header = [lines[number].rstrip("\r\n") for number in document.header_lines]
    for name, _, span in reversed(list(loose_header.entries(header))):
        if value := changes.get(_HEADER_NAMES.get(name.lower(), "")):
            lines[offset + span.start : offset + span.stop] = [f"{name}: {to_yaml(value)}{newline}"]
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return bom + "".join(lines).encode()


def _body(lines: list[str], text: str, newline: str) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        return [*lines, newline, text.replace("\n", newline), newline]
    last = lines[filled[-1]]
    ending = last[len(last.rstrip("\r\n")) :]
    return [
        *lines[: filled[0]],
        clean(text).replace("\n", newline),
        ending,
        *lines[filled[-1] + 1 :],
    ]
