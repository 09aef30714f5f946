"""An agent is told only what a person would read, so what rendered Markdown hides is left out."""

import re
from collections.abc import Callable
from itertools import groupby

from gitmemo.model.text import one_line, printable

_CODE_SPAN = r"(?P<code>\\.|(?<!`)(?P<ticks>`+)(?!`)[^\n]{0,2000}?(?<!`)(?P=ticks)(?!`))"
_COMMENT = r"""
      ^[ \t>*+-]* <!-- (?s:.*?) (?: --> | \Z )              # At a line's start, it needs no end.
    | <!-- (?s:.*?) (?: --> | (?P<unclosed>\Z) )
    | ^[ \t>*+-]* \[ [^]\n]* \]: [ \t]* (?: \# | <> ) \s+ (?: \( [^()]* \) | "[^"]*" | '[^']*' )
"""


def visible(text: str) -> str:
    """Return the text without invisible characters, and without comments that are outside code."""
    text = printable(text)
    if "<!--" not in text and "]:" not in text:
        return text
    hidden = re.compile(f"{_CODE_SPAN}|{_COMMENT}", re.VERBOSE | re.MULTILINE)
    return _in_prose(text, lambda prose: hidden.sub(_left_of, prose))


def opening(text: str, width: int = 80) -> str:
    """Return the start of what is visible, on one line."""
    return one_line(visible(text), width)


def without_code(text: str) -> str:
    """Return the text without its code blocks and spans, in which markup is only quoted."""
    return _in_prose(text, lambda prose: re.sub(_CODE_SPAN, "", prose), keeps_code=False)


def code_lines(markdown: str) -> set[int]:
    """Return the numbers, from 0, of the lines that are in code blocks."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse(markdown)
    blocks = (token.map for token in tokens if token.type in ("fence", "code_block") and token.map)
    return {number for start, end in blocks for number in range(start, end)}


def _left_of(found: re.Match[str]) -> str:
    """Code stays. So does a comment that begins inside a line and never ends: it is shown."""
    return found[0] if found["code"] or found["unclosed"] is not None else ""


def _in_prose(text: str, change: Callable[[str], str], keeps_code: bool = True) -> str:
    has_blocks = any(sign in text for sign in ("```", "~~~", "    ", "\t"))
    code = code_lines(text) if has_blocks else set()
    parts = []
    for is_code, lines in groupby(enumerate(text.split("\n")), lambda line: line[0] in code):
        part = "\n".join(line for _, line in lines)
        if not is_code:
            parts.append(change(part))
        elif keeps_code:
            parts.append(part)
    return "\n".join(parts)
