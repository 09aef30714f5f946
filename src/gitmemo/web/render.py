"""This module renders the templates, and holds the filters that they use."""

import re
import time
from html import escape
from typing import Any
from zlib import crc32

import jinja2
from markupsafe import Markup

from gitmemo import MemoryChange
from gitmemo.model import timestamps
from gitmemo.model.markup import is_partly_hidden
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural, printable
from gitmemo.web import diffs, forms, text

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))
_AVATAR_COLOURS = 5


def render(template: str, context: dict[str, Any]) -> bytes:
    # A notice may name a file whose name is not UTF-8.
    return _TEMPLATES.get_template(template).render(context).encode(errors="replace")


def age(timestamp: str) -> str:
    seconds = time.time() - timestamps.to_seconds(timestamp)
    for unit, length in (*_UNITS, ("minute", 60)):
        if abs(seconds) >= length:
            span = plural(int(abs(seconds) // length), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


def _day(timestamp: str) -> str:
    moment = time.strptime(timestamp[:10], "%Y-%m-%d")
    return f"{moment.tm_mday} {time.strftime('%b %Y', moment)}"


def _listed(value: Any) -> list[str]:
    """Return a field's value, or each of its items, in words."""
    if isinstance(value, list | tuple):
        return [words for item in value for words in _listed(item)]
    if isinstance(value, dict):
        return ["; ".join(f"{name}: {', '.join(_listed(item))}" for name, item in value.items())]
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    return [] if value is None else [str(value)]


def _changed_fields(before: Memory | None, after: Memory | None) -> dict[str, tuple[Any, Any]]:
    return MemoryChange("", before, after).fields()


def _with_commands(message: str) -> Markup:
    """Mark what is between backticks as code. Any but our own commands may be users' text."""

    def marked(found: re.Match[str]) -> str:
        return f"<code>{found[1] if found[1].startswith('gitmemo ') else found[0]}</code>"

    return Markup(re.sub(r"`([^`]+)`", marked, escape(printable(message))))


def _finished(value: Any) -> Any:
    """Remove the control codes that would make a text read as something that it is not."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return "" if value is None else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gitmemo.web"),
    autoescape=True,
    extensions=["jinja2.ext.do"],
    undefined=jinja2.StrictUndefined,
    finalize=_finished,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    abridged=diffs.abridged,
    age=age,
    changed_fields=_changed_fields,
    colour=lambda name: crc32(name.encode()) % _AVATAR_COLOURS,
    counted=plural,
    day=_day,
    fingerprint=forms.fingerprint,
    line_diff=diffs.line_diff,
    listed=_listed,
    marked=text.to_html,
    number="{:,}".format,
    one_line=one_line,
    with_commands=_with_commands,
    word_diff=diffs.word_diff,
)
_TEMPLATES.tests.update(
    expired=lambda memory: memory.has_expired(timestamps.now()),
    partly_hidden=is_partly_hidden,
)
