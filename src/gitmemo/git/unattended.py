"""Running a git command that may wait for others: never a prompt, always a deadline."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitmemo.git.process import Git, decode

_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_LONGEST_RUN = 30  # Times the patience. Even a trickle of progress must end.
_LOOK_SECONDS = 0.25


class Deadline(NamedTuple):
    patience: float  # Seconds without any progress.
    end: float = float("inf")  # On the monotonic clock.

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(seconds, time.monotonic() + seconds)

    def within(self, seconds: float) -> float:
        """`seconds`, or what is left if that is less."""
        return max(0.0, min(seconds, self.end - time.monotonic()))


class Outcome(NamedTuple):
    output: str
    failure: str | None


def run_unattended(
    git: Git, arguments: Sequence[str], environment: Mapping[str, str], deadline: Deadline
) -> Outcome:
    process = git.start(*arguments, env={**_NO_PROMPTS, **environment}, detach=True)
    started = heard_at = time.monotonic()
    end, heard = min(deadline.end, started + _LONGEST_RUN * deadline.patience), 0
    try:
        while (left := min(end, heard_at + deadline.patience) - time.monotonic()) > 0:
            try:
                output, errors = process.communicate(timeout=min(left, _LOOK_SECONDS))
            except subprocess.TimeoutExpired as so_far:
                if len(so_far.stderr or b"") > heard:
                    heard, heard_at = len(so_far.stderr or b""), time.monotonic()
            else:
                failure = decode(errors + output) if process.returncode else None
                return Outcome(decode(output), failure)
        return Outcome("", f"timed out after {time.monotonic() - started:.0f} s")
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
