"""This module chooses the path of a memory's file, and reads and writes its bytes."""

import json
import re
import unicodedata
from functools import lru_cache
from typing import Any

from gitmemo.errors import InvalidError
from gitmemo.model import fields
from gitmemo.model.memory import COMMON_FIELDS, Memory, derived_id, is_generated_id, type_of
from gitmemo.model.text import decode_text

MAX_FILE_BYTES = 256 * 1024
_SLUG_LENGTH = 40
_SLUG_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789-"
_SLUG_WORD = re.compile("[a-z0-9]+")
_TIMES = ("created", "updated", "expires")
_ALWAYS_WRITTEN = ("id", "type", "scope")

# Anything that some YAML reader might take for other than this very text is quoted instead.
_PLAIN = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)(?![\d_]|\Z)\w[\w./@*+ -]*(?<! )"
    r"|(?!0[xob])[0-9]+[a-df-z][a-z0-9]*"
)
_RAW_IN_JSON_ONLY = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)
}


def new_path(memory: Memory) -> str:
    """Choose a path. A folder for each first character of an id keeps git's trees small."""
    slug = _slug(memory.title or memory.text) or "memory"
    if len(slug) > _SLUG_LENGTH:
        slug = slug[: _SLUG_LENGTH + 1].rsplit("-", 1)[0][:_SLUG_LENGTH]
    return f"memories/{memory.id[0]}/{slug}-{memory.id}.md"


def is_named_after(memory: Memory) -> bool:
    """Return whether the words in a standard path are still in the memory's title or text."""
    slug = memory.file.rpartition("/")[2].removesuffix(f"-{memory.id}.md")
    return slug == "memory" or any(
        slug in _slug(text) for text in (memory.title or "", memory.text)
    )


def is_standard_path(path: str, memory_id: str) -> bool:
    """Return whether `new_path` could have given this path to that id."""
    folder, _, name = path.rpartition("/")
    slug = name.removesuffix(f"-{memory_id}.md")
    is_slug = 0 < len(slug) <= _SLUG_LENGTH and not slug.strip(_SLUG_CHARACTERS)
    return folder == f"memories/{memory_id[0]}" and slug != name and is_slug


def is_memory_path(path: str) -> bool:
    return path.startswith("memories/") and path.lower().endswith(".md") and "/." not in path


def render(memory: Memory) -> bytes:
    lines = [
        f"{to_yaml(name) if name in memory.extra else name}: {value}\n"
        for name, value in _header(memory).items()
    ]
    return _document("".join(lines), memory.text)


def parse(path: str, content: bytes, scope: str = "project", was: Memory | None = None) -> Memory:
    """Read a file. With no header it is a new memory in `scope`, or new text for what it `was`."""
    from gitmemo.model import header

    source, body = header.split(decode(content))
    values = header.load(source) if source else {}
    # These two names come from the file itself, so in a header they are unknown keys.
    shadowed = {name: values.pop(name) for name in list(values) if name.lower() in ("text", "file")}
    for name in ("commands", "anchors"):
        if _is_nested(values.get(name)):  # It is someone's own field of the same name.
            shadowed[name] = values.pop(name)
    if source is not None or was is None:
        was = Memory("" if values.get("id") else _id_from(path), "", path, scope=scope)
    try:
        memory = fields.build(
            values | {"text": body}, was._replace(extra={**was.extra, **shadowed})
        )
        fields.check_complete(memory)
    except InvalidError as error:
        error.line = header.line_of(source or "", error.field)
        raise
    return memory


def rewrite(content: bytes, old: Memory, new: Memory, comments_from: bytes = b"") -> bytes:
    """Return `content`, which reads as `old`, changed to read as `new` with its comments kept."""
    if content == render(old) and not comments_from:
        return render(new)
    from gitmemo.model import header

    source, _ = header.split(decode(content))
    if source is None:
        return render(new)
    before, after = _header(old), _header(new)
    present = {name.lower() for name in header.load(source)}
    changes = {
        name: after.get(name)
        for name in after | before
        if before.get(name) != after.get(name) or name in set(_ALWAYS_WRITTEN) - present
    }
    edited = header.edit(source, changes) if changes else source.lstrip("\n")
    return _document(header.with_comments(edited, comments(comments_from)), new.text)


def comments(content: bytes) -> list[str]:
    from gitmemo.model import header

    return header.comments(header.split(decode(content))[0] or "")


def decode(content: bytes) -> str:
    if len(content) > MAX_FILE_BYTES:
        raise too_large()
    return decode_text(content)


def too_large() -> InvalidError:
    return InvalidError("The file is over the limit of 256 KiB.", "Split it or shorten it.")


def to_yaml(value: Any) -> str:
    if isinstance(value, str):
        if _PLAIN.fullmatch(value):
            return value
        return json.dumps(value, ensure_ascii=False).translate(_RAW_IN_JSON_ONLY)
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_yaml(k)}: {to_yaml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(to_yaml, value)) + "]"
    return json.dumps(value)


def _slug(text: str) -> str:
    start = text[:200]
    if not start.isascii():
        start = unicodedata.normalize("NFKD", start).encode("ascii", "ignore").decode()
    return "-".join(_SLUG_WORD.findall(start.lower()))


def _is_nested(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, list | dict) for item in items)


def _header(memory: Memory) -> dict[str, str]:
    extra = {name: to_yaml(value) for name, value in memory.extra.items()}
    return {"id": to_yaml(memory.id), **_common_header(memory.common_fields), **extra}


@lru_cache(maxsize=64)
def _common_header(values: tuple[Any, ...]) -> dict[str, str]:
    given = dict(zip(COMMON_FIELDS, values, strict=True))
    defaults = {**Memory._field_defaults, "importance": type_of(given["type"]).importance}
    return {
        name: str(value) if name in _TIMES else to_yaml(value)
        for name, value in given.items()
        if name in _ALWAYS_WRITTEN or value != defaults[name]
    }


def _document(header: str, text: str) -> bytes:
    return f"---\n{header}---\n{text}\n".encode()


def _id_from(path: str) -> str:
    suffix = path[-13:-3]
    is_ours = is_generated_id(suffix) and is_standard_path(path, suffix)
    return suffix if is_ours else derived_id(path)
