"""This module decides which things in the code a memory is about, and anchors it to those."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from gitmemo.code.described import described_function
from gitmemo.code.files import Files, is_code
from gitmemo.code.gist import stems_of
from gitmemo.code.mentions import Mention, mentions, names_in, wording_of
from gitmemo.code.outline import Definition, Outline
from gitmemo.code.syntax import can_parse
from gitmemo.model import paths, secrets
from gitmemo.model.anchors import (
    EXISTS,
    NO_FINGERPRINT,
    NONE_FOUND,
    UNTOLD_FILE,
    Anchor,
    own_name_of,
    read_anchors,
)
from gitmemo.model.memory import Memory

_MOST_ANCHORS = 16
_MOST_FILES_PARSED = 5  # This many files are tried for each name.
_MOST_NAMESAKES = 3
_MOST_GIVEN_FILES = 3
_MOST_SHORT_STATEMENTS = 4
_MOST_GUESSABLE_LINES = 5
_SHORTEST_PLAIN_WORD = 4
# A name that is used more widely than this says nothing about one place.
_MOST_USING_FILES, _MOST_USING_LINES = 6, 12
_SIDE_FILE = re.compile(
    r"(?:^|/)(?:(?:\w+[-_])?tests?|testing|testdata|__tests__|spec|docs?|examples?|bench\w*)/"
    r"|(?:^|/)test_|[._](?:test|spec)\."
)
_KEYWORDS = "def|class|func|fn|function|const|let|var|type|struct|enum|trait|interface|static"


class _Found(NamedTuple):
    file: str
    outline: Outline
    definition: Definition


def anchor_entries(files: Files, memories: Sequence[Memory]) -> list[list[str]]:
    """Return what each memory's `anchors` would be, in this state of the code."""
    defining = cache(partial(defining_files, files))  # Many memories of an import share a name.
    mentioned = [mentions(wording_of(memory)) for memory in memories]
    files.search({mention.name for names in mentioned for mention in names})
    return [
        list(map(str, _Subject(files, memory, names, defining).anchors()))
        or ([NONE_FOUND] if names else [])
        for memory, names in zip(memories, mentioned, strict=True)
    ]


@lru_cache(maxsize=4096)
def is_side_file(file: str) -> bool:
    """Return whether a file is a test or an example, which repeat the names of the real code."""
    return bool(_SIDE_FILE.search(file))


def files_at(path: str, names: Collection[str]) -> list[str]:
    """Return the files of a path. README.md is the one at the root, if there is one."""
    rooted = [] if paths.is_pattern(path) else paths.matching([f"/{path.lstrip('/')}"], names)
    return rooted or paths.matching([path], names)


def defining_files(files: Files, name: str) -> list[str]:
    """Return the files that may define a name, the likeliest first, without parsing any."""
    found = files.lines_with(name)
    if not found:  # Most words are not in the code, and compiling the patterns is slow.
        return []
    word = re.escape(name)
    is_declared = re.compile(rf"\b(?:{_KEYWORDS}) +(?:\(.*?\) *|\* *)?{word}\b").search
    is_possible = re.compile(
        rf"""[\s\[]*+(?!return |await |new )(?:[\w<>\[\],?@-]++[ .])*["'#]?{word}["']?"""
        r"(?: *[(:=<?\],;{]| +[\w*\[]|\s*$)"
    ).match
    # A line of an import list or of a call is possible too, and a constant may have many of those.
    assignment = rf"{word} *(?::[^=]+)?=(?!=).*(?<!,)$"
    is_global, is_assigned = re.compile(assignment).match, re.compile(rf"\s+{assignment}").match
    likeliest_first = (
        file
        for is_likely in (is_declared, is_global, is_assigned, is_possible)
        for file, lines in found.items()
        if any(map(is_likely, lines))
    )
    return list(dict.fromkeys(likeliest_first))


