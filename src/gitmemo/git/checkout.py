"""What git says about the folder that the user works in."""

import os
from typing import NamedTuple

from gitmemo.errors import GitError, InvalidError
from gitmemo.git.process import Git, decode, output_of, split_records
from gitmemo.model.text import one_line


class Author(NamedTuple):
    name: str
    email: str


class Checkout:
    """A code checkout. Outside one, `root` is None and only the user's own settings are known."""

    def __init__(self, folder: str) -> None:
        if not os.path.isdir(folder):
            raise InvalidError(f"{folder} is not a folder.", "Give the path of a code checkout.")
        self.folder = os.path.realpath(folder)
        self.git = Git(self.folder)
        folders = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        place = self.git.start("rev-parse", *folders, "HEAD", "--symbolic-full-name", "HEAD", "--")
        listing = self.git.start("config", "--list", "-z")
        output, errors = place.communicate()
        records = (record.partition("\n") for record in split_records(output_of(listing)))
        self.settings = [(name, value if newline else "true") for name, newline, value in records]
        self.config = dict(self.settings)
        self._read_place(decode(output).splitlines(), decode(errors))
        self._stamp = self._current_stamp()

    def _read_place(self, lines: list[str], errors: str) -> None:
        if "dubious ownership" in errors:
            raise GitError(one_line(errors.removeprefix("fatal: "), 400))
        self.root: str | None = lines[0] if lines else None
        self.git_dir, self.common_dir = lines[1:3] or ("", "")
        self.commit: str | None = None if errors.startswith("fatal") else lines[3]
        # On a branch with no commit yet, rev-parse cannot name it.
        head = lines[4] if self.commit else self.root and self.git.ask("symbolic-ref", "HEAD")
        self.branch = head.removeprefix("refs/heads/") if head and head != "HEAD" else None

    @property
    def main_root(self) -> str:
        """The folder of the main checkout, which all its worktrees share."""
        parent, name = os.path.split(self.common_dir)
        return parent if name == ".git" else self.common_dir

    @property
    def author(self) -> Author:
        name = os.environ.get("GIT_AUTHOR_NAME") or self.config.get("user.name")
        email = os.environ.get("GIT_AUTHOR_EMAIL") or self.config.get("user.email")
        login = os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"
        parts = (name or login, email or os.environ.get("EMAIL") or f"{login}@localhost")
        return Author(*(one_line(part, 200).replace("<", "").replace(">", "") for part in parts))

    @property
    def remotes(self) -> dict[str, str]:
        """Each remote's first URL, as configured."""
        return {
            name[len("remote.") : -len(".url")]: url
            for name, url in reversed(self.settings)
            if name.startswith("remote.") and name.endswith(".url") and url
        }

    @property
    def remote(self) -> str | None:
        """The name of the remote that identifies the project."""
        remotes = self.remotes
        if chosen := self.config.get("gitmemo.remote"):
            if chosen not in remotes:
                raise InvalidError(
                    f"gitmemo.remote names '{chosen}', which is not a remote of this checkout.",
                    "Run `git config --unset gitmemo.remote`, or name another.",
                )
            return chosen
        only = next(iter(remotes)) if len(remotes) == 1 else None
        candidates = ("origin", only, self.config.get(f"branch.{self.branch}.remote"))
        return next((name for name in candidates if name in remotes), None)

    def relative(self, path: str) -> str:
        """A path as the user typed it, from the checkout's root and with forward slashes."""
        if self.root is None:
            return path
        place = os.path.realpath(path) if os.path.isabs(path) else os.path.join(self.folder, path)
        # A file that is not here may still be named from the root.
        if not os.path.lexists(place) and os.path.lexists(os.path.join(self.root, path)):
            place = os.path.join(self.root, path)
        if os.path.splitdrive(place)[0].lower() != os.path.splitdrive(self.root)[0].lower():
            return "../" + place.replace(os.sep, "/")  # On Windows, no path leads to another drive.
        return os.path.relpath(place, self.root).replace(os.sep, "/")

    def note(self, name: str, value: str) -> None:
        """Keep a value in the checkout's git config, unless that is read-only or locked."""
        if self.root and self.config.get(name) != value:
            self.git.ask("config", "--local", name, value)
            self.config[name] = value

    def has_moved_on(self) -> bool:
        """Whether its branch, commit or settings may have changed since they were read."""
        return self._stamp != self._current_stamp()

    def _current_stamp(self) -> list[tuple[int, int] | None]:
        watched = [f"{self.git_dir}/{name}" for name in ("HEAD", "logs/HEAD", "reftable")]
        watched.append(f"{self.common_dir}/config")
        return [file_stamp(path) for path in (watched if self.root else [f"{self.folder}/.git"])]


def file_stamp(path: str) -> tuple[int, int] | None:
    """Changes whenever the file does. None if there is no such file."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ctime_ns ^ status.st_ino, status.st_mtime_ns + status.st_size
