"""This module finds credentials, card numbers and national ids, without ever repeating them."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from gitmemo.errors import SecretError
from gitmemo.model import secret_formats, secret_numbers, secret_places
from gitmemo.model.memory import derived_id
from gitmemo.model.secret_formats import CARD, NAME_CUE, NATIONAL_ID, Span
from gitmemo.model.text import word_set

REDACTED = "[redacted]"

# One of gitmemo's own fields is no reason to look closer, if it holds plain words, a time or an id.
_OWN_FIELD = r"""(?x:
    (?: id | type | scope | key | tags | author | source | session | branch | commit | created
      | updated | expires ) :\ ["\[]?
    (?: [a-z0-9]{10,12} | \d{4}-[\d-]{5}T[\d:]{8}Z | \w{8}-\w{4}-\w{4}-\w{4}-\w{12}
      | (?: [a-z]{1,14}+ \d? (?: [./@_-] | ,\ | \b ) ){1,8}+ ) ["\]]? )"""
_OWN_LINES = rf"\n(?:{_OWN_FIELD}\n)+"
# These names are often joined to other words, and the rarer ones stand alone or in camel case.
_NAME_STEMS = ("pass", "pw", "secret", "token", "key", "cred", "auth")
_RARE_NAMES = word_set("""psk jwt salt pepper cookie bearer login hmac recovery senha sessid
    sessionid phpsessid jsessionid signature sig pat pin mnemonic phrase clave wachtwoord
    kennwort""")
# Translating bytes is many times faster than any pattern, so the first look at a text uses tables.
_LETTERS = re.sub(b"[^a-z]", b" ", bytes(range(256)).lower())
_SHAPES = bytes.maketrans(
    b"abcdefghijklmnopqrstuvwxyz_+-ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    b"a" * 29 + b"A" * 26 + b"0" * 10,
)
_ONE_SHAPE = bytes.maketrans(b"A0", b"aa")
_SHORTEST_TOKEN = b"a" * 15
_FEWEST_DIGITS = 4


class Secret(NamedTuple):
    kind: str
    line: int
    start: int
    end: int
    fingerprint: str


def find(text: str, allowed: Collection[str] = (), *, shared: bool = True) -> list[Secret]:
    """Return the secrets in `text`, in order, except those whose fingerprint is `allowed`.

    Card and national id numbers count only in a text that is `shared`.
    """
    found, _ = _scan(text, shared)
    return [secret for secret in found if secret.fingerprint not in allowed]


def fingerprints(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(secret.fingerprint for secret in find(text)))


def refuse(text: str, allowed: Collection[str] = (), *, shared: bool = True) -> None:
    kinds = [secret.kind for secret in find(text, allowed, shared=shared)]
    # A credential is named first, since the personal scope would refuse it as well.
    if credentials := [kind for kind in kinds if kind not in (CARD, NATIONAL_ID)]:
        raise SecretError(
            f"That holds what looks like a secret ({credentials[0]}), so it was not saved.",
            "Say where the secret is kept instead. For a false alarm, add --allow-secret.",
        )
    if kinds:
        raise SecretError(
            f"That holds what looks like a {kinds[0]}, so it was not saved for the team.",
            "Keep it to yourself with --scope personal. For a false alarm, add --allow-secret.",
        )


def redact(value: Any, allowed: Collection[str] = (), *, shared: bool = True) -> Any:
    """Return a text, or any JSON value, with its secrets replaced."""
    if isinstance(value, dict):
        return {name: _redact_field(name, item, allowed, shared) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item, allowed, shared=shared) for item in value]
    if isinstance(value, str):
        # Taking one secret out can bring another within reach of a name.
        while (redacted := _redact_once(value, allowed, shared)) != value:
            value = redacted
    return value


def _redact_field(name: object, item: Any, allowed: Collection[str], shared: bool) -> Any:
    """Redact a field as it will be written, since its name may be what marks it as a secret."""
    if not isinstance(item, str):
        return redact(item, allowed, shared=shared)
    label = f"{name}: "
    if re.fullmatch(_OWN_FIELD, label + item):
        return item
    line = redact(label + item, allowed, shared=shared)
    return line[len(label) :] if line.startswith(label) else redact(item, allowed, shared=shared)


def _redact_once(text: str, allowed: Collection[str], shared: bool) -> str:
    found, spans = _scan(text, shared)
    if not found:
        return text
    # All of a value goes, even where only a part of it gave the fingerprint.
    refused = _mask(text, ((s.start, s.end, s.kind) for s in found if s.fingerprint not in allowed))
    hidden = _mask(text, (span for span in spans if _meets(refused, span)))
    pieces, position = [], 0
    for run in re.finditer(b"\x01+", hidden):
        pieces += [text[position : run.start()], REDACTED]
        position = run.end()
    return "".join(pieces) + text[position:]


def _scan(text: str, shared: bool) -> tuple[list[Secret], list[Span]]:
    """Return the secrets, and the spans of all rules that matched, which may overlap."""
    # Few texts hold a secret, so each family of rules runs only where a quick look finds its sign.
    notable = re.sub(_OWN_LINES, "\n", text) if text.startswith("---\n") else text
    encoded = notable.encode(errors="replace")
    words, shape = encoded.translate(_LETTERS).decode().split(), encoded.translate(_SHAPES)
    lower = text.replace("İ", "I").lower()  # Only this letter would grow, and shift positions.
    exact: list[Span] = []
    loose: list[Span] = []
    others = list(secret_places.find(text, lower, words))
    if _SHORTEST_TOKEN in shape.translate(_ONE_SHAPE) or "-----" in text:
        exact += secret_formats.find_exact(text, lower)
        if (b"0" in shape or b"aA" in shape) and secret_formats.may_hold_token(text):
            others += secret_formats.find_tokens(text)
            loose += secret_formats.find_loose_tokens(text, lower)
    if _has_name(notable, words, is_camel_case=b"aA" in shape):
        from gitmemo.model import secret_names

        others += secret_names.find(text, lower)
    has_digits = shape.count(b"0") >= _FEWEST_DIGITS or not text.isascii()
    numbers = list(secret_numbers.find(text, lower)) if shared and has_digits else []
    if not (exact or others or loose or numbers):
        return [], []
    # The surer rules decide where a secret starts and ends, and so what its fingerprint is.
    credentials = _mask(text, exact + others)
    parts = [part for part in secret_formats.fingerprinted_parts(text) if _meets(credentials, part)]
    spans = [*sorted(exact + parts), *sorted(others), *sorted(numbers), *loose]
    found, line, position = [], 1, 0
    for start, end, kind in sorted(_without_overlaps(text, spans)):
        line += text.count("\n", position, start)
        position = start
        found.append(Secret(kind, line, start, end, derived_id(text[start:end])))
    return found, spans


def _has_name(text: str, words: list[str], is_camel_case: bool) -> bool:
    lower = text.lower()
    if any(map(lower.__contains__, _NAME_STEMS)) or not _RARE_NAMES.isdisjoint(words):
        return True
    return (is_camel_case or not text.isascii()) and bool(re.search(NAME_CUE, lower))


def _without_overlaps(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Yield each span that overlaps none of those yielded before it."""
    taken = bytearray(len(text))
    for start, end, kind in spans:
        if not _meets(taken, (start, end, kind)):
            taken[start:end] = b"\x01" * (end - start)
            yield start, end, kind


def _meets(mask: bytearray, span: Span) -> bool:
    return mask.find(1, span[0], span[1]) >= 0


def _mask(text: str, spans: Iterable[Span]) -> bytearray:
    """Return one byte for each character, which is 1 inside a span."""
    mask = bytearray(len(text))
    for start, end, _ in spans:
        mask[start:end] = b"\x01" * (end - start)
    return mask
