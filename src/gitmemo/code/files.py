"""Files gives the code as it is on disk, or as it was in a commit."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from hashlib import sha1

from gitmemo.code import lines, syntax
from gitmemo.code.gist import gist_of
from gitmemo.code.history import MAX_BYTES, History
from gitmemo.code.mentions import names_in
from gitmemo.code.outline import Outline
from gitmemo.git.run import encode

_GREP = (
    *("-c", "grep.lineNumber=0", "-c", "grep.column=0", "grep"),
    *("-I", "-z", "--no-color", "--no-recurse-submodules"),
)
# Windows limits a command's length. Beyond this many words, every line is read instead.
_MOST_PATTERNS = 500
_LONGEST_LINE, _MINIFIED_LINE = 500, 50_000
_SHA1_DIGITS = 40
_MOST_COPIES_READ = 300
_MOST_OUTLINES = 1000
# Prose, lock files and generated files repeat names, and define none.
_NOT_CODE = re.compile(
    r"\.(?:mdx?|mdc|rst|adoc|txt|lock|sum|svg|snap|map|po|csv|jsonl|ipynb|min\.js|d\.ts)$"
    r"|-lock\.\w+$|(?:^|/)(?:node_modules|vendor|third_party)/"
)


class Files:
    """Files lists, reads and searches one state of the code. What git ignores is not listed."""

    def __init__(self, history: History, commit: str | None = None) -> None:
        self.history = history
        self.commit = commit
        self._texts: dict[str, str | None] = {}
        self._found: dict[str, dict[str, list[str]]] = {}
        # Many memories come back to the same files, more of them than a server should keep parsed.
        self._outline_of = lru_cache(_MOST_OUTLINES)(outline_of)

    @cached_property
    def names(self) -> list[str]:
        if self.commit:
            return list(self._blobs)
        return list(self._states)

    def is_untracked(self, file: str) -> bool:
        return not self.commit and self._states.get(file) == "?"

    def is_unreadable(self, file: str) -> bool:
        """Return whether a file is too large, does not parse, or is outside a sparse checkout."""
        text = self.text(file)
        if text is None:
            return self.has(file) or (not self.commit and self._states.get(file) == "S")
        return syntax.can_parse(file) and syntax.has_errors(file, _decoded(text))

    @cached_property
    def head(self) -> "Files":
        return Files(self.history, "HEAD")

    def has(self, file: str) -> bool:
        if self.commit:
            return file in self._blobs
        return os.path.lexists(f"{self.history.root}/{file}")

    def text(self, file: str) -> str | None:
        if file not in self._texts:
            self._texts[file] = self._in_commit(file) if self.commit else self._on_disk(file)
        return self._texts[file]

    def outline(self, file: str) -> Outline | None:
        """Return None for a file that is absent, too large, or no regular file of the checkout."""
        self.history.time_left()
        text = self.text(file)
        return None if text is None else self._outline_of(file, text)

    def fingerprint(self, file: str, name: str) -> str | None:
        """Return the fingerprint of a thing in a file. A file's own starts its SHA-1 id."""
        if name:
            outline = self.outline(file)
            return outline.fingerprint(name) if outline else None
        return fingerprint_of(self.text(file) or "")

    def gist(self, file: str, name: str, stems: frozenset[str]) -> str | None:
        outline = self.outline(file)
        return gist_of(outline, name, stems) if outline else None

    def copies_of(self, file: str, fingerprint: str) -> list[str]:
        """Return the files of this commit that have the fingerprint which `file` once had."""
        blobs = self._blobs
        if all(len(blob) == _SHA1_DIGITS for blob in blobs.values()):
            return [other for other, blob in blobs.items() if blob.startswith(fingerprint)]
        # SHA-256 ids say nothing of a fingerprint, so the likeliest files are read.
        ending = os.path.splitext(file)[1]
        alike = [other for other in blobs if os.path.splitext(other)[1] == ending]
        alike.sort(key=lambda other: os.path.basename(other) != os.path.basename(file))
        alike = alike[:_MOST_COPIES_READ]
        texts = self.history.texts({blobs[other] for other in alike})
        same = {blob for blob, text in texts.items() if fingerprint_of(text) == fingerprint}
        return [other for other in alike if blobs[other] in same]

    def search(self, words: Collection[str]) -> None:
        """Look for these words in one pass, so that `lines_with` need not ask git for each."""
        wanted = {word for word in words if word not in self._found}
        if not wanted:
            return
        found: dict[str, dict[str, list[str]]] = {word: defaultdict(list) for word in wanted}
        for file, line in self._lines_of_code(wanted):
            for word in wanted & names_in(line):
                found[word][file].append(line)
        self._found |= {word: dict(by_file) for word, by_file in found.items()}

    def lines_with(self, word: str) -> dict[str, list[str]]:
        """Return the lines of code that have this word, by file."""
        self.search([word])
        return self._found[word]

    def _lines_of_code(self, words: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield each line that may have one of the words, with its file."""
        # Given several patterns, git searches the rest of a file again for each, at every match.
        any_word = "|".join(sorted(names_in(" ".join(words)))).replace("$", "[$]")
        pattern = ("-Ew", "-e", any_word) if len(words) <= _MOST_PATTERNS else ("-e", "")
        output = self.history.ask(*_GREP, *pattern, self.commit or "--untracked", "--")
        for record in output.split("\n"):
            file, _, line = record.partition("\0")
            file = file.removeprefix(f"{self.commit}:")
            if len(line) <= _LONGEST_LINE and is_code(file):
                yield file, line

    @cached_property
    def _states(self) -> dict[str, str]:
        """This has the letter by which git says how it tracks each file on disk."""
        options = ("-z", "-t", "--cached", "--others", "--exclude-standard")
        records = self.history.ask("ls-files", *options).split("\0")[:-1]
        return {record[2:]: record[0] for record in records}

    @cached_property
    def _blobs(self) -> dict[str, str]:
        listing = self.history.ask("ls-tree", "-r", "-z", self.commit or "").split("\0")[:-1]
        entries = (record.split("\t", 1) for record in listing)
        return {file: details.split()[2] for details, file in entries}

    def _in_commit(self, file: str) -> str | None:
        blob = self._blobs.get(file, "")
        return self.history.texts([blob]).get(blob)

    def _on_disk(self, file: str) -> str | None:
        # Anchors come from a remote, so one may name a device, or a link out of the checkout.
        with suppress(OSError, ValueError):
            root = os.path.realpath(self.history.root)
            path = os.path.realpath(os.path.join(root, file))
            is_inside = path.startswith(os.path.join(root, ""))
            if is_inside and os.path.isfile(path) and os.path.getsize(path) <= MAX_BYTES:
                with open(path, encoding="utf-8", errors="surrogateescape") as opened:
                    return opened.read()
        return None


@lru_cache(maxsize=4096)
def is_code(file: str) -> bool:
    return not _NOT_CODE.search(file) or file.endswith(("requirements.txt", "CMakeLists.txt"))


@lru_cache(maxsize=128)
def outline_of(file: str, text: str) -> Outline:
    text = _decoded(text)
    # The parser's time grows with the square of a line's length, and minified code is one line.
    is_minified = len(text) > _MINIFIED_LINE * (text.count("\n") + 1)
    is_parsed = syntax.can_parse(file) and not is_minified
    read = syntax.definitions_in if is_parsed else lines.definitions_in
    return Outline(text, read(file, text), is_parsed)


def fingerprint_of(text: str) -> str:
    """This is SHA-1 in every checkout, so that anchors outlast a change of its object format."""
    content = encode(text)
    return sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()[:8]


def _decoded(text: str) -> str:
    return encode(text).decode("utf-8-sig", "replace")
