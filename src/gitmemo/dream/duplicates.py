"""These rules find certain duplicates, which a dream merges without a review.

Only presentation is ignored: case and spacing in prose, Markdown, articles, contractions and the
closing full stop. Code, quotations, values, identifiers and word order must match exactly.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from gitmemo.dream import english
from gitmemo.dream.plan import Merge
from gitmemo.dream.prunes import PruneRules
from gitmemo.model.memory import Memory, type_of
from gitmemo.model.twins import absorb, are_twins, combined

_MARKUP = (
    r"(?m)(```[^`]*```|`[^`\n]+`)"
    r"|(?<![\w*/.])(\*{1,3})(?=[\w`])([^*\n]+)(?<![\s/])\2(?![\w*/]|\.\w)"
    r"|(?<![\w/.])(_|__(?=[^\W_]+ ))(?=[^\W_])([^_\n]+)(?<!\s)\4(?![\w/]|\.\w)"
    r"|(?:^[-*]|\A\#{1,6}|\A>) +(?=[^\W\d]|[`*])(?!(?:is|means|matches) )"
)
_PIECE = (
    r"```[^\n`]*\n(?P<block>[^`]*)```|`(?P<span>[^`\n]+)`"
    r"""|(?P<quote>"[^"\n]*"|(?<!\w)'[^'\n]*'(?!\w))|(?P<indent>\n[ \t]+)"""
    r"""|(?<=[`"'])(?P<stop>[.!])(?!\S)|[^\s`]+|`"""
)
# Without such a sign, indentation is only how a paragraph was wrapped.
_SIGN_OF_NESTING = r"[:{\[(>]\n|\n[ \t]*[-*\d]|```"
_STRAIGHT_QUOTES = str.maketrans("‘’“”。", "''\"\".")
# "A" is kept before these words. "A few" and "few", for one, are near opposites.
_NOT_NOUNS = {"few", "little", "not", "then", "before"}
_NEVER_AFTER_ARTICLE = (english.FUNCTION_WORDS - {"very"}) | _NOT_NOUNS
_LONGEST_UNIT = 4


def find_merges(lookalikes: Iterable[Memory], rules: PruneRules) -> list[Merge]:
    def seniority(memory: Memory) -> tuple[bool, float, float, str, str]:
        """Rank the same on every clone, so that two dreams at once choose one survivor."""
        days = rules.retention_days(memory) or float("inf")
        importance = type_of(memory.type).importance
        return not memory.steers, -days, -importance, memory.created or "", memory.id

    groups: list[list[Memory]] = []
    survivors: list[Memory] = []
    for memory in sorted((memory for memory in lookalikes if not memory.pinned), key=seniority):
        at = next(
            (at for at, one in enumerate(survivors) if _are_duplicates(one, memory, rules)), None
        )
        if at is None:
            groups.append([memory])
            survivors.append(memory)
        else:
            groups[at].append(memory)
            survivors[at] = combined(survivors[at], [memory])
    return [Merge(tuple(group), _reason(group)) for group in groups if len(group) > 1]


def are_kept_apart(first: Memory, second: Memory) -> bool:
    """Return whether someone has answered "keep both" for these memories."""
    return first.id in second.distinct_from or second.id in first.distinct_from


def words_of(text: str) -> list[str]:
    """Texts with different words are never certain duplicates."""
    return [token.folded for token in _tokens(text)]


def same_headings(first: Memory, second: Memory) -> bool:
    """One body under the titles "Staging" and "Production" is two facts."""
    headings = ((first.title, second.title), (first.description, second.description))
    return all(same_statement(one, other) for one, other in headings if one and other)


def same_statement(first: str, second: str) -> bool:
    ours, theirs = _tokens(first), _tokens(second)
    if [token.folded for token in ours] != [token.folded for token in theirs]:
        return False
    cased = not any(text.islower() or text.isupper() for text in (first, second))
    is_shouted = first.isupper() or second.isupper()
    previous = ""
    for one, other in zip(ours, theirs, strict=True):
        if one.written != other.written:
            may_be_value = previous.lower() in english.BEFORE_VALUES and not is_shouted
            if may_be_value or _case_matters(one, other, previous, cased):
                return False
        previous = one.written
    return bool(ours) or first == second


class _Token(NamedTuple):
    folded: str
    written: str
    exact: bool


def _are_duplicates(first: Memory, second: Memory, rules: PruneRules) -> bool:
    return (
        are_twins(first, second)
        and not are_kept_apart(first, second)
        and not _would_be_pruned_sooner(first, second, rules)
        and not _paths_would_cancel(first, second)
        and same_statement(first.text, second.text)
        and same_headings(first, second)
    )


