"""Markdown is split into parts that stand alone, and written so that users' text stays text."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from gitmemo.model.markup import code_lines, visible
from gitmemo.model.text import clipped

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# A longer section is cut between its blocks, so that recall can bring just the part that matters.
_PART_LENGTH = 2000
_CODE = ("fence", "code_block")
_ATTACHED = (*_CODE, "definition")  # These belong to the block before them.
_WORDS_IN_AN_INSTRUCTION = 3
_ITEMS_IN_A_LONG_LIST = 10
_WORDS_IN_A_RULE = 5  # Shorter items, after their marker, are names: a stack, or some folders.
_SHORT_INTRODUCTION = 200
_TITLE_BYTES = 100
_MARKER = re.compile(r"\s*(?:[-*+]|(?P<number>\d+)[.)])\s*(?:\[[ xX]\] )?")
_BOLD = r"\*\*((?:`[^`]*`|[^*`])++)\*\*"
_ENDS_PARAGRAPH = r"\n[ \t]*(?:\n|[-*+] |\d+[.)] |```|~~~)"
_CALLED_RULES = re.compile(r"(?i)\b(?:rules?|guidelines|conventions|principles|standards)\b")

# Claude Code and Gemini CLI replace @path with that file's content, and hide HTML comments.
_ACTIVE = re.compile(r"(?<![\\`])(`+)[^`]+\1(?!`)|(?<![a-zA-Z0-9\\])\\*@|<(?=[!?/]|system)")


class Section(NamedTuple):
    line: int
    title: str
    text: str
    is_bare: bool = False  # A bare section is a heading with nothing under it.
    parts: tuple["Section", ...] = ()  # These are the same text, cut at each rule of a long list.

    @property
    def heading(self) -> str:
        return self.title.rpartition(" > ")[2]

    @property
    def is_label(self) -> bool:
        """A bare heading is an instruction, as in "# Never commit secrets", unless it is short."""
        return self.is_bare and len(self.heading.split()) < _WORDS_IN_AN_INSTRUCTION


def split(
    markdown: str,
    length: int = _PART_LENGTH,
    omit: Callable[[str], object] = lambda line: False,
    by_rule: bool = False,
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
        leads = _leads(content)
        rules = _listed_rules(content, leads, title) if by_rule else {}
        for part in _parts(content, length):
            start, end = part[0].start, part[-1].end
            parts = tuple(_by_rule(part, rules, source, title, headings)) if rules else ()
            above = [*headings, *(text for _, text in leads.get(part[0], ()))]
            yield Section(start + 1, title, "\n\n".join([*above, source(start, end)]), parts=parts)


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


_Content = list[tuple[_Block, str]]  # It has each block with its text.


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


def _parts(content: _Content, length: int) -> Iterator[list[_Block]]:
    blocks: list[_Block] = []
    size, introduces = 0, False
    for block, text in content:
        belongs_to_last = introduces or block.kind in _ATTACHED
        if size and size + len(text) > length and not belongs_to_last:
            yield blocks
            blocks, size = [], 0
        blocks.append(block)
        size += len(text)
        introduces = block.kind == "paragraph_open" and _ends_in_colon(text)
    if blocks:
        yield blocks


def _leads(content: _Content) -> dict[_Block, _Content]:
    """Return the paragraphs that introduce each item's list.

    "Never do any of these:" turns each item round, so it must stay with all of them.
    """
    leads: dict[_Block, _Content] = {}
    lead: _Content = []
    is_open = False  # A remark or an example may stand between a colon and its list.
    for block, text in content:
        if block.kind == "list_item_open":
            leads[block], is_open = lead, False
        elif is_open and not _ends_in_colon(text) and _length(lead) + len(text) <= _PART_LENGTH:
            lead = [*lead, (block, text)]
        elif block.kind == "paragraph_open" and len(text) <= _PART_LENGTH:
            lead, is_open = [(block, text)], _ends_in_colon(text)
        else:
            lead, is_open = [], False
    return leads


def _ends_in_colon(paragraph: str) -> bool:
    return paragraph.rstrip("*_").endswith(":")


def _length(content: _Content) -> int:
    return sum(len(text) for _, text in content)


def _listed_rules(
    content: _Content, leads: Mapping[_Block, _Content], title: str
) -> dict[_Block, _Content]:
    """Return each item of a long list of rules, with what introduces that list."""
    rules: dict[_Block, _Content] = {}
    for is_list, run in groupby(content, lambda pair: pair[0] in leads):
        texts = dict(run)
        lead = leads.get(next(iter(texts)), [])
        introduction = " ".join([title, *(text for _, text in lead)])
        # A long introduction would be repeated in each rule, so that list stays together.
        is_divisible = is_list and _length(lead) <= _SHORT_INTRODUCTION
        if is_divisible and _are_rules(list(texts.values()), introduction):
            rules |= dict.fromkeys(texts, lead)
    return rules


def _are_rules(items: list[str], introduction: str) -> bool:
    if len(items) < _ITEMS_IN_A_LONG_LIST:
        return False
    marker = _MARKER.match(items[0])
    if marker and marker["number"] and not _CALLED_RULES.search(introduction):
        return False  # They are steps, which make sense only together.
    sentences = [item for item in items if len(item.split()) > _WORDS_IN_A_RULE]
    return len(sentences) * 2 >= len(items)


def _by_rule(
    blocks: list[_Block],
    rules: Mapping[_Block, _Content],
    source: Callable[[int, int], str],
    title: str,
    headings: list[str],
) -> Iterator[Section]:
    """Yield a section for each listed rule, and one for each stretch of other text."""
    leads = {block for item in blocks for block, _ in rules.get(item, ())}
    groups: list[list[_Block]] = []
    follows_other_text = False
    for block in blocks:
        if block in leads:
            continue
        if groups and block not in rules and (follows_other_text or block.kind in _ATTACHED):
            groups[-1].append(block)
        else:
            groups.append([block])
            follows_other_text = block not in rules
    for group in groups:
        first, text = group[0], source(group[0].start, group[-1].end)
        above = [*headings, *(paragraph for _, paragraph in rules.get(first, ()))]
        own_title = _opening_words(text) if first in rules else title
        yield Section(first.start + 1, own_title, "\n\n".join([*above, text]))


def _opening_words(item: str) -> str:
    """Return an item's bold words or first clause. A title that the text has is not shown twice."""
    paragraph = re.split(_ENDS_PARAGRAPH, _MARKER.sub("", item, count=1), maxsplit=1)[0]
    line = " ".join(paragraph.split())
    if (bold := re.match(_BOLD, line)) and " " in bold[1]:
        line = bold[1]
    clause = re.split(r"(?<=\w\w)[.;] | [-—–] ", line, maxsplit=1)[0]
    return clipped(clause.rstrip(" .,:;"), _TITLE_BYTES)


def _escaped(found: re.Match[str]) -> str:
    if found[1]:  # A code span is inert already.
        return found[0]
    return "&lt;" if found[0] == "<" else "\\@"
