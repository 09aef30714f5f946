"""The files under hooks/ and templates/."""

import os

_PACKAGE = os.path.dirname(__file__)


def shipped_path(name: str) -> str:
    """A wheel carries them inside the package; a source checkout has them at its top."""
    packaged = os.path.join(_PACKAGE, name)
    return packaged if os.path.exists(packaged) else os.path.join(_PACKAGE, "..", "..", name)


def shipped_text(name: str) -> str:
    with open(shipped_path(name), encoding="utf-8") as file:
        return file.read()