def _would_be_pruned_sooner(survivor: Memory, duplicate: Memory, rules: PruneRules) -> bool:
    """The survivor may take its duplicate's type, which the team may keep for fewer days."""
    before, after = map(rules.retention_days, (survivor, absorb(survivor, duplicate)))
    return after is not None and (before is None or after < before)


def _paths_would_cancel(first: Memory, second: Memory) -> bool:
    """In their union, a `!pattern` of one could take out a file of the other."""
    if not first.paths or not second.paths or first.paths == second.paths:
        return False
    return any(path.startswith("!") for path in first.paths + second.paths)


def _reason(group: list[Memory]) -> str:
    if len({" ".join(memory.text.lower().split()) for memory in group}) == 1:
        return "the same text, apart from case and spacing"
    return "the same words, apart from formatting, articles and contractions"


def _case_matters(one: _Token, other: _Token, previous: str, cased: bool) -> bool:
    if one.exact or other.exact or one.folded in english.LITERALS:
        return True
    if one.folded in english.FUNCTION_WORDS or one.folded in english.NEGATIONS:
        return False
    if len(one.folded) == 1 or (previous[-1:].isdigit() and len(one.folded) <= _LONGEST_UNIT):
        return True  # It is a key or a unit, such as g and G, or Mb and MB.
    spellings = (one.written, other.written)
    if cased and any(word.isupper() for word in spellings):
        return True  # DEBUG is not debug, where both writers chose their capitals.
    return not any(word.islower() or word.isupper() or word.istitle() for word in spellings)


def _tokens(text: str) -> list[_Token]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_STRAIGHT_QUOTES)
    if "\n" in text and not re.search(_SIGN_OF_NESTING, text):
        text = re.sub(r"\n\s+", "\n", text)
    tokens: list[_Token] = []
    for piece in re.finditer(_PIECE, _without_markup(text.strip())):
        if piece.lastgroup is None:
            tokens += _prose(piece[0])
        elif piece.lastgroup == "stop":
            tokens += _marks(piece[0])
        else:
            tokens += _verbatim(piece.lastgroup, piece[piece.lastgroup])
    if tokens and tokens[-1].folded in (".", "!") and not tokens[-1].exact:
        tokens.pop()
    return [
        token
        for at, token in enumerate(tokens)
        if token.folded not in english.ARTICLES or not _is_article(tokens, at)
    ]


def _without_markup(text: str) -> str:
    return re.sub(_MARKUP, lambda found: found[1] or found[3] or found[5] or "", text)


def _verbatim(kind: str, text: str) -> list[_Token]:
    if kind == "block":
        text = textwrap.dedent(text).strip("\n")
    # Spacing counts in indentation, in a block of code and between quotation marks.
    whole = kind == "quote" or "\n" in text or '"' in text or "'" in text
    return [_Token(part.lower(), part, True) for part in ([text] if whole else text.split())]


@lru_cache(maxsize=50_000)
def _prose(chunk: str) -> tuple[_Token, ...]:
    """Split a run of non-blank characters into a word and the punctuation around it."""
    if chunk in (".", "!"):
        return (_Token(chunk, chunk, True),)  # A lone mark is an argument, as in `git add .`
    word = chunk[:-1] if chunk[-1] in ".,;:!?" and not chunk.endswith("..") else chunk
    if re.fullmatch(r"\w+(?:[._]|::)[\w.:]*\w!", chunk) and not chunk[0].isdigit():
        word = chunk  # Ruby's user.save! is not user.save.
    if "(" not in word[1:]:
        word = word.removeprefix("(").removesuffix(")")
    before, _, after = chunk.partition(word) if word else (chunk, "", "")
    return (*_marks(before), *_word(word), *_marks(after))


def _marks(punctuation: str) -> list[_Token]:
    return [_Token(mark, mark, False) for mark in punctuation]


def _word(word: str) -> list[_Token]:
    if not word:
        return []
    folded = word.lower()
    if len(parts := english.expand(folded)) > 1:
        return [_Token(part, part, False) for part in parts]
    is_camel_case = word[0].islower() and not word.islower()
    is_plain = word[0] != "-" and word.replace("-", "").replace("'", "").isalpha()
    return [_Token(folded, word, is_camel_case or not is_plain)]


def _is_article(tokens: list[_Token], at: int) -> bool:
    """Tell "a cache" from the names in "plan A" and "copy a to b"."""
    token = tokens[at]
    if token.exact or at + 1 == len(tokens):
        return False
    following = tokens[at + 1]
    if token.folded != "a":
        return True
    opens_sentence = at == 0 or tokens[at - 1].folded in ".:!?"
    if token.written == "A" and not opens_sentence and not following.written.isupper():
        return False
    if re.fullmatch(r"[a-z]+[^sui]s", following.written):
        return False  # A verb follows, as in "A calls B".
    return following.folded[0].isalnum() and following.folded not in _NEVER_AFTER_ARTICLE
