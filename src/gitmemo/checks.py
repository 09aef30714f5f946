"""One line of `gitmemo status`."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    name: str
    result: Literal["pass", "warn", "fail"]
    detail: str
    fix: str = ""
