"""Times are UTC strings such as 2027-01-02T09:30:00Z, which sort as they read."""

import time

from gitmemo.errors import InvalidError
from gitmemo.model.text import one_line

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %z", " %I:%M %p")


def now() -> str:
    return from_seconds(time.time())


def from_seconds(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def to_seconds(timestamp: str) -> float:
    from datetime import datetime

    return datetime.fromisoformat(timestamp).timestamp()


def parse(text: str) -> str:
    """Read any unambiguous spelling of a date. One with no zone is UTC."""
    from datetime import UTC, datetime

    spelled = text.strip().upper().removesuffix(" UTC")
    try:
        moment = datetime.fromisoformat(spelled)
    except ValueError:
        for layout in (day + clock for clock in _CLOCKS for day in _DAYS):
            try:
                moment = datetime.strptime(spelled.replace(",", ""), layout)
                break
            except ValueError:
                continue
        else:
            raise _not_a_date(text) from None
    try:
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except OverflowError:
        raise _not_a_date(text) from None
    return moment.isoformat()[:19] + "Z"


def _not_a_date(text: str) -> InvalidError:
    return InvalidError(
        f"'{one_line(text, 40)}' is not a date, or its day and month are ambiguous.",
        "Write it as 2027-01-31 or 2027-01-31T09:30:00Z.",
    )
