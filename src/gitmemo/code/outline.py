"""An outline is a file's definitions, each as statements that are free of formatting."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple
from zlib import crc32

from gitmemo.model.anchors import EXISTS, parts_of

Kind = Literal["function", "type", "value"]
DEPRECATED = "deprecated"  # This token stands for a comment or an annotation that says so.
_SENTENCE_SPACES = 3
_IMPORT = re.compile(r"(?:import|from|use) ")


class Statement(NamedTuple):
    depth: int
    text: str
    line: int


class Definition:
    """A Definition is a function, class, constant or config key, named with what encloses it."""

    def __init__(
        self, name: str, kind: Kind, lines: range, read: Callable[[str], list[Statement]]
    ) -> None:
        self.name = name
        self.own_name = name.rpartition(".")[2]
        self.kind = kind
        self.lines = lines  # They count from 1.
        self.read = read  # Given a word, it may pass over the parts that lack it.

    @cached_property
    def statements(self) -> list[Statement]:
        """Reading these takes far longer than parsing the file, so it waits until it is needed."""
        return self.read("")


class Outline:
    """An Outline gives the statements and the fingerprint that an anchor's name stands for."""

    def __init__(self, text: str, definitions: list[Definition], is_parsed: bool) -> None:
        self.lines = text.split("\n")
        self.definitions = definitions  # The first, which has no name, is the whole file.
        self.is_parsed = is_parsed
        self._statements: dict[str, list[Statement]] = {}
        self._fingerprints: dict[str, str | None] = {}
        self._by_name: dict[str, list[Definition]] = defaultdict(list)
        for definition in definitions:
            self._by_name[definition.name].append(definition)

    def named(self, name: str) -> list[Definition]:
        """One name may be defined several times, as a property's getter and setter are."""
        return self._by_name.get(name, [])

    def members(self, name: str) -> list[Definition]:
        return [d for d in self.definitions if d.name.rpartition(".")[0] == name and d.name]

    def statements(self, name: str) -> list[Statement]:
        if name not in self._statements:
            self._statements[name] = self._read(name)
        return self._statements[name]

    def _read(self, name: str) -> list[Statement]:
        definition, word = parts_of(name)
        if word:
            read = [statement for each in self.named(definition) for statement in each.read(word)]
            return _having(list(map(_without_sentences, read)) if self.is_parsed else read, word)
        return [statement for each in self.named(definition) for statement in each.statements]

    def fingerprint(self, name: str) -> str | None:
        """Return None if there is no such thing. Its own name is left out, to find it renamed."""
        if name not in self._fingerprints:
            self._fingerprints[name] = self._fingerprint(name)
        return self._fingerprints[name]

    def _fingerprint(self, name: str) -> str | None:
        statements = self.statements(name)
        if not statements:
            return None
        if name.endswith(EXISTS):
            is_deprecated = any(DEPRECATED in each.text.split() for each in statements[:2])
            text = DEPRECATED if is_deprecated and not parts_of(name)[1] else ""
        elif self.is_parsed:
            top = statements[0].depth
            text = "\n".join(f"{each.depth - top} {each.text}" for each in statements)
        else:  # Without a grammar, a line break cannot be told from wrapping.
            text = " ".join(each.text for each in statements)
        own_name = parts_of(name)[0].rpartition(".")[2]
        text = _whole_word(own_name).sub("", text, count=1) if own_name else text
        return digest(text)

    def written(self, name: str) -> str:
        """Return the lines of the definition that holds it."""
        spans = (each.lines for each in self.named(parts_of(name)[0]))
        return "\n".join(line for span in spans for line in self.lines[span[0] - 1 : span[-1]])

    def source(self, name: str) -> str:
        """Return the definition that holds it as it is written, with a line or two around it."""
        spans = [each.lines for each in self.named(parts_of(name)[0])]
        if not spans:
            return ""
        start, end = max(spans[0].start - 3, 0), spans[-1][-1]
        while end < len(self.lines) and not self.lines[end].strip():
            end += 1
        # At the end of the file, no line shows that nothing follows.
        return "\n".join(self.lines[start : end + 1]) if end < len(self.lines) else ""


def digest(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"


def _without_sentences(statement: Statement) -> Statement:
    """A help text or a message may have a name in it, but says nothing of how that works."""
    pieces = statement.text.split('"')  # A string has no double quotes but its own two.
    pieces[1::2] = [text if text.count(" ") < _SENTENCE_SPACES else "" for text in pieces[1::2]]
    return statement._replace(text='"'.join(pieces))


def _having(statements: Sequence[Statement], word: str) -> list[Statement]:
    """Return the statements that have the word, with all that is nested in those."""
    has_word = _whole_word(word).search
    found, inside = [], None
    for statement in statements:
        if inside is None or statement.depth <= inside:
            is_match = has_word(statement.text) and not _IMPORT.match(statement.text)
            inside = statement.depth if is_match else None
        if inside is not None:
            found.append(statement._replace(depth=statement.depth - inside))
    return found


def _whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
