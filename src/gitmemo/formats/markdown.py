"""Markdown is split into parts that stand alone, and written so that users' text stays text."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from gitmemo.model.markup import code_lines, visible

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# A longer section is cut between its blocks, so that recall can bring just the part that matters.
_PART_LENGTH = 2000
_CODE = ("fence", "code_block")

# Claude Code and Gemini CLI replace @path with that file's content, and hide HTML comments.
_ACTIVE = re.compile(r"(?<![\\`])(`+)[^`]+\1(?!`)|(?<![a-zA-Z0-9\\])\\*@|<(?=[!?/]|system)")


class Section(NamedTuple):
    line: int
    title: str
    text: str
    is_bare: bool = False  # A bare section is a heading with nothing under it.


def split(
    markdown: str, length: int = _PART_LENGTH, omit: Callable[[str], object] = lambda line: False
) -> Iterator[Section]:
    """Yield parts that each start with the headings above. Code blocks stay whole and unchanged."""
    blocks, code = _parse(markdown)
    lines = {
        n: line if n in code else line.rstrip()
        for n, line in enumerate(markdown.split("\n"))
        if n in code or not omit(line)
    }

    def source(start: int, end: int) -> str:
        return "\n".join(lines[n] for n in range(start, end) if n in lines).strip("\n")

    has_one_title = sum(block.level == 1 for block in blocks) == 1
    for trail, body in _under_headings(blocks):
        if has_one_title and len(trail) > 1 and trail[0].level == 1:
            trail = trail[1:]
        headings = [source(heading.start, heading.end) for heading in trail]
        title = " > ".join(heading.title for heading in trail)
        if not body:
            yield Section(trail[-1].start + 1, title, "\n\n".join(headings), is_bare=True)
        content = [(block, text) for block in body if (text := source(block.start, block.end))]
        for start, end in _parts(content, length):
            yield Section(start + 1, title, "\n\n".join([*headings, source(start, end)]))


def inert(line: str) -> str:
    """Escape what a host would act on in the line, such as an @path."""
    return _ACTIVE.sub(_escaped, line)


def list_item(text: str, note: str) -> str:
    """Return the text as an indented item, so that its headings and open fences end with it."""
    first, *others = visible(text).split("\n")
    if not others and first[:1].isalnum():
        return f"- {inert(first)} ({inert(note)})"
    item = "\n".join([f"- ({note})", "", *(f"  {line}" for line in [first, *others])])
    code = code_lines(item)
    lines = (line if n in code else inert(line) for n, line in enumerate(item.split("\n")))
    return "\n".join(line if line.strip() else "" for line in lines)


class _Block(NamedTuple):
    kind: str
    start: int
    end: int
    level: int = 0  # Only a heading has a level and a title.
    title: str = ""


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"inline_definitions": True}).disable("inline")


def _parse(markdown: str) -> tuple[list[_Block], set[int]]:
    """Return the outermost blocks, with each list as its items, and the lines that are code."""
    tokens = _parser().parse(markdown)
    blocks, code = [], set[int]()
    for position, token in enumerate(tokens):
        if not token.map:
            continue
        start, end = token.map
        if token.type in _CODE:
            code.update(range(start, end))
        outermost_level = 1 if token.type == "list_item_open" else 0
        if token.type == "heading_open" and token.level == 0:
            title = " ".join(tokens[position + 1].content.split())
            blocks.append(_Block("heading", start, end, int(token.tag[1]), title))
        elif token.type == "html_block" and _is_comment(token.content):
            continue
        elif token.level == outermost_level and "list_open" not in token.type:
            blocks.append(_Block(token.type, start, end))
    return [block for block in blocks if block.kind != "hr"], code


def _is_comment(html: str) -> bool:
    return html.lstrip().startswith("<!--") and not html.partition("-->")[2].strip()


def _under_headings(blocks: list[_Block]) -> Iterator[tuple[list[_Block], list[_Block]]]:
    """A heading that only leads to deeper ones has no section of its own."""
    trail: list[_Block] = []
    body: list[_Block] = []
    for block in blocks:
        if block.kind == "heading":
            if body or (trail and block.level <= trail[-1].level):
                yield trail, body
            trail, body = [*(above for above in trail if above.level < block.level), block], []
        else:
            body.append(block)
    if trail or body:
        yield trail, body


def _parts(content: list[tuple[_Block, str]], length: int) -> Iterator[tuple[int, int]]:
    start = end = size = 0
    introduces = False
    for block, text in content:
        belongs_to_last = introduces or block.kind in (*_CODE, "definition")
        if size and size + len(text) > length and not belongs_to_last:
            yield start, end
            size = 0
        if not size:
            start = block.start
        end, size = block.end, size + len(text)
        introduces = block.kind == "paragraph_open" and text.endswith(":")
    if size:
        yield start, end


def _escaped(found: re.Match[str]) -> str:
    if found[1]:  # A code span is inert already.
        return found[0]
    return "&lt;" if found[0] == "<" else "\\@"
