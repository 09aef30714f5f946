"""This module finds credentials that are known by their own format, wherever they are."""

import re
from collections.abc import Iterator

from gitmemo.model.secret_values import is_masked, is_token, looks_random

Span = tuple[int, int, str]  # A span holds a start, an end and a kind.

CARD, NATIONAL_ID = "card number", "national id number"
# Every name of a secret holds one of these.
NAME_CUE = (
    r"pass|pw|psk|secret|token|key|cred|jwt|salt|pepper|cookie|bearer|login|hmac|recovery|senha"
    r"|auth(?!or\b)|sess(?:ion)?id|signature|(?:pat|pin|sig)\b|pat_|mnemonic|phrase|clave"
    r"|wachtwoord|kennwort|密码|密碼|口令|密钥|パスワード|비밀번호|пароль|contraseña"
)

_WORD_START = r"(?<![A-Za-z0-9])"
_MIXED = r"(?=[\w+/=.-]{0,200}\d)(?=[\w+/=.-]{0,200}[A-Za-z])"

# Stores hold fingerprints of what the last group of these patterns matched, so it must not change.
_FORMATS = (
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
)
# These find nothing on their own. They say which part of a found value gives its fingerprint.
_FINGERPRINTED_PARTS = {
    "password in a URL": (
        r"://([^\s/:@\[]{0,100}):((?!\1@|(?i:pass(?:word|wd)?|pwd|secret|token|x+)@)"
        r"[^\s/@$<{*\[%][^\s/@]{2,200})@"
    ),
    "bearer token": rf"(?i:bearer) +{_MIXED}([\w+/=.-]{{24,}})",
    "password or key": (
        r"(?i:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_ -]?key)"
        rf"[\\\"']{{0,2}} ?(?:[:=]|is) ?[\\\"']{{0,2}}{_MIXED}"
        r"([A-Za-z0-9+/=]{16,}+)(?![(_])"
    ),
}
_RULES = {cue: (kind, pattern) for kind, cues, pattern in _FORMATS for cue in cues}

# A long random run after one of these prefixes is some service's token.
_PREFIXES = """sk- sk_ rk_test_ whsec_ SG. GOCSPX- ya29. 1//0 hvs. hvb. dckr_pat_ dop_v1_ doo_v1_
    shpat_ shpss_ shpca_ xapp- glrt- gldt- glptt- glsa_ glc_ gsk_ xai- pplx- r8_ lin_api_ ntn_
    secret_ sntrys_ sntryu_ sq0atp- sq0csp- PMAK- NRAK- ATATT ATBB dapi dp.st. dp.pt. pul- sbp_
    pscale_ tskey- figd_ nfp_ fo1_ rubygems_ xkeysib- lsv2_ pat- AKCp AGE-SECRET-KEY-"""
_ANY_PREFIX = "|".join(map(re.escape, _PREFIXES.split()))
_PREFIXED = rf"(?<![\w+/.-])(?:{_ANY_PREFIX})[\w.+/=-]{{20,}}(?<!\.)"
_UNPREFIXED = r"""(?x)
      (?: /api/webhooks/\d+/ | /IncomingWebhook/ | hooks\.slack\.com/(?:triggers|workflows)/ )
      ([\w/-]{30,})
    | (?<!\d) (\d{8,10}:AA[\w-]{32,})  # This is the form of a Telegram bot's token.
    | (?<![\w-]) ([MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,})  # And this is Discord's.
"""

