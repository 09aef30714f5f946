"""A memory's text becomes HTML in which nothing runs or loads, as teammates and models write it."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from gitmemo.model.memory import CITATION
from gitmemo.model.text import printable

_OUTWARD = {"target": "_blank", "rel": "noopener noreferrer"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def to_html(text: str, root: str) -> Markup:
    """Render a text as HTML. `root` is where the page's own links start."""
    return Markup(_PARSER.render(printable(text), {"root": root}))


def _text(_: Any, tokens: Sequence[Token], index: int, __: Any, env: Any) -> str:
    link = rf'<a class="citation" href="{env["root"]}/memories/\1">\g<0></a>'
    return re.sub(CITATION, link, escape(tokens[index].content))


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    described = f"Image: {tokens[index].content} ({tokens[index].attrs['src']})"
    return f'<span class="image">{escape(described)}</span>'


def _link(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> Any:
    tokens[index].attrs.update(_OUTWARD)
    return renderer.renderToken(tokens, index, *rest)


def _strong(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> Any:
    """Among programmers, __init__ is a name."""
    return "__" if tokens[index].markup == "__" else renderer.renderToken(tokens, index, *rest)


def _cell(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Open a table cell without the inline style that aligns it, which the page forbids."""
    return f"<{tokens[index].tag}>"


# A link definition would be read by an agent and not shown to the person who checks the text.
_PARSER = _Parser("commonmark", {"html": False}).enable("table").disable("reference")
_PARSER.add_render_rule("text", _text)
_PARSER.add_render_rule("image", _image)
_PARSER.add_render_rule("link_open", _link)
_PARSER.add_render_rule("strong_open", _strong)
_PARSER.add_render_rule("strong_close", _strong)
_PARSER.add_render_rule("th_open", _cell)
_PARSER.add_render_rule("td_open", _cell)
