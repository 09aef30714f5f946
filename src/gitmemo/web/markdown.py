"""A memory's text as HTML. It comes from teammates and models, so nothing in it runs or loads."""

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
    """`root` is where the page's own links start."""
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
    """Without the inline style that aligns it, which the page's policy forbids."""
    return f"<{tokens[index].tag}>"


# A link definition would be read by an agent and not shown to the person who checks the text.
_PARSER = _Parser("commonmark", {"html": False}).enable("table").disable("reference")
for _kinds, _rule in (
    (["text"], _text),
    (["image"], _image),
    (["link_open"], _link),
    (["strong_open", "strong_close"], _strong),
    (["th_open", "td_open"], _cell),
):
    for _kind in _kinds:
        _PARSER.add_render_rule(_kind, _rule)
