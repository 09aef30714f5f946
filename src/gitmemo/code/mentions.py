"""This module finds the names in a memory's text that could be names in the code."""

import re
from typing import NamedTuple

from gitmemo.model import paths
from gitmemo.model.anchors import own_name_of
from gitmemo.model.memory import Memory

_MOST = 24
_CODE_SPAN = r"(?s)```.*?```|`[^`\n]+`"
_COMMAND = r"`+\w*\s*[\w./-]+ +[\w./\"'-]"
_URL = r"\b[a-z]{2,10}://\S+"
_NAME = r"(?a)(?<![\w/$%-])(?:--)?[A-Za-z_$][\w$]*+(?:(?:[.#-]|::)[A-Za-z_][\w$]*+)*+(?!/)"
# No word of prose has an underscore, a capital after a small letter, or two dashes in front.
_CODE_SHAPE = r"\w_|_\w|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|^--|^\$[a-z]"
_DOTTED = r"(?:\.|::|#)\w\w"
_FILE_ENDING = (
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|[ch]|cpp|cs|sh|sql|md|rst|txt|jsonc?|ya?ml|toml"
    r"|ini|cfg|xml|html|css|lock|com|org|io)$"
)


class Mention(NamedTuple):
    name: str
    qualifiers: tuple[str, ...] = ()  # In Client.send, this has Client.
    is_in_command: bool = False

    @property
    def is_plain(self) -> bool:
        return self.name.isalnum() and self.name.islower()


def wording_of(memory: Memory) -> str:
    return "\n".join(filter(None, [memory.text, memory.title, memory.description]))


def may_name_code(memory: Memory) -> bool:
    """Return whether it is worth looking at the code for this memory."""
    text = wording_of(memory)
    return bool(memory.paths or mentions(text) or paths.file_names(text))


def names_in(text: str) -> set[str]:
    """Return each word of a text or of code, spelled as a definition or an option would be."""
    words = set(re.findall(r"[\w$-]+", text))
    return {word.rstrip("-") for word in words}  # Those dashes are operators, as in conn->fd.


def is_named_by(memory: Memory, name: str) -> bool:
    """Return whether a memory has an anchor's name in it, and does not merely describe that."""
    return own_name_of(name) in names_in(wording_of(memory))


def mentions(text: str) -> list[Mention]:
    """Return the names that are in backticks, called, or shaped like code, in the text's order."""
    text = re.sub(_URL, " ", text)
    spans = list(re.finditer(_CODE_SPAN, text))
    files = {name for name in paths.file_names(text) if re.search(_FILE_ENDING, name)}
    found: dict[tuple[str, ...], Mention] = {}
    is_shaped = re.compile(f"{_CODE_SHAPE}|{_DOTTED}").search
    for match in re.finditer(_NAME, text):
        spelled, (start, end) = match[0], match.span()
        if len(spelled) <= 2 or spelled in files:
            continue
        while spans and spans[0].end() <= start:
            del spans[0]
        span = spans[0] if spans and spans[0].start() < start else None
        is_called = text.startswith("(", end) and not text.startswith("(s)", end)
        if not (span or is_called or is_shaped(spelled)):
            continue
        is_in_command = bool(span and re.match(_COMMAND, span[0]))
        is_program = is_in_command and text[start - 1] == "`"
        if not is_program:
            *qualifiers, name = parts = tuple(re.split(r"\.|#|::", spelled))
            found.setdefault(parts, Mention(name, tuple(qualifiers), is_in_command))
        if len(found) == _MOST:
            break
    return list(found.values())
