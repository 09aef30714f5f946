"""Fetching and pushing the memory branch: never a prompt, always a deadline."""

import os
import signal
import subprocess

from gitmemo.errors import RemoteError
from gitmemo.git.checkout import Checkout
from gitmemo.git.commits import BRANCH, BRANCH_REF
from gitmemo.git.identity import without_credentials
from gitmemo.git.process import Git, decode
from gitmemo.git.trees import resolve
from gitmemo.model.text import one_line

TRACKING_REF = f"refs/remotes/origin/{BRANCH}"
_BORROWED_SETTINGS = ("core.sshcommand", "credential.", "http.", "url.", "ssh.")
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_LOST_RACE = ("fetch first", "non-fast-forward", "cannot lock ref", "failed to update ref")


class Transport:
    """The way from a store to one URL, with the code checkout's transport settings."""

    def __init__(self, git: Git, url: str, checkout: Checkout, timeout: float) -> None:
        self.url = without_credentials(url)
        self._git = git
        self._timeout = timeout
        # A token is borrowed from the checkout's remote for each call, and so never stored.
        known = [url, *checkout.remotes.values()]
        with_token = next((u for u in known if u != self.url == without_credentials(u)), None)
        # `includeIf gitdir:` does not reach the store, so these are passed on.
        settings = [pair for pair in checkout.settings if pair[0].startswith(_BORROWED_SETTINGS)]
        if with_token:
            settings.append((f"url.{with_token}.insteadof", self.url))
        self._environment = _NO_PROMPTS | _as_environment(settings)

    def fetch(self, into: str = TRACKING_REF) -> str | None:
        """The remote branch's commit, or None if the remote has no such branch."""
        options = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
        failure = self._run("fetch", "--quiet", *options, "--", self.url, f"+{BRANCH_REF}:{into}")
        if failure is None:
            return resolve(self._git, into)
        if "couldn't find remote ref" in failure:
            return None
        raise self._error("fetch from", failure)

    def push(self, commit: str) -> bool:
        """False if someone else pushed first."""
        options = ("--porcelain", "--no-verify", "--no-follow-tags", "--no-signed")
        failure = self._run("push", *options, "--", self.url, f"{commit}:{BRANCH_REF}")
        if failure is None or any(sign in failure for sign in _LOST_RACE):
            return failure is None
        raise self._error("push to", failure)

    def _run(self, *arguments: str) -> str | None:
        """What git said, if it failed."""
        process = self._git.start(*arguments, env=self._environment, detach=True)
        try:
            output, errors = process.communicate(timeout=self._timeout)
        except subprocess.TimeoutExpired:
            return f"no answer in {self._timeout:.3g} seconds"
        finally:
            if process.returncode is None:
                _stop(process)
        return decode(errors + output) if process.returncode else None

    def _error(self, action: str, failure: str) -> RemoteError:
        cause = one_line(without_credentials(failure).removeprefix("fatal: "), 300)
        return RemoteError(
            f"Could not {action} {self.url}: {cause}",
            "Your memories are committed locally. Run `gitmemo sync` once that is fixed.",
        )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End git and the ssh or helper that it started. On SIGTERM, git removes its lock files."""
    if os.name == "posix":
        os.killpg(process.pid, signal.SIGTERM)
    else:
        process.terminate()
    with process:
        pass


def _as_environment(settings: list[tuple[str, str]]) -> dict[str, str]:
    """Unlike -c, the environment is hidden from other users."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings, first):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return environment
