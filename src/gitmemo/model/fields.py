"""This module checks the loose fields of a header, an import or a caller, and makes a Memory."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from gitmemo.errors import InvalidError
from gitmemo.model import timestamps
from gitmemo.model.memory import LIST_FIELDS, SCOPES, STATUSES, Memory, Rival, type_of
from gitmemo.model.text import clean, did_you_mean, one_line

MAX_TEXT_BYTES = 64 * 1024
MAX_NESTING = 16
_MAX_NAME_LENGTH = 200
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "y": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False, "n": False}
_SCOPE_OWNERS = {"personal": "project", "branch": "branch", "session": "session"}
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Fields(TypedDict, total=False):
    """`remember` and `edit` take these fields. docs/format.md says what each means."""

    type: str | None
    scope: str | None
    title: str | None
    description: str | None
    category: str | None
    key: str | None
    pinned: bool | None
    tags: Sequence[str] | None
    paths: Sequence[str] | None
    commands: Sequence[str] | None
    confidence: float | None
    importance: float | None
    author: str | None
    edited_by: str | None
    source: str | None
    project: str | None
    session: str | None
    branch: str | None
    commit: str | None
    anchors: Sequence[str] | None
    created: str | None
    updated: str | None
    expires: str | None
    status: str | None
    superseded_by: str | None
    reason: str | None
    rivals: Sequence[Rival] | None
    resolved: Sequence[str] | None
    distinct_from: Sequence[str] | None
    allowed_secrets: Sequence[str] | None
    extra: Mapping[str, Any]  # These are fields of your own, which the format does not know.


class EditedFields(Fields, total=False):
    text: str


def flattened(given: Mapping[str, Any], options: Sequence[str] = ()) -> dict[str, Any]:
    """Check the names of a caller's fields, and return them side by side with its extra ones.

    `options` are the other arguments that the caller may have meant.
    """
    values = dict(given)
    extra = values.pop("extra", None) or {}
    if not isinstance(extra, Mapping) or not all(isinstance(name, str) for name in extra):
        raise InvalidError("Bad extra: it must map names to values.", field="extra")
    for name in values:
        if name in ("id", "file"):
            hint = "To change a memory that exists, use edit(ID, ...)."
            raise InvalidError(f"gitmemo chooses a memory's {name} itself.", hint, field=name)
        if name not in _READERS:
            hint = did_you_mean(name, [*EditedFields.__annotations__, *options])
            hint = hint or "Give a field of your own in extra={...}."
            raise InvalidError(f"There is no field '{one_line(name, 40)}'.", hint, field=name)
    for name in extra:
        if name.strip().lower() in _READERS:
            hint = "Give it as an argument of its own."
            raise InvalidError(f"'{one_line(name, 40)}' is not an extra field.", hint, field=name)
    return {**values, **extra}


def build(fields: Mapping[str, Any], base: Memory) -> Memory:
    """Return `base` with `fields` set. None resets a field, and unknown ones go into `extra`."""
    values: dict[str, Any] = {}
    extra = dict(base.extra)
    for spelled, value in fields.items():
        name = spelled.strip().lower()
        try:
            if name not in _READERS:
                extra[spelled] = _extra_value({spelled: value}, depth=1)[spelled]
            elif name in values:
                raise InvalidError("it is given twice.")
            elif name == "text" or (value is not None and value != ""):
                values[name] = _READERS[name](value)
            elif name == "importance":
                values[name] = None
            elif name != "id":
                values[name] = Memory._field_defaults[name]
        except InvalidError as error:
            message = f"Bad {one_line(name, 40)}: {error.message}"
            raise InvalidError(message, error.hint, field=spelled) from None
    follows_type = base.importance == type_of(base.type).importance
    if values.get("importance", None if follows_type else base.importance) is None:
        values["importance"] = type_of(values.get("type", base.type)).importance
    return base._replace(**values, extra=extra or Memory._field_defaults["extra"])


def check_complete(memory: Memory) -> None:
    """Raise if the memory has no text, or lacks the field that its scope needs."""
    if not memory.text:
        raise InvalidError("It has no text.", "Say what to remember.")
    owner = _SCOPE_OWNERS.get(memory.scope)
    if owner and not getattr(memory, owner):
        raise InvalidError(f"The scope '{memory.scope}' needs a {owner}.", field="scope")


def boolean(value: Any) -> bool:
    spelled = _string(value).strip().lower()
    if spelled not in _BOOLEANS:
        raise InvalidError(f"'{one_line(spelled, 40)}' is neither true nor false.")
    return _BOOLEANS[spelled]


def whole_number(value: Any) -> int:
    spelled = str(value).strip()
    if not spelled.isdecimal() or len(spelled) > 6:
        raise InvalidError(f"{value!r} is not a whole number below a million.")
    return int(spelled)


def string_list(value: Any) -> tuple[str, ...]:
    """Read a list, a single item, or a JSON list that a caller passed as a string."""
    items: list[str] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        spelled = "" if item is None else _string(item).strip()
        items += _json_strings(spelled) if spelled.startswith('["') else [spelled]
    return tuple(dict.fromkeys(filter(None, items)))


def _string(value: Any) -> str:
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    if not isinstance(value, str):
        raise InvalidError("it must be text.")
    if "\0" in value or (not value.isascii() and re.search("[\ud800-\udfff]", value)):
        raise InvalidError("it is not UTF-8 text.", "Save it as UTF-8.")
    return value


def _text(value: Any) -> str:
    text = "" if value is None else _string(value)
    if not text.strip():
        raise InvalidError("it is empty.", "Say what to remember.")
    text = clean(text)
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise InvalidError("it is over the limit of 64 KiB.", "Split it into several memories.")
    return text


def _name(value: Any) -> str:
    name = _string(value).strip().lower()
    if not _NAME.fullmatch(name):
        raise InvalidError(f"'{one_line(name, 40)}' is not one word of letters, digits, - and _.")
    return name


def _one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        choice = _string(value).strip().lower()
        if choice not in choices:
            raise InvalidError(f"'{one_line(choice, 40)}' is not one of {', '.join(choices)}.")
        return choice

    return read


def _fraction(value: Any) -> float:
    spelled = _string(value).strip().replace(",", ".")
    try:
        number = float(spelled[:-1]) / 100 if spelled.endswith("%") else float(spelled)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise InvalidError(f"'{one_line(spelled, 40)}' is not a number from 0 to 1.")
    return number


def _json_strings(spelled: str) -> tuple[str, ...]:
    try:
        return string_list(json.loads(spelled))
    except ValueError:
        return (spelled,)


def _tags(value: Any) -> tuple[str, ...]:
    return string_list([tag for item in string_list(value) for tag in item.split(",")])


def _rivals(value: Any) -> tuple[Rival, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    rivals = [item._asdict() if isinstance(item, Rival) else item for item in items]
    if not all(isinstance(rival, dict) for rival in rivals):
        raise InvalidError("each needs a text and an author.")
    return tuple(
        Rival(_text(r.get("text")), _string(r.get("author") or "") or None) for r in rivals
    )


def _extra_value(value: Any, depth: int) -> Any:
    if isinstance(value, list | tuple | dict) and depth > MAX_NESTING:
        raise InvalidError(f"it is nested more than {MAX_NESTING} levels deep.")
    if isinstance(value, list | tuple):
        return [_extra_value(item, depth + 1) for item in value]
    if isinstance(value, dict):
        if any(len(_string(name)) > _MAX_NAME_LENGTH for name in value):
            raise InvalidError(f"a field's name is over {_MAX_NAME_LENGTH} characters.")
        return {_string(name): _extra_value(item, depth + 1) for name, item in value.items()}
    is_finite_number = isinstance(value, int | float) and abs(value) < float("inf")
    return value if value is None or is_finite_number else _string(value)


# This table comes last because it names the functions above.
_READERS: dict[str, Callable[[Any], Any]] = {
    **{name: _string for name in Memory._fields if name != "extra"},
    **dict.fromkeys(LIST_FIELDS, string_list),
    **dict.fromkeys(("id", "type", "superseded_by"), _name),
    **dict.fromkeys(("confidence", "importance"), _fraction),
    **dict.fromkeys(("created", "updated", "expires"), lambda v: timestamps.parse(_string(v))),
    "text": _text,
    "tags": _tags,
    "key": lambda value: _string(value).strip() or None,
    "scope": _one_of(SCOPES),
    "status": _one_of(STATUSES),
    "pinned": boolean,
    "rivals": _rivals,
}
