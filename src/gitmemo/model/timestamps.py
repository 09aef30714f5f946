"""Times are UTC strings such as 2027-01-02T09:30:00Z, which sort as they read."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from gitmemo.errors import InvalidError
from gitmemo.model.text import one_line

if TYPE_CHECKING:
    from datetime import datetime

_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d-%b-%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"),
)
_CLOCKS = ("", "%H:%M", "%H:%M:%S", "%H:%M:%S%z", "%H:%M:%S %z", "%I:%M %p", "%I:%M:%S %p")


def now() -> str:
    return from_seconds(time.time())


def from_seconds(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def to_seconds(timestamp: str) -> float:
    from datetime import datetime

    return datetime.fromisoformat(timestamp).timestamp()


@lru_cache(maxsize=256)  # Most memories were last updated when they were created.
def parse(text: str) -> str:
    """Read any unambiguous spelling of a date. One with no zone is UTC."""
    from datetime import UTC, datetime

    spelled = text.strip().upper().removesuffix(" UTC").removesuffix(" GMT")
    if spelled[:10].isdecimal() and re.fullmatch(r"\d{10}(\d{3}|\.\d+)?", spelled):
        return from_seconds(int(spelled[:10]))  # It is Unix time, in seconds or milliseconds.
    try:
        moments = {datetime.fromisoformat(spelled)}
    except ValueError:
        moments = set(_readings(spelled))
    try:
        [moment] = moments
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (OverflowError, ValueError):
        raise _not_a_date(text) from None
    return moment.isoformat()[:19] + "Z"


def moment_of(text: str, end_of_day: bool = False) -> str:
    """Return the time that a date stands for, or an age such as 36h, 7d or 2w."""
    if age := re.fullmatch(r"(\d{1,4}) ?([hdw])", text.strip().lower()):
        return from_seconds(max(0, time.time() - int(age[1]) * _SECONDS[age[2]]))
    moment = parse(text)
    is_whole_day = ":" not in text and moment.endswith("T00:00:00Z")
    return f"{moment[:10]}T23:59:59Z" if end_of_day and is_whole_day else moment


def _readings(spelled: str) -> Iterator["datetime"]:
    """Yield each way to read a date: 01/02/2027 has two, and 13/02/2027 has one."""
    from datetime import datetime

    words = re.sub(
        r"^(MON|TUE|WED|THU|FRI|SAT|SUN)\w*|(?<=\d)(ST|ND|RD|TH)\b|,| AT\b", " ", spelled
    )
    parts = re.fullmatch(r"(.*?)(?:[ T](\d\d?:\d\d.*))?", " ".join(words[:80].split()))
    day, clock = (parts[1], parts[2] or "") if parts else ("", "")
    for date in _parsed(day, _DAYS):
        for moment in _parsed(clock, _CLOCKS):
            yield datetime.combine(date, moment.timetz())


def _parsed(text: str, layouts: tuple[str, ...]) -> Iterator["datetime"]:
    from datetime import datetime

    for layout in _fitting(re.sub(r"\d", "1", text), layouts):
        with suppress(ValueError):
            yield datetime.strptime(text, layout)


@lru_cache(maxsize=256)
def _fitting(shape: str, layouts: tuple[str, ...]) -> list[str]:
    """Return the layouts that fit a shape of date.

    strptime keeps only five layouts compiled, so trying all on each date of a file is slow.
    """
    fitting = []
    for layout in layouts:
        with suppress(ValueError):
            time.strptime(shape, layout)
            fitting.append(layout)
    return fitting


def _not_a_date(text: str) -> InvalidError:
    return InvalidError(
        f"'{one_line(text, 40)}' is not a date, or its day and month are ambiguous.",
        "Write it as 2027-01-31 or 2027-01-31T09:30:00Z.",
    )
