"""A run takes its variables, its home folder and its installed files from here.

The client imports this before every hook, so it imports next to nothing itself.
"""

import os
import sys
from collections.abc import Mapping
from contextvars import ContextVar

NESTED = "GITMEMO_NESTED"
SOCKET_FOLDER = "run"
PACKAGE_FOLDER = os.path.dirname(__file__)

_variables: ContextVar[Mapping[str, str]] = ContextVar("variables", default=os.environ)


def environ() -> Mapping[str, str]:
    """Return the environment variables: the client's, while the server works for one."""
    return _variables.get()


def use_variables(variables: Mapping[str, str]) -> None:
    """Make `environ` return these variables in the current thread."""
    _variables.set(variables)


def is_nested() -> bool:
    """Return whether gitmemo itself started the host around us, to ask it one question."""
    return environ().get(NESTED) == "1"


def home_folder() -> str:
    # platformdirs gives the same answers, but importing it takes as long as a whole hook.
    if chosen := environ().get("GITMEMO_HOME"):
        return os.path.realpath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        data = environ().get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        data = "~/Library/Application Support"
    else:
        data = environ().get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.realpath(os.path.join(os.path.expanduser(data), "gitmemo"))


def make_home(home: str) -> None:
    os.makedirs(home, mode=0o700, exist_ok=True)


def shipped_path(name: str) -> str:
    """Return the path of a file under hooks/ or templates/.

    A wheel carries them inside the package, and a source checkout has them at its top.
    """
    packaged = os.path.join(PACKAGE_FOLDER, name)
    return packaged if os.path.exists(packaged) else os.path.join(PACKAGE_FOLDER, "..", "..", name)


def shipped_text(name: str) -> str:
    with open(shipped_path(name), encoding="utf-8") as file:
        return file.read()
