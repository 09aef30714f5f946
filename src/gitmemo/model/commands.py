"""A memory's `commands` are shell patterns, which are held against each command in a script."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

# These run the rest of their line as a command. Each maps to its options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g", "-C", "-D"),
    "env": ("-u", "-C"),
    "timeout": ("-k", "-s"),
    "nice": ("-n",),
    "xargs": ("-I", "-n", "-P", "-L", "-d"),
    **dict.fromkeys(("time", "nohup", "exec", "command"), ()),
}
_SHELLS = ("sh", "bash", "zsh", "dash")
_ASSIGNMENT = r"[A-Za-z_]\w*="
_NO_PROGRAM = rf"{_ASSIGNMENT}|-|[\d.]+[smh]?$"  # The last is the duration that `timeout` takes.
_MAX_SCRIPT_LENGTH = 200_000
_MAX_DEPTH = 4


def may_match(pattern: str, script: str) -> bool:
    """Rule out most scripts without loading a parser: each plain word of a pattern must occur."""
    words = re.findall(r"\w+", re.sub(r"\[.*\]", " ", pattern))
    return all(word in script for word in words)


def matches(pattern: str, commands: Sequence[str]) -> bool:
    unquoted = " ".join(_words(pattern))
    return any(fnmatchcase(command, unquoted) for command in commands)


def commands_in(script: str, depth: int = 0) -> list[str]:
    """Return each command that a script would run, in each way that a pattern may spell it.

    Words that are only quoted, or in a comment or a here-document, are no command.
    """
    from ast_grep_py import SgRoot

    found = []
    for node in SgRoot(script[:_MAX_SCRIPT_LENGTH], "bash").root().find_all(kind="command"):
        parts = (part for part in node.children() if not part.kind().endswith("redirect"))
        for words in _unwrapped([" ".join(_words(part.text())) for part in parts]):
            program = words[0].rpartition("/")[2]
            found += [" ".join(words), " ".join([program, *words[1:]])]
            if program in _SHELLS and depth < _MAX_DEPTH:
                found += commands_in(_script_given_to_shell(words), depth + 1)
    return found


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """Yield the command as it stands, and again without each leading variable or wrapper."""
    for _ in range(4 * _MAX_DEPTH):
        if not words:
            return
        yield words
        first, *words = words
        if first in _WRAPPERS and not (first == "command" and words[:1] in (["-v"], ["-V"])):
            start = 0
            while start < len(words) and re.match(_NO_PROGRAM, words[start]):
                start += 2 if words[start] in _WRAPPERS[first] else 1
            words = words[start:]
        elif not re.match(_ASSIGNMENT, first):
            return


def _script_given_to_shell(words: list[str]) -> str:
    options = [n for n, word in enumerate(words[:-1]) if re.fullmatch("-[a-z]*c", word)]
    return words[options[0] + 1] if options else ""


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # A quote is left open.
        return text.split()
