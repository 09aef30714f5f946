"""This module reads a text as a claim: its terms, its values, and what it affirms or denies."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from gitmemo.dream import english
from gitmemo.model.text import one_line
from gitmemo.recall.terms import UNSPACED

_WORD = re.compile(
    r"-{0,2}\w+(?:[-./:'@+]\w+)*[+#]*"  # This matches a word, number, flag or path.
    r"|[<>=!~]=|=(?!>)|(?<![>=-])[<>](?=[\d\s])|[~^](?=\d)"  # This matches an operator.
    r"|[;:.!?](?!\S)|[\n(),]"  # This matches the end of a clause.
)
_QUANTITY = r"v?(-?\d[\d.:/-]*)([a-z]*)"
_BREAKS = frozenset(",;:.!?()\n")
_DENYING = english.NEGATIONS | english.CONTRASTS | {"over"}
_GRAMMAR = english.FUNCTION_WORDS | _BREAKS | _DENYING
_CLAUSE_ENDS = _BREAKS | (english.CONJUNCTIONS - {"and", "or"})
_PLAIN_PUNCTUATION = str.maketrans("’，。；", "',,,")


class Word(NamedTuple):
    stem: str
    written: str
    is_term: bool = False
    is_value: bool = False


class Claim(NamedTuple):
    """A Claim is a text as sets of stems. `terms` are all but the grammar: `prose` and `code`.

    `values` are numbers, units, operators and the like. `command` is the last one that it quotes.
    """

    words: tuple[Word, ...]
    terms: frozenset[str]
    values: frozenset[str]
    prose: frozenset[str]
    code: frozenset[str]
    command: str
    affirmed: frozenset[str]
    denials: tuple[frozenset[str], ...]

    def quote(self, stems: Collection[str]) -> str:
        return f'"{one_line(self.spell(stems), 40)}"'

    def spell(self, stems: Collection[str]) -> str:
        """Return the given terms as the text wrote them."""
        return " ".join(dict.fromkeys(word.written for word in self.words if word.stem in stems))


def contrast(first: Claim, ours: Collection[str], second: Claim, theirs: Collection[str]) -> str:
    return f"{first.quote(ours)} and {second.quote(theirs)}"


def read_claim(text: str) -> Claim:
    words: list[Word] = []
    prose: set[str] = set()
    code: set[str] = set()
    parts = _spaced(text).replace("```", "`").split("`")
    for at, part in enumerate(parts):
        if at % 2:  # Every second part stands between backticks.
            found = [_code_word(word) for word in _WORD.findall(part) if word not in _BREAKS]
            found = found or [Word(part, part, True)]
            code.update([word.stem for word in found if word.is_term])
        else:
            found = _read_prose(part)
            prose.update([word.stem for word in found if word.is_term])
        words += found
    terms = frozenset(prose | code)
    values = frozenset([word.stem for word in words if word.is_value])
    commands = [span for span in parts[1::2] if " " in span and span[0].isalpha()]
    command = commands[-1] if commands else ""
    polarity = _polarity(words, terms)
    return Claim(tuple(words), terms, values, frozenset(prose), frozenset(code), command, *polarity)


def _spaced(text: str) -> str:
    """In a script without spaces, each character counts as a word."""
    if text.isascii():
        return text
    return re.sub(f"[{UNSPACED}]", r" \g<0> ", text.translate(_PLAIN_PUNCTUATION))


def _read_prose(text: str) -> list[Word]:
    words: list[Word] = []
    for written in _WORD.findall(text):
        if words and words[-1].is_value and (unit := english.UNITS.get(written.lower())):
            words.append(Word(unit, written, True, True))
        else:
            words += _prose_words(written)
    return words


@lru_cache(maxsize=50_000)
def _code_word(written: str) -> Word:
    word = _prose_words(written)[0]
    return word if word.is_term else Word(f"`{written}`", written, True)


@lru_cache(maxsize=50_000)
def _prose_words(written: str) -> tuple[Word, ...]:
    folded = written.lower()
    if quantity := re.fullmatch(_QUANTITY, english.NUMBERS.get(folded, folded)):
        number, unit = quantity.groups()
        amount = Word(number, written, True, True)
        if not unit:
            return (amount,)
        return amount, Word(english.UNITS.get(unit, unit), written, True, True)
    if folded[0] in "<>~^" or folded in ("==", "!=") or folded in english.NAMED_VALUES:
        return (Word(english.stem(folded), written, True, True),)
    if folded in english.PREFERENCES:
        return (Word(english.stem("use"), written, True),)
    if folded[0] == "-":
        return (Word(written, written, True),)
    return tuple(
        Word(part, part) if part in _GRAMMAR else Word(english.stem(part), written, True)
        for part in english.expand(folded)
    )


def _polarity(
    words: list[Word], terms: frozenset[str]
) -> tuple[frozenset[str], tuple[frozenset[str], ...]]:
    """Return the terms of all the affirming clauses, and those of each denying clause."""
    if not any(word.stem in _DENYING for word in words):
        return terms, ()
    affirmed: set[str] = set()
    denials = []
    for clause, denies in _clauses(words):
        stems = frozenset(word.stem for word in clause if word.is_term)
        if not denies:
            affirmed |= stems
        elif stems:
            denials.append(stems)
    return frozenset(affirmed), tuple(denials)


def _clauses(words: list[Word]) -> list[tuple[list[Word], bool]]:
    clauses = []
    clause: list[Word] = []
    denies = False
    for word in words:
        turns_down = _turns_down(word, clause)
        if denies and word.stem in ("without", "unless", "until"):
            denies = False  # "Never deploy without tests" asks for tests.
        elif turns_down or word.stem in _CLAUSE_ENDS:
            clauses.append((clause, denies))
            clause, denies = [], turns_down
        else:
            denies = denies or word.stem in english.NEGATIONS
            clause.append(word)
    return [*clauses, (clause, denies)]


def _turns_down(word: Word, clause: list[Word]) -> bool:
    """Return whether the word opens a rejected option, as in "tabs not spaces" or "X over Y"."""
    if word.stem == "over":
        return any(earlier.written.lower() in english.PREFERENCES for earlier in clause[-8:])
    if clause and word.stem in english.NEGATIONS:
        return clause[-1].stem == "and" or (word.stem == "not" and clause[-1].is_term)
    return word.stem in english.CONTRASTS
