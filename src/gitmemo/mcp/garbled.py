"""A model sometimes fails to close an argument, and the later ones end up inside its text.

Such a call would save markup, and lose what those arguments said, such as a personal scope.
"""

import re
from collections.abc import Collection

from gitmemo.errors import InvalidError
from gitmemo.model.markup import without_backticked

# Model families wrap a call and its arguments in tags with these names.
_WRAPPERS = "parameter|invoke|function_calls|function|tool_call|arg_value"
_PREFIX = r"(?:[\w｜]{1,20}[:｜])?"


def refuse_leaked_arguments(name: str, value: str, arguments: Collection[str]) -> None:
    if not any(sign in value for sign in '<"'):
        return
    prose, others = (
        without_backticked(value),
        "|".join(other for other in arguments if other != name),
    )
    if _has_stray_end_tag(prose, name) or (others and _opens_argument(prose, others)):
        raise InvalidError(
            f"The call is garbled: other arguments ran into its {name}, so nothing was saved.",
            "Call again with each argument on its own. Put markup that is meant in backticks.",
        )


def _has_stray_end_tag(prose: str, name: str) -> bool:
    """Return whether a tag of the call closes that never opened."""
    end = re.search(rf"</({_PREFIX}(?:{_WRAPPERS}|{name}))>", prose)
    return end is not None and f"<{end[1]}" not in prose[: end.start()]


def _opens_argument(prose: str, others: str) -> bool:
    as_tag = rf"""<{_PREFIX}parameter(?: name=|=)["']?(?:{others})\b|<arg_key>(?:{others})<"""
    # In JSON or Python, a string that never began ends, and the next name follows.
    as_code = re.search(rf'"\s*,\s*(?:"(?:{others})"\s*:|(?:{others})=["\[])', prose)
    is_stray = as_code is not None and prose.count('"', 0, as_code.start()) % 2 == 0
    return is_stray or re.search(as_tag, prose) is not None
