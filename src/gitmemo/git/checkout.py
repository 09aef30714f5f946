"""This module asks git about the folder that the user works in."""

import os
import sys
import time
from functools import cached_property
from typing import NamedTuple

from gitmemo.environment import environ
from gitmemo.errors import GitError, InvalidError
from gitmemo.git.run import Git, decode, output_of, split_records
from gitmemo.git.urls import absolute_url, host_and_path, is_same_repository
from gitmemo.model.text import one_line

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")

_CLOCK_TICK_NS = 10_000_000  # File times are this coarse.


class Author(NamedTuple):
    name: str
    email: str


class Checkout:
    """A Checkout is the user's code. Outside one, `root` is None and only settings are known."""

    def __init__(self, folder: str) -> None:
        if not os.path.isdir(folder):
            raise InvalidError(f"{folder} is not a folder.", "Give the path of a code checkout.")
        self.folder = os.path.realpath(folder)
        self.git = Git(self.folder)
        started = time.time_ns()
        folders = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        head = self.git.start("rev-parse", *folders, "HEAD", "--symbolic-full-name", "HEAD", "--")
        listing = self.git.start("config", "--list", "-z", "--show-origin")
        output, errors = head.communicate()
        records = split_records(output_of(listing))
        settings = (record.partition("\n") for record in records[1::2])
        self.settings = [(name, value if newline else "true") for name, newline, value in settings]
        self.config = dict(self.settings)
        self._read_head(decode(output).splitlines(), decode(errors), head.returncode == 0)
        self._sources = self._source_files(origins=records[::2])
        self._stamps = list(map(_change_time, self._sources))
        if max(self._stamps) > started - _CLOCK_TICK_NS:
            self._stamps = []  # A file changed while git read it, so what was read may be old.

    def _read_head(self, lines: list[str], errors: str, has_commit: bool) -> None:
        if "dubious ownership" in errors:
            raise GitError(one_line(errors.partition("fatal: ")[2], 400))
        folders = list(map(os.path.normpath, lines[:3]))  # git writes C:/ where Python has C:\.
        self.root: str | None = folders[0] if folders else None
        self.git_dir, self.common_dir = folders[1:] or ("", "")
        self.commit: str | None = lines[3] if has_commit else None
        head = lines[4] if self.commit else None
        if self.root and not self.commit:  # rev-parse cannot name a branch that has no commit yet.
            head = self.git.ask("symbolic-ref", "HEAD")
        self.branch = head.removeprefix("refs/heads/") if head and head != "HEAD" else None

    @property
    def main_root(self) -> str:
        """This is the folder of the main checkout, which all its worktrees share."""
        parent, name = os.path.split(self.common_dir)
        return parent if name == ".git" else self.common_dir

    @cached_property
    def superproject(self) -> str | None:
        """This is the root of the checkout that has this one as a submodule, if there is one."""
        folder = self.root or os.sep
        while folder != (folder := os.path.dirname(folder)):
            if os.path.exists(os.path.join(folder, ".gitmodules")):  # Asking git takes longer.
                return self.git.ask("rev-parse", "--show-superproject-working-tree") or None
        return None

    def seen_from(self, folder: str) -> "Checkout":
        """Return this checkout, for a user who works in a folder of one of its submodules."""
        from copy import copy

        moved = copy(self)
        moved.folder = folder
        return moved

    @property
    def author(self) -> Author:
        name = environ().get("GIT_AUTHOR_NAME") or self.config.get("user.name")
        email = environ().get("GIT_AUTHOR_EMAIL") or self.config.get("user.email")
        login = environ().get("USER") or environ().get("USERNAME") or "unknown"
        parts = (name or login, email or environ().get("EMAIL") or f"{login}@localhost")
        return Author(*(one_line(part, 200).replace("<", "").replace(">", "") for part in parts))

    @property
    def has_address(self) -> bool:
        """The user has set an address, so the author's is not one that was made up."""
        variables = map(environ().get, ("GIT_AUTHOR_EMAIL", "EMAIL"))
        return any([self.config.get("user.email"), *variables])

    @property
    def remotes(self) -> dict[str, str]:
        """Each remote's name maps to its first URL, as it is configured."""
        return {
            name[len("remote.") : -len(".url")]: url
            for name, url in reversed(self.settings)
            if name.startswith("remote.") and name.endswith(".url") and url
        }

    @property
    def remote(self) -> str | None:
        """The remote of this name is the one that identifies the project."""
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
        """Return a path that the user typed as seen from the root, with forward slashes."""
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

    def drop_note(self, name: str) -> None:
        if self.config.pop(name, None) is not None:
            self.git.ask("config", "--local", "--unset-all", name)

    def has_moved_on(self) -> bool:
        """Return whether its branch, commit or settings may have changed since they were read."""
        return self._stamps != list(map(_change_time, self._sources))

    def _source_files(self, origins: list[str]) -> list[str]:
        """Return the files that git's answers came from, or would come from if they were made."""
        xdg = environ().get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        files = {os.path.expanduser("~/.gitconfig"), f"{xdg}/git/config"}
        files.update(filter(None, map(environ().get, ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"))))
        for origin, (name, value) in zip(origins, self.settings, strict=True):
            if origin.startswith("file:"):
                file = os.path.join(self.root or self.folder, origin.removeprefix("file:"))
                files.add(file)
                if name.startswith(("include.", "includeif.")):
                    files.add(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
        if self.root:
            files |= {f"{self.git_dir}/HEAD", f"{self.git_dir}/reftable"}
            shared = ("config", "packed-refs", "reftable", f"refs/heads/{self.branch}")
            files |= {f"{self.common_dir}/{name}" for name in shared}
        folder = self.folder
        while folder not in (self.root, os.path.dirname(folder)):
            files.add(f"{folder}/.git")
            folder = os.path.dirname(folder)
        return list(files)


def project_override(checkout: Checkout) -> str | None:
    """Return the project that GITMEMO_PROJECT names.

    An agent's shell inherits its session's project, which another checkout must not take.
    """
    chosen = environ().get("GITMEMO_PROJECT")
    return None if checkout.root and chosen == environ().get("GITMEMO_SESSION_PROJECT") else chosen


def remote_urls(checkout: Checkout) -> dict[str, str]:
    """Return the URL of each remote, by name, in a form that works from any folder."""
    return {name: absolute_url(url, checkout.main_root) for name, url in checkout.remotes.items()}


def remote_url(checkout: Checkout) -> str | None:
    """Return the URL of the project's remote. It may hold a token: see `without_credentials`."""
    remote = checkout.remote
    return absolute_url(checkout.remotes[remote], checkout.main_root) if remote else None


def push_url(checkout: Checkout, url: str) -> str:
    """Return where the checkout's own `git push` would send what it fetches from `url`."""
    rewritten = _rewritten(url, checkout, "pushinsteadof")
    found = []
    for name, fetched in checkout.remotes.items():
        if is_same_repository(absolute_url(fetched, checkout.main_root), url):
            setting = f"remote.{name}.pushurl"
            pushed = [value for key, value in checkout.settings if key == setting and value]
            found += [absolute_url(each, checkout.main_root) for each in pushed] or [rewritten]
    return min(found, key=lambda each: not is_same_repository(each, url), default=rewritten)


def file_stamp(path: str) -> tuple[int, int] | None:
    """Return a value that changes whenever the file does, or None if there is no such file."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ctime_ns ^ status.st_ino, status.st_mtime_ns + status.st_size


def _change_time(path: str) -> int:
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return changed_at(status)


def changed_at(status: os.stat_result) -> int:
    """Return when a file last changed, in nanoseconds. On Windows, ctime is when it was made."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def without_alias(url: str, checkout: Checkout) -> str:
    """Expand a shorthand such as `work:repo`. A full URL that is rewritten keeps its identity."""
    host, _ = host_and_path(url)
    if host is None or "." in host:
        return url
    return _rewritten(url, checkout, "insteadof")


def _rewritten(url: str, checkout: Checkout, setting: str) -> str:
    """Apply the longest `url.BASE.SETTING` that fits, as git does."""
    rewrites = [
        (len(prefix), name.removeprefix("url.").removesuffix(f".{setting}"))
        for name, prefix in checkout.settings
        if name.startswith("url.") and name.endswith(f".{setting}") and url.startswith(prefix)
    ]
    length, replacement = max(rewrites, default=(0, ""))
    return replacement + url[length:]
