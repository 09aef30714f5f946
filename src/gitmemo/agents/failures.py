"""Hooks and their background jobs have nobody to tell, so `status` reports their failures."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitmemo.errors import GitmemoError
from gitmemo.model import timestamps
from gitmemo.model.text import one_line
from gitmemo.store.home import home_folder, make_home
from gitmemo.store.local_state import LocalState

_NAME = "hook-errors"
_KEPT = 20


@contextmanager
def logged(activity: str) -> Iterator[None]:
    """Whatever goes wrong inside is logged, and goes no further."""
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            log(activity, error)


def recent() -> list[dict[str, str]]:
    """Oldest first."""
    failures: list[dict[str, str]] = LocalState(home_folder()).read(_NAME, [])
    return failures


def log_path() -> str:
    return os.path.join(home_folder(), f"{_NAME}.json")


def log(activity: str, error: Exception) -> None:
    from traceback import format_tb

    from gitmemo.model.secrets import redact

    is_expected = isinstance(error, GitmemoError | OSError)
    message = str(error) if is_expected else f"{type(error).__name__}: {error}"
    failure = {"time": timestamps.now(), "in": activity, "error": one_line(redact(message), 400)}
    if not is_expected:
        failure["traceback"] = "".join(format_tb(error.__traceback__))
    make_home(home_folder())
    LocalState(home_folder()).write(_NAME, [*recent(), failure][-_KEPT:])
