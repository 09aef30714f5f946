"""This module outlines any text file by its lines and their indentation. Keys are definitions."""

import os
import re
from collections.abc import Iterator
from functools import partial

from gitmemo.code.outline import Definition, Kind, Statement

_SECTION = re.compile(r"\[\[?([^\[\]]+)\]\]?")
_KEY = re.compile(
    r"""(?:- +|export +)?["']?([\w@.][\w@./-]*)["']? *(?:[:?+]?=|:(?!\S)|(?<=["']):)"""
)
# The first group passes over a quoted string, in which nothing is a comment.
_COMMENT = re.compile(
    r"(\"[^\"]*\")|(?:^|\s)(?:#(?![a-z]+\b *[<\"A-Z_])|//|/\*).*|^\s*(?:\* |\*/|;|-- ).*"
)
_TOKEN = re.compile(r"[\w.-]+|[^\s\w\"',;\[\]{}]")
_JSON_PIECE = re.compile(r'[{}\[\]]|(?:"(?:\\.|[^"\\])*+"?|[^"{}\[\],])++')
_DEEPEST = 32  # A name holds all the keys around it, so deeper ones would grow without bound.
_WITH_SECTIONS = (".toml", ".ini", ".cfg", ".conf", "")


def definitions_in(path: str, text: str) -> list[Definition]:
    """Return a file's keys, named as in tool.ruff.select. The first is the whole file."""
    ending = os.path.splitext(path)[1].lower()
    has_sections = ending in _WITH_SECTIONS
    statements: list[Statement] = []
    keys: list[str] = []
    lines = [_COMMENT.sub(r"\1", line).rstrip() for line in text.expandtabs().split("\n")]
    for number, code in _one_key_each(lines) if ending == ".json" else enumerate(lines, 1):
        content = code.lstrip()
        if not content.strip("[]{}(),;"):
            continue
        # What is in a section, and the items of a YAML list, need not be indented.
        depth = len(code) - len(content.removeprefix("- "))
        if section := has_sections and depth == 0 and _SECTION.fullmatch(content):
            depth, key = -1, section[1].replace('"', "").strip()
        else:
            key = match[1] if (match := _KEY.match(content)) else ""
        statements.append(Statement(depth, " ".join(_TOKEN.findall(content)), number))
        keys.append(key)
    whole = Definition("", "type", range(1, text.count("\n") + 2), lambda word: statements)
    return [whole, *_keyed(statements, keys)]


def _one_key_each(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Lay JSON out by its brackets, since a line may have any number of its keys."""
    depth = 0
    for number, line in enumerate(lines, 1):
        for piece in _JSON_PIECE.findall(line):
            depth += (piece in ("{", "[")) - (piece in ("}", "]"))
            yield number, " " * min(depth, _DEEPEST) + piece.strip()


def _keyed(statements: list[Statement], keys: list[str]) -> list[Definition]:
    found = []
    enclosing: list[int] = []  # These are the places of the keys that are still open.
    for place in range(len(statements) + 1):
        is_end = place == len(statements)
        while enclosing and (is_end or statements[place].depth <= statements[enclosing[-1]].depth):
            name, start = ".".join(keys[each] for each in enclosing), enclosing.pop()
            lines = range(statements[start].line, statements[place - 1].line + 1)
            read = partial(_joined, statements, start, place)
            kind: Kind = "type" if any(keys[start + 1 : place]) else "value"
            found.append(Definition(name, kind, lines, read))
        if not is_end and keys[place]:
            enclosing.append(place)
    return sorted(found, key=lambda definition: definition.lines.start)


def _joined(statements: list[Statement], start: int, end: int, word: str) -> list[Statement]:
    return statements[start:end]
