"""Every git command is run from here, with one environment."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitmemo.errors import GitError
from gitmemo.model.text import one_line

# Inherited from a git hook, these would send our commands to the code's repository despite -C.
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_CONFIG",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
_UNATTENDED = {
    "LC_ALL": "C",  # Some of git's messages are read.
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",  # A reader that is killed must leave no lock behind.
    "GIT_LITERAL_PATHSPECS": "1",
}

_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_LONGEST_RUN = 30  # Times the idle_timeout. Even a trickle of progress must end.
_LOOK_SECONDS = 0.25


def user_environment() -> dict[str, str]:
    """The environment for a program that talks to the user, such as `gitmemo git`."""
    return {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}


class Git:
    """git in one folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        # Children keep these open, so a lock stays held while git outlives a killed gitmemo.
        self.held_locks: list[int] = []
        self._environment = user_environment() | _UNATTENDED

    def start(
        self, *arguments: str, env: Mapping[str, str] | None = None, detach: bool = False
    ) -> "subprocess.Popen[bytes]":
        """Start a command. `detach` gives it its own process group and no terminal."""
        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**self._environment, **env} if env else self._environment,
                pass_fds=self.held_locks if os.name == "posix" else (),
                start_new_session=detach,
            )
        except FileNotFoundError:
            raise GitError("git is not on the PATH.", "Install git 2.36 or newer.") from None

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        return output_of(self.start(*arguments, env=env), stdin)

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return decode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """The output of a command whose failure means "no" or "none"."""
        process = self.start(*arguments)
        output, _ = process.communicate()
        return None if process.returncode else decode(output).removesuffix("\n")


def output_of(process: "subprocess.Popen[bytes]", stdin: bytes = b"") -> bytes:
    output, errors = process.communicate(stdin)
    if process.returncode:
        _, _, folder, command, *_ = map(str, process.args)  # type: ignore[arg-type]
        raise GitError(f"git {command} failed in {folder}: {one_line(decode(errors), 400)}")
    return output


def decode(output: bytes) -> str:
    return output.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def split_records(output: bytes) -> list[str]:
    """The records of a command run with -z."""
    return decode(output).split("\0")[:-1]


class Deadline(NamedTuple):
    idle_timeout: float  # Seconds without any progress.
    end: float = float("inf")  # On the monotonic clock.

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(seconds, time.monotonic() + seconds)

    def within(self, seconds: float) -> float:
        """`seconds`, or what is left if that is less."""
        return max(0.0, min(seconds, self.end - time.monotonic()))


class Finished(NamedTuple):
    output: str
    failure: str | None


def run_unattended(
    git: Git, arguments: Sequence[str], environment: Mapping[str, str], deadline: Deadline
) -> Finished:
    process = git.start(*arguments, env={**_NO_PROMPTS, **environment}, detach=True)
    started = heard_at = time.monotonic()
    end, heard = min(deadline.end, started + _LONGEST_RUN * deadline.idle_timeout), 0
    try:
        while (left := min(end, heard_at + deadline.idle_timeout) - time.monotonic()) > 0:
            try:
                output, errors = process.communicate(timeout=min(left, _LOOK_SECONDS))
            except subprocess.TimeoutExpired as so_far:
                if len(so_far.stderr or b"") > heard:
                    heard, heard_at = len(so_far.stderr or b""), time.monotonic()
            else:
                failure = decode(errors + output) if process.returncode else None
                return Finished(decode(output), failure)
        return Finished("", f"timed out after {time.monotonic() - started:.0f} s")
    finally:
        if process.returncode is None:
            _stop(process)


def as_environment(settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """git settings for one command. Unlike -c, the environment is hidden from other users."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings, first):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return environment


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End git and the ssh or helper that it started. On SIGTERM, git removes its lock files."""
    with process, suppress(ProcessLookupError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGTERM)
        else:
            process.terminate()
