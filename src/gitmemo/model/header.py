"""This module reads YAML so that text stays text, and edits it so that comments stay.

The libraries here take longer to import than a whole write takes: import this module late.
"""

import io
import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from gitmemo.errors import InvalidError
from gitmemo.model.fields import MAX_NESTING
from gitmemo.model.memory import HEADER_FIELDS
from gitmemo.model.text import one_line

_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?(e[+-][0-9]+)?")
_MISPLACED_HEADER = re.compile(r"(.*\n){1,5}?---[ \t]*\n(?i:id|type|scope|pinned|tags):")
_TEXT_FIELDS = frozenset(HEADER_FIELDS)


class _Fences(YAMLHandler):
    # The stock pattern also swallows the blank lines and indentation that follow a fence.
    FM_BOUNDARY = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)


_FENCES = _Fences()


def split(document: str) -> tuple[str | None, str]:
    """Return the header and the body. The header is padded to keep the file's line numbers."""
    fenced = document.lstrip()
    if not _FENCES.detect(fenced):
        if misplaced := _MISPLACED_HEADER.match(document):
            line = misplaced[0].count("\n")
            raise InvalidError("Text stands above the header.", "Move it below.", line=line)
        return None, document
    line = document.count("\n", 0, len(document) - len(fenced)) + 1
    try:
        header, body = _FENCES.split(fenced)
    except ValueError:
        raise InvalidError("The header has no closing '---' line.", line=line) from None
    return "\n" * line + header, body


def load(source: str, text_fields: Collection[str] = _TEXT_FIELDS) -> dict[str, Any]:
    """Read a header. Scalars stay as typed, except exact JSON ones outside `text_fields`."""
    try:
        events = list(_checked(yaml.parse(source, Loader=yaml.CBaseLoader)))
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None)
        if "block" in (getattr(error, "context", None) or "block"):
            mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        raise InvalidError(f"Invalid YAML: {problem}.", line=_line(mark)) from None
    if len(events) <= 2:
        return {}
    if not isinstance(events[2], yaml.MappingStartEvent):
        line = _line(events[2].start_mark)
        raise InvalidError("Expected lines of the form 'name: value'.", line=line)
    return _mapping(iter(events[3:]), text_fields, as_text=False)


def line_of(source: str, field: str) -> int:
    found = re.search(rf"^[ \t\"']*{re.escape(field)}[ \"']*:", source, re.MULTILINE)
    return source.count("\n", 0, found.start()) + 1 if found else 1


def comments(source: str) -> list[str]:
    characters = list(source)
    for event in yaml.parse(source, Loader=yaml.BaseLoader):
        if isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
            start, end = event.start_mark.index, event.end_mark.index
            characters[start:end] = "\n" * (end - start)
    return re.findall("#.*", "".join(characters))


def edit(source: str, changes: Mapping[str, str | None]) -> str:
    """Set top-level fields to the given YAML; None removes one. All else stays as it was."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap

    editor = _round_trip_editor(YAML())
    document = editor.load(source) or CommentedMap()
    spellings = {str(name).lower(): name for name in document}
    for name, value in changes.items():
        spelled = name if name in document else spellings.get(name, name)
        if value is None:
            document.pop(spelled, None)
        else:
            document[spelled] = editor.load(f"value: {value}")["value"]
    output = io.StringIO()
    editor.dump(document, output)
    # ruamel drops a comment together with the field that it follows.
    return with_comments(output.getvalue().lstrip("\n"), comments(source))


def with_comments(source: str, wanted: list[str]) -> str:
    present = set(comments(source))
    return source + "".join(f"{comment}\n" for comment in wanted if comment not in present)


def _round_trip_editor(editor: Any) -> Any:
    from ruamel.yaml.resolver import VersionedResolver

    class AllText(VersionedResolver):
        # With no implicit types, 012345 and 2026-13-45 are written back as they were read.
        versioned_resolver: dict[str, Any] = {}  # noqa: RUF012

    editor.Resolver = AllText
    editor.preserve_quotes = True
    editor.width = 1 << 20
    editor.indent(mapping=2, sequence=4, offset=2)
    return editor


def _checked(events: Iterator[Any]) -> Iterator[Any]:
    depth = 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_NESTING:
            message = f"It is nested more than {MAX_NESTING} levels deep."
            raise InvalidError(message, line=_line(event.start_mark))
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            message = "YAML aliases and tags are not allowed."
            hint = "Quote a value that starts with *, & or !."
            raise InvalidError(message, hint, line=_line(event.start_mark))
        yield event


def _mapping(events: Iterator[Any], text_fields: Collection[str], as_text: bool) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    while not isinstance(key := next(events), yaml.MappingEndEvent):
        if not isinstance(key, yaml.ScalarEvent):
            raise InvalidError("A field's name must be text.", line=_line(key.start_mark))
        if key.value in mapping:
            message = f"'{one_line(key.value, 40)}' is given twice."
            raise InvalidError(message, line=_line(key.start_mark))
        event = next(events)
        if _is_plain(event) and event.value in ("", "~", "null"):
            mapping[key.value] = None
        else:
            mapping[key.value] = _value(event, events, as_text or key.value.lower() in text_fields)
    return mapping


def _value(event: Any, events: Iterator[Any], as_text: bool) -> Any:
    if isinstance(event, yaml.MappingStartEvent):
        return _mapping(events, (), as_text)
    if isinstance(event, yaml.SequenceStartEvent):
        items = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_value(item, events, as_text))
        return items
    if not as_text and _is_plain(event) and _JSON_SCALAR.fullmatch(event.value):
        value = json.loads(event.value)
        return value if json.dumps(value) == event.value else event.value
    return event.value


def _is_plain(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.style


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1