class _Subject:
    """A _Subject works out one memory's anchors."""

    def __init__(
        self,
        files: Files,
        memory: Memory,
        mentioned: list[Mention],
        defining: Callable[[str], list[str]],
    ) -> None:
        self._files = files
        self._defining = defining
        self._text = wording_of(memory)
        self._paths = memory.paths
        self._earlier = read_anchors(memory.anchors)
        self._mentions = mentioned
        self._words = names_in(self._text)
        self._stems = stems_of(memory.text)
        self._given: list[str] = []
        self._nearness: dict[str, float] = defaultdict(float)  # It grows with the names in a file.

    def anchors(self) -> list[Anchor]:
        self._given = self._given_files()
        for name in {mention.name for mention in self._mentions}:
            having = self._files.lines_with(name)
            for file in having:
                self._nearness[file] += len(having) ** -0.5
        defined = {mention: self._definitions(mention) for mention in self._mentions}
        found = [each for definitions in defined.values() for each in definitions]
        subjects = list(self._in_definitions(found))
        for mention in (mention for mention, definitions in defined.items() if not definitions):
            subjects += self._uses(mention, found, is_topic=not subjects)
        anchors = [
            self._anchor(file, name, has_gist=not self._counts_whole(file, name))
            for file, name in [*dict.fromkeys(subjects)][:_MOST_ANCHORS]
        ]
        if all(each.definition.kind == "type" for each in found):
            described = described_function(self._files, self._files_in_paths(), self._stems)
            anchors += [self._anchor(*described, has_gist=True)] if described else []
        # A file has too many of any memory's words to be worth a gist beside something finer.
        wide = [] if subjects else self._given[:_MOST_GIVEN_FILES]
        anchors += [self._anchor(file, "", file in wide and is_code(file)) for file in self._given]
        anchors += self._still_named({own_name_of(anchor.name) for anchor in anchors})
        return [
            self._discreet(anchor)
            for anchor in dict.fromkeys(anchors)
            if anchor.fingerprint and anchor.file.isprintable()
            if not self._holds_secret(*anchor.subject)
        ]

    def _still_named(self, found: Collection[str]) -> Iterator[Anchor]:
        """Keep the earlier anchors of names that were not found. Other branches may have those."""
        for old in self._earlier:
            if own_name_of(old.name) in self._words and own_name_of(old.name) not in found:
                new = self._anchor(*old.subject, has_gist=bool(old.gist))
                yield from (new._replace(fingerprint=new.fingerprint or NO_FINGERPRINT), old)

    def _anchor(self, file: str, name: str, has_gist: bool) -> Anchor:
        gist = self._files.gist(file, name, self._stems) if has_gist else None
        return Anchor(file, name, self._files.fingerprint(file, name) or "", gist or "")

    def _counts_whole(self, file: str, name: str) -> bool:
        """Any change counts in a value, in short code, and if nothing shows what is meant."""
        outline = self._files.outline(file)
        if outline is None or name.endswith(EXISTS):
            return True
        statements = outline.statements(name)
        kinds = {each.kind for each in (*outline.named(name), *outline.members(name))}
        is_class = kinds >= {"type", "function"}
        is_short = bool(kinds) and not is_class and len(statements) <= _MOST_SHORT_STATEMENTS
        if kinds == {"value"} or is_short:
            return True
        said = self._stems - stems_of(name)
        return all(said.isdisjoint(stems_of(statement.text)) for statement in statements)

    def _discreet(self, anchor: Anchor) -> Anchor:
        """A file that git does not track may be private. It tells neither its name nor its hash."""
        if not self._files.is_untracked(anchor.file):
            return anchor
        if not anchor.name and not can_parse(anchor.file):  # Source code is too long to guess.
            return Anchor(anchor.file, "", NO_FINGERPRINT)
        return anchor if anchor.file in self._given else anchor._replace(file=UNTOLD_FILE)

    def _files_in_paths(self) -> list[str]:
        within = paths.matching(self._paths, self._files.names) if self._paths else []
        main = [file for file in within if not is_side_file(file)]
        return list(filter(is_code, dict.fromkeys(self._given + main)))

    def _given_files(self) -> list[str]:
        """Return the single files that the memory's paths or its text name."""
        found: list[str] = []
        for path in (*self._paths, *paths.file_names(self._text)):
            if path.startswith("!") or path.endswith("/"):
                continue
            names = self._files.names
            named = files_at(path, names) or [n for n in names if n.endswith(f"/{path}")]
            if len(named) == 1 and f"/{named[0]}".endswith(f"/{paths.plain(path)}"):
                found += filter(self._files.has, named)
        return list(dict.fromkeys(found))[:_MOST_ANCHORS]

    def _definitions(self, mention: Mention) -> list[_Found]:
        """Return the definition that a name stands for, or the few that fit it equally well."""
        files = sorted(
            self._defining(mention.name),
            key=lambda file: (not self._is_main(file), not self._is_given(file)),
        )
        nearest = sorted(files, key=lambda file: -self._nearness[file])[:2]
        found = [
            _Found(file, outline, definition)
            for file in dict.fromkeys(files[:_MOST_FILES_PARSED] + nearest)
            if (outline := self._files.outline(file))
            for definition in outline.definitions
            if definition.own_name == mention.name
        ]
        fits = {(f.file, f.definition.name): (self._fit(mention, f), f) for f in found}
        best = max((fit for fit, _ in fits.values()), default=None)
        chosen = [each for fit, each in fits.values() if fit == best]
        if not chosen or len(chosen) > _MOST_NAMESAKES:
            return []
        return [each for each in chosen if self._is_meant(mention, each, len(fits))]

    def _fit(self, mention: Mention, found: _Found) -> tuple[float, ...]:
        """Return how well a definition fits a name. The weightiest reason comes first."""
        owners = found.definition.name.split(".")[:-1]
        qualifiers = _bare(mention.qualifiers)
        return (
            self._is_main(found.file),
            len(qualifiers & _bare(owners)),
            self._is_given(found.file),
            not self._words.isdisjoint(owners[-1:]),
            not qualifiers.isdisjoint(_bare(re.split(r"[/.]", found.file))),
            bool(qualifiers) or not owners,
            found.outline.is_parsed,
            self._nearness[found.file],
        )

    def _is_meant(self, mention: Mention, found: _Found, namesakes: int) -> bool:
        """A plain word, such as `run`, is defined somewhere by chance. It needs more to go on."""
        is_main, *ties, is_placed_alike, is_parsed, _ = self._fit(mention, found)
        if not mention.is_plain:
            return bool(is_main) or (namesakes == 1 and bool(is_parsed))
        is_root_key = "/" not in found.file and not is_parsed
        if mention.is_in_command:
            return is_root_key and namesakes == 1
        is_sole = namesakes <= _MOST_NAMESAKES and (is_root_key or (is_parsed and is_placed_alike))
        if mention.qualifiers and not any(ties):
            is_sole = namesakes == 1 and found.definition.kind == "function"
        return bool(is_main and (any(ties) or is_sole))

    def _in_definitions(self, found: list[_Found]) -> Iterator[tuple[str, str]]:
        """A class that is not the first thing named is named in passing, and need only exist."""
        for file, _, definition in found:
            is_topic = definition.own_name == found[0].definition.own_name
            is_aside = definition.kind == "type" and not is_topic
            yield file, f"{definition.name}{EXISTS}" if is_aside else definition.name

    def _uses(self, mention: Mention, found: list[_Found], is_topic: bool) -> list[tuple[str, str]]:
        """Return where a name is used that has no definition, such as an option or a variable."""
        word, having = mention.name, self._files.lines_with(mention.name)
        for each in found:
            if word in " ".join(statement.text for statement in each.definition.statements):
                return []  # That definition's own anchor covers it.
        name = f"({word})" if is_topic else f"({word}){EXISTS}"
        for file in self._files_using(mention):
            if len(having[file]) <= _MOST_USING_LINES and self._files.fingerprint(file, name):
                return [(file, name)]
        return []

    def _files_using(self, mention: Mention) -> list[str]:
        """Return the files whose use of a name may be meant, the likeliest first."""
        having = self._files.lines_with(mention.name)
        files = [file for file in having if self._is_main(file)]
        if mention.is_plain and len(mention.name) < _SHORTEST_PLAIN_WORD:
            return []
        if mention.is_plain and mention.qualifiers:
            owners = (mention.qualifiers[-1], "self", "this")
            files = [
                file
                for file in files
                if any(f"{owner}.{mention.name}" in "".join(having[file]) for owner in owners)
            ]
        elif mention.is_plain:
            files = [file for file in files if file in self._given]
        if given := [file for file in files if file in self._given]:
            return given
        is_particular = len(files) <= _MOST_USING_FILES
        return sorted(files, key=lambda file: -self._nearness[file]) if is_particular else []

    def _holds_secret(self, file: str, name: str) -> bool:
        """A fingerprint would let anyone confirm a guess at a password that was never committed."""
        outline = self._files.outline(file) if name and not name.endswith(EXISTS) else None
        if outline is None:
            return False
        statements = outline.statements(name)
        lines = [outline.lines[statement.line - 1] for statement in statements]
        return len(lines) <= _MOST_GUESSABLE_LINES and bool(secrets.find("\n".join(lines)))

    def _is_given(self, file: str) -> bool:
        return file in self._given or bool(self._paths and paths.matching(self._paths, [file]))

    def _is_main(self, file: str) -> bool:
        return not is_side_file(file) or self._is_given(file)


def _bare(names: Sequence[str]) -> set[str]:
    """A variable is often named after its class, as `fixture_manager` is."""
    return {name.lower().replace("_", "") for name in names}