# A loose token is a long word with a digit, which is no part of a URL or of a longer value.
_LOOSE_TOKEN = r"""(?x) (?<![^\s"'`*(\[|=:,>]) (?![/.]) (?=[\w+/.~-]{0,60}\d)
    [\w+/~-] [\w+/.~-]{18,400} [\w+/~-] ={0,2}+ (?= [.:]?(?:\s|$) | [\\"'`*)\]|,;<] )
"""
_SHORTEST_MATCH = 20  # None of the three patterns above matches fewer characters.
_REACH = 160  # Words that are more characters away say little about a token.
_SUGGESTION = r"""(?x) (?<!\n)key | token(?!iz) | secret | passw | cred | auth(?!or) | bearer
    | \bapi\b | log\ ?in | \bsign | hmac | crypt | cipher | unlock | otp | [2m]fa\b | akia
"""
_MEANS = (" with ", " using ", " via ", " with `", " using `")
_HARMLESS = r"""(?: hash | digest | checksum | (?:finger|thumb)print | public | integrity | socket
    | (?<![a-z]) (?: sha\d* | md5 | h1 | etag | commit | rev(?:ision)? | \w{0,9}(?<!val)id | nonce
        | trace\w* | request(?=\ ) | build | version | cursor | site | cache | idempotency | iv
        | publishable | pub(?:key)? | peer | recipient | dkim\d? | ssh-\w+ | kms | page | next | pod
        | \w*sheet | doc(?:ument)? | folder | file | project_?key | verify_key ) s? (?![a-z]) )"""
# Certificates span many lines, and gitmemo's own fields hold ids.
_HARMLESS_BEFORE = rf"""(?x) {_HARMLESS} (?: (?! secret | private | akia | with ) [^\n,;] ){{0,30}}
    \n? $ | (?: ----- | [a-z0-9+/]{{60}} ) \W{{1,9}} n? $ | (?: session | change ) \W{{2,4}} $
"""
_HARMLESS_AFTER = (
    rf"(?x) \W{{0,3}} (?: is\ | as\ )? (?: the\ | an?\ | its\ ) (?: \w+\ )? {_HARMLESS}"
)


def find_exact(text: str, lower: str) -> Iterator[Span]:
    # A pattern is compiled and run only where one of its lower-case cues occurs.
    for kind, pattern in {_RULES[cue] for cue in filter(lower.__contains__, _RULES)}:
        for match in re.finditer(pattern, text):
            if _has_key_material(match[1]) if kind == "private key" else not _is_sample(match[1]):
                yield *match.span(1), kind


def may_hold_token(text: str) -> bool:
    """The patterns of tokens are slow and match no space, so try them on the long words alone."""
    long_words = " ".join([word for word in text.split() if len(word) >= _SHORTEST_MATCH])
    return any(re.search(pattern, long_words) for pattern in (_LOOSE_TOKEN, _PREFIXED, _UNPREFIXED))


def find_tokens(text: str) -> Iterator[Span]:
    for pattern in (_PREFIXED, _UNPREFIXED):
        for match in re.finditer(pattern, text):
            group = match.lastindex or 0
            if looks_random(match[group]) and not is_masked(match[group]):
                yield *match.span(group), "API token"


def find_loose_tokens(text: str, lower: str) -> Iterator[Span]:
    """Yield tokens of no known format, where the words around them suggest a credential."""
    for match in re.finditer(_LOOSE_TOKEN, text):
        start, end = match.span()
        before, after = lower[max(start - _REACH, 0) : start], lower[end : end + _REACH]
        is_suggested = re.search(_SUGGESTION, before + match[0].lower() + after)
        if not (is_suggested or before.endswith(_MEANS)) or not is_token(match[0]):
            continue
        if not re.search(_HARMLESS_BEFORE, before) and not re.match(_HARMLESS_AFTER, after):
            yield start, end, "token or key"


def fingerprinted_parts(text: str) -> Iterator[Span]:
    for kind, pattern in _FINGERPRINTED_PARTS.items():
        for match in re.finditer(pattern, text):
            yield *match.span(match.re.groups), kind


def _is_sample(token: str) -> bool:
    return bool(re.search(r"(?i)x{10}|0{16}|example|your[_-]", token))


def _has_key_material(block: str) -> bool:
    """Return whether more than a key's first line is there, since notes often quote that alone."""
    body = block.split("-----", 2)[2]
    is_encoded = re.fullmatch(r"\s*+[A-Za-z0-9+/=][A-Za-z0-9+/=\r\n]*+(?:-----END.*)?", body)
    return bool(is_encoded or re.search(r"[A-Za-z0-9+/]{32}", body))
