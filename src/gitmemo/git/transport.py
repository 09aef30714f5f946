"""This module fetches and pushes the memory branch, and says why that failed."""

import os
import re
from contextlib import suppress

from gitmemo.errors import RemoteError
from gitmemo.git.checkout import Checkout, is_same_repository, push_url, without_credentials
from gitmemo.git.objects import BRANCH, BRANCH_REF
from gitmemo.git.run import Deadline, Git, as_environment, run_unattended
from gitmemo.model.text import one_line

AGREED_URL = "gitmemo.agreed"  # The user named this URL, so no push URL stands in for it.
_BORROWED_SETTINGS = ("core.sshcommand", "credential.", "http.", "url.", "ssh.")
_RETRY = "Your memories are committed locally; `gitmemo sync` tries again."
_LISTS = (".extraheader", ".helper")
_LOST_RACE = (
    "fetch first|non-fast-forward|stale info|cannot lock ref|failed to update ref|old value"
)
_NOISE = re.compile(
    r"(remote: )?\s*($|hint:|To |From |Done$|error: failed to push some refs|Total \d|"
    r"(Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects|"
    r"\d\d:\d\d:\d\d\.\d+ |warning: core\.|"  # GIT_TRACE and old settings add these.
    r"Delta compression|Resolving deltas|Please make sure you have|and the repository exists)"
)
_FIXES = (
    ("host key verification", "Connect once with ssh, and accept the host's key."),
    (
        "could not read (username|password)|authentication failed|permission denied \\(",
        "gitmemo never prompts: put your credentials in a git credential helper or ssh-agent.",
    ),
    (
        "unverified commit|unsigned|verified signature|signed commit|must be signed",
        "The remote wants signed commits: run `gitmemo config commit.sign true`.",
    ),
    (
        "protected|force.push|denying non-fast",
        f"Ask for the protection of the branch {BRANCH} to be lifted.",
    ),
    (
        "error: 403|denied|not authorized|not allowed to|read.only",
        "Ask for write access, or only pull: `gitmemo share --pull-only`.",
    ),
    (
        "not found|does not appear to be a git repo",
        "Check the URL. If the repository has moved, run `gitmemo share URL`.",
    ),
)


class LostRaceError(RemoteError):
    """The branch was not where the push expected it."""


class Transport:
    """A Transport connects a store to one URL, with the checkout's transport settings."""

    def __init__(
        self, git: Git, url: str, checkout: Checkout, deadline: Deadline, hint: str = _RETRY
    ) -> None:
        self._hint = hint  # It ends the hint of each failure.
        self.url = without_credentials(url)
        self._git = git
        self._deadline = deadline
        # `includeIf gitdir:` does not reach the store, so these are passed on.
        borrowed = [pair for pair in checkout.settings if pair[0].startswith(_BORROWED_SETTINGS)]
        # The store reads the global ones too. An empty value keeps a list from being doubled.
        settings = [(name, "") for name in dict(borrowed) if name.endswith(_LISTS)] + borrowed
        # A token is borrowed from the checkout's remote for each call, and so never stored.
        for known in (url, *checkout.remotes.values()):
            if known != self.url and without_credentials(known) == self.url:
                settings.append((f"url.{known}.insteadof", self.url))
                break
        pushed = push_url(checkout, url)
        is_elsewhere, is_agreed = (
            not is_same_repository(pushed, url),
            checkout.config.get(AGREED_URL) == self.url,
        )
        self._diverted_to = without_credentials(pushed) if is_elsewhere and not is_agreed else None
        if pushed != url:  # It comes first, since git takes the first of two rules of one length.
            settings.insert(0, (f"url.{url if is_elsewhere else pushed}.pushinsteadof", self.url))
        self._environment = as_environment(settings)

    def fetch(self, into: str) -> bool:
        """Fetch the branch, and return whether it exists. No other process may use `into`."""
        with suppress(FileNotFoundError):
            os.unlink(f"{self._git.folder}/.git/{into}.lock")  # A killed fetch left it.
        options = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
        failure = self._run("fetch", *options, "--", self.url, f"+{BRANCH_REF}:{into}")
        if failure is None:
            return True
        if "couldn't find remote ref" in failure:
            return False
        raise RemoteError(*self._explained("fetch from", failure))

    def push(self, commit: str, replacing: str | None = None) -> None:
        """Push `commit`. With `replacing`, rewrite history if the branch is still at that one."""
        self._check_destination()
        options = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed"]
        if replacing:
            options.append(f"--force-with-lease={BRANCH_REF}:{replacing}")
        failure = self._run("push", *options, "--", self.url, f"{commit}:{BRANCH_REF}")
        if failure is not None:
            error = LostRaceError if re.search(_LOST_RACE, failure) else RemoteError
            raise error(*self._explained("push to", failure))

    def check_push(self, commit: str) -> None:
        """Raise if this user may not write. A branch's own rules show only in a real push."""
        self._check_destination()
        refspec = f"+{commit}:{BRANCH_REF}"
        if failure := self._run("push", "--dry-run", "--no-verify", "--", self.url, refspec):
            raise RemoteError(*self._explained("push to", failure))

    def _check_destination(self) -> None:
        if self._diverted_to:
            raise RemoteError(
                f"This checkout pushes to {self._diverted_to}, so nothing was sent to {self.url}",
                "Run `gitmemo share URL` with the one that is to have the memories.",
            )

    def _run(self, command: str, *arguments: str) -> str | None:
        """Return what git said if it failed. Its progress reports show that it is not stuck."""
        line = (command, "--progress", *arguments)
        return run_unattended(self._git, line, self._environment, self._deadline).failure

    def _explained(self, action: str, failure: str) -> tuple[str, str]:
        lines = [
            line for line in without_credentials(failure).splitlines() if not _NOISE.match(line)
        ]
        words = (re.sub(r"^(remote: |fatal: |error: |!\t\S+\t)+", "", line) for line in lines)
        cause = " ".join(words).replace(" Could not read from remote repository.", "")
        said = cause.replace(self.url, "")
        fix = next((fix for sign, fix in _FIXES if re.search(sign, said, re.IGNORECASE)), "")
        return (
            f"Could not {action} {self.url}: {one_line(cause, 300).rstrip('.')}.",
            f"{fix} {self._hint}".lstrip(),
        )
