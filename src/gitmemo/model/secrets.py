"""This module finds credentials in text, without ever repeating them."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from gitmemo.errors import SecretError
from gitmemo.model.memory import derived_id

REDACTED = "[redacted]"


_WORD_START = r"(?<![A-Za-z0-9])"
_MIXED = r"(?=[\w+/=.-]{0,200}\d)(?=[\w+/=.-]{0,200}[A-Za-z])"

# A pattern is compiled and run only where one of its lower-case cues occurs.
_PATTERNS = (
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"(gh[pousr]_[A-Za-z0-9]{20,})"),
    ("GitHub token", ("github_pat_",), r"(github_pat_\w{22,})"),
    ("GitLab token", ("glpat-",), r"(glpat-[\w-]{20,})"),
    ("AWS access key", ("akia", "asia"), r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("Google API key", ("aiza",), r"(AIza[\w-]{35})"),
    ("Slack token", ("xox",), r"(xox[abeprs]-[A-Za-z0-9-]{10,})"),
    ("Slack webhook", ("hooks.slack",), r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    ("Stripe key", ("k_live_",), r"([sr]k_live_[A-Za-z0-9]{16,})"),
    ("API key", ("sk-",), _WORD_START + r"(sk-(?:(?:ant|proj)-[\w-]{20,}|[A-Za-z0-9]{20,}))"),
    ("npm token", ("npm_",), r"(npm_[A-Za-z0-9]{36})"),
    ("PyPI token", ("pypi-",), r"(pypi-AgE[\w-]{40,})"),
    ("Hugging Face token", ("hf_",), _WORD_START + r"(hf_[A-Za-z0-9]{30,})"),
    ("JSON web token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"),
    (
        "private key",
        ("private key",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z))",
    ),
    (
        "password in a URL",
        ("://",),
        r"://([^\s/:@\[]{0,100}):((?!\1@|(?i:pass(?:word|wd)?|pwd|secret|token|x+)@)"
        r"[^\s/@$<{*\[%][^\s/@]{2,200})@",
    ),
    ("bearer token", ("bearer ",), rf"(?i:bearer) +{_MIXED}([\w+/=.-]{{24,}})"),
    (
        "password or key",
        ("passw", "secret", "token", "key"),
        r"(?i:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_ -]?key)"
        rf"[\\\"']{{0,2}} ?(?:[:=]|is) ?[\\\"']{{0,2}}{_MIXED}"
        r"([A-Za-z0-9+/=]{16,}+)(?![(_])",
    ),
)
_RULES = {cue: (kind, pattern) for kind, cues, pattern in _PATTERNS for cue in cues}


class Secret(NamedTuple):
    kind: str
    line: int
    start: int
    end: int
    fingerprint: str


def find(text: str, allowed: Collection[str] = ()) -> list[Secret]:
    """Return the credentials in `text`, in order, except those whose fingerprint is `allowed`."""
    cues = list(filter(text.lower().__contains__, _RULES))
    if not cues:
        return []
    spans = sorted(
        (*match.span(match.re.groups), kind)
        for kind, pattern in set(map(_RULES.__getitem__, cues))
        for match in re.finditer(pattern, text)
    )
    found: list[Secret] = []
    line, line_start, covered = 1, 0, 0
    for start, end, kind in spans:
        if start >= covered:
            line += text.count("\n", line_start, start)
            line_start, covered = start, end
            found.append(Secret(kind, line, start, end, derived_id(text[start:end])))
    return [secret for secret in found if secret.fingerprint not in allowed]


def fingerprints(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(secret.fingerprint for secret in find(text)))


def refuse(text: str, allowed: Collection[str] = ()) -> None:
    if found := find(text, allowed):
        raise SecretError(
            f"That holds what looks like a secret ({found[0].kind}), so it was not saved.",
            "Say where the secret is kept instead. For a false alarm, add --allow-secret.",
        )


def redact(value: Any, allowed: Collection[str] = ()) -> Any:
    """Return a text, or any JSON value, with its credentials replaced."""
    if isinstance(value, dict):
        return {name: redact(item, allowed) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item, allowed) for item in value]
    if isinstance(value, str):
        for secret in reversed(find(value, allowed)):
            value = value[: secret.start] + REDACTED + value[secret.end :]
    return value
