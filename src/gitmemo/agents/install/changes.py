"""A planned change to one file, and carrying it out."""

import difflib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.exchange.files import overwrite

_BOM = "\ufeff"


@dataclass(frozen=True)
class Change:
    """None stands for a file that does not exist."""

    path: Path
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    def diff(self) -> Iterator[str]:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        # No context lines: the neighbours in a settings file may be keys and tokens.
        return difflib.unified_diff(before, after, str(self.path), str(self.path), n=0, lineterm="")

    def to_json(self) -> dict[str, str]:
        return {"path": str(self.path), "action": self.action, "diff": "\n".join(self.diff())}

    def apply(self) -> None:
        if read(self.path) != self.before:
            raise GitmemoError(f"{self.path} changed just now.", "Run the command again.")
        if self.after is None:
            self.path.resolve().unlink()
        else:
            overwrite(self.path, self.after.encode())


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise InvalidError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None


def mentions_gitmemo(path: Path) -> bool:
    """If not, the file is none of our business, even if it is broken."""
    return os.path.isfile(path) and b"gitmemo" in path.read_bytes()


def edited(path: Path, text: str | None, edit: Callable[[str], str]) -> str | None:
    """`text` after `edit`, which sees neither a byte order mark nor Windows line ends."""
    original = text or ""
    mark = _BOM if original.startswith(_BOM) else ""
    line_end = "\r\n" if original.count("\r\n") * 2 > original.count("\n") else "\n"
    plain = original.removeprefix(mark).replace(line_end, "\n")
    try:
        result = edit(plain)
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            f"{path} is broken: {error}.", "Nothing was changed. Fix it, then run this again."
        ) from None
    if result == plain:
        return text
    return mark + result.replace("\n", line_end) if result else None
