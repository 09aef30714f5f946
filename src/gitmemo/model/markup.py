"""An agent is told only what a person would read, so what rendered Markdown hides is left out."""

import re
from collections.abc import Callable, Collection
from itertools import groupby
from typing import TYPE_CHECKING

from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, printable

if TYPE_CHECKING:
    from markdown_it.token import Token

# A span may go on in the next line, unless that is blank or opens a comment.
_IN_SPAN = r"(?:[^\n]|\n(?![ \t>*+-]*(?:\n|<!--))){0,2000}?"
_CODE_SPAN = rf"(?P<code>\\.|(?<!`)(?P<ticks>`+)(?!`){_IN_SPAN}(?<!`)(?P=ticks)(?!`))"
_MAY_DEFINE_LINK = r"(?m)^[\s>*+.)\d-]{0,40}\[[^]]{1,1000}\]:"
_COMMENT = r"""
      ^[ \t>*+-]* <!-- (?s:.*?) (?: --> | \Z )              # At a line's start, it needs no end.
    | <!-- (?s:.*?) (?: --> | (?P<unclosed>\Z) )
"""


def visible(text: str) -> str:
    """Return the text without invisible characters, and without comments that are outside code."""
    text = printable(text)
    if "]:" in text and re.search(_MAY_DEFINE_LINK, text):
        text = _without_unused_links(text)
    if "<!--" not in text:
        return text
    hidden = re.compile(f"{_CODE_SPAN}|{_COMMENT}", re.VERBOSE | re.MULTILINE)
    has_blocks = any(sign in text for sign in ("```", "~~~", "    ", "\t"))
    code = code_lines(text) if has_blocks else set()
    return _in_prose(text, code, lambda prose: hidden.sub(_left_of, prose), keeps_code=True)


def is_partly_hidden(text: str) -> bool:
    """Return whether a person reads something in the text that an agent is not told."""
    return visible(text) != printable(text)


def as_visible(memory: Memory) -> Memory:
    return memory._replace(
        text=visible(memory.text),
        title=memory.title and visible(memory.title),
        description=memory.description and visible(memory.description),
        rivals=tuple(rival._replace(text=visible(rival.text)) for rival in memory.rivals),
    )


def opening(text: str, width: int = 80) -> str:
    """Return the start of what is visible, on one line."""
    return one_line(visible(text), width)


def without_backticked(text: str) -> str:
    """Return the text without its fenced blocks and code spans, in which markup is only quoted."""
    fenced = code_lines(text, ["fence"]) if "```" in text or "~~~" in text else set()
    return _in_prose(text, fenced, lambda prose: re.sub(_CODE_SPAN, "", prose), keeps_code=False)


def code_lines(markdown: str, kinds: Collection[str] = ("fence", "code_block")) -> set[int]:
    """Return the numbers, from 0, of the lines that are in code blocks."""
    return {
        number for token in _blocks(markdown) if token.type in kinds for number in _lines(token)
    }


def _blocks(markdown: str) -> "list[Token]":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"inline_definitions": True}).disable("inline").parse(markdown)


def _lines(token: "Token") -> range:
    return range(*token.map) if token.map else range(0)


def _without_unused_links(text: str) -> str:
    """Drop each link definition that nothing refers to, as people write Markdown comments so."""
    blocks = _blocks(text)
    prose = " ".join(token.content for token in blocks if token.type == "inline")
    used = set(re.findall(r"\[([^][]+)\]", " ".join(prose.casefold().split())))
    hidden = {
        number
        for token in blocks
        if token.type == "definition" and token.meta["id"].casefold() not in used
        for number in _lines(token)
    }
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in hidden)


def _left_of(found: re.Match[str]) -> str:
    """Code stays. So does a comment that begins inside a line and never ends: it is shown."""
    return found[0] if found["code"] or found["unclosed"] is not None else ""


def _in_prose(text: str, code: set[int], change: Callable[[str], str], keeps_code: bool) -> str:
    parts = []
    for is_code, lines in groupby(enumerate(text.split("\n")), lambda line: line[0] in code):
        part = "\n".join(line for _, line in lines)
        if not is_code:
            parts.append(change(part))
        elif keeps_code:
            parts.append(part)
    return "\n".join(parts)
