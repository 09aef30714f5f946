"""This module finds values given to a secret's name, in settings, code, headers and prose.

The surer the name and the link between the two, the less random the value has to look.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gitmemo.model import secret_values as values
from gitmemo.model.secret_formats import NAME_CUE, Span
from gitmemo.model.text import word_set

# A name counts by how it ends. The "words" must stand alone, as in db_pass but not in bypass.
_PASSWORD_ENDINGS = ("password", "passwd", "passwort", "passphrase", "passcode", "pwd")
_PASSWORD_WORDS = word_set("""pass pw psk pin senha passe dbpass pgpass sshpass storepass keypass
    requirepass adminpass rootpass userpass bindpw rootpw masterauth authtok clave wachtwoord
    kennwort mnemonic""")
_TOKEN_WORDS = word_set("pat cred creds credential credentials bearer authorization")
_SECRET_KEYS = word_set("""api access secret private priv signing encryption master app auth account
    client license licence subscription shared admin hmac jwt service role deploy session
    application unseal recovery aes""")
_VAGUE_WORDS = word_set("""keys auth login jwt hmac salt pepper sig signature cookie tokens
    secrets""")
# These words may follow a secret's name without changing what it names.
_SUFFIXES = word_set("""prod production staging stage dev test qa live local ci old new v value base
    data string str plain plaintext raw hex b primary secondary backup admin ro rw""")
# After these words, a key is an identifier that anyone may know.
_HARMLESS_KEYS = word_set("""pub publishable site cache idempotency primary foreign partition sort
    row object gpg pgp recv host kms project issue dedup lock socket""")
_HARMLESS = word_set("page next continuation cursor allow allowed")
# Before these words, a name is about a secret without holding it.
_ATTRIBUTES = word_set("""id ids pub sid uuid guid arn name url uri path file dir hash hashed sha md
    digest fingerprint checksum thumbprint version ref address contract regex pattern chars commit
    error""")

# Most sentences about secrets have none of this near the name, which spares compiling the rest.
_SIGN_OF_A_VALUE = r"""[:=>|"'`：!@#$%&*]|\d|[\w.-]{14}"""
_SIGN_OF_A_KEY = r"(?=\S{16})\S*?[\dA-Z]"

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_KINDS = {"password": "password", "token": "token or key", "vague": "token or key"}

_CLOSE = r"""[\\"'`*\]]{0,4}"""
_QUOTED = r"""(?=\\?["'])"""
_TYPE = r"(?: :\ ?&?[\w\[\]]{1,20} | \ string )(?=\ =)"
_SCHEME = r"(?: (?i: bearer | basic | token | api-?key | key | bot | ssws | oauth | splunk )\ + )?"
# Each link leads from the end of a name to the start of its value.
_SETTING = rf"""(?x)
      {_CLOSE} (?:{_TYPE})? [ \t]{{0,40}} (?: [=!]==? | := | => | \??= | :- | :(?![:?]) | ： | <- )
      (?: \*\*\ )? [ \t]{{0,40}} (?: [|>]-?\n\ {{1,40}} )?
    | {_CLOSE} [\s,{{]{{1,40}} ["']? (?i: \w{{0,12}}value | default ) ["']? \ {{0,9}} [:=] \ ?
    | "? (?: \ [\w:]{{1,20}}="[^"\n]{{0,80}}" )? > (?: <!\[CDATA\[ | (?= [^<\n]{{1,200}} </ ) )
    | </key> \s{{0,40}} <string>
"""
_ARGUMENT = rf"""(?x)
    \( {_QUOTED} | ["'] ,\ ? {_QUOTED} | ["'\])]{{0,2}} \ (?: \|\| | \?\? | \?: | or )\ {_QUOTED}
"""
_SENTENCE = rf"""(?x)
    {_CLOSE}
    (?: \ (?: for | of | on | to | in | at | from ) (?: \ [\w`'@/.-]{{1,40}}(?<!\.) ){{1,7}}?
      | \ \([^()\n]{{1,40}}\) )??
    (?: \ (?: (?:(?:is|was|has\ been)\ )? (?:\w{{1,9}}ed\ |(?:re)?set\ )? to
            | is | was | are | ist | lautet | es | est )
        (?: \ (?: now | still | just | currently | always ) )? :?\ | [*]*:[*]*\s{{1,9}}
      | \ (?: = | -+>? | [→–—|] | as )\ | [是为] )
"""
_SPACE = rf"(?x) {_CLOSE} [ \t]{{1,40}}"
# An unquoted value also ends at an escaped line end, a closing tag or the next parameter. Google's
# app passwords are the one kind with spaces.
_BARE = r"""
      (?: [a-z]{4}\ ){3} [a-z]{4} (?=\n|$)
    | (?: (?! \\[n"] | </ | \]\]> | [;&,][\w-]{2,30}= ) [^\s"'`”’，。] ){1,128}
"""
_VALUE = rf"""(?x)
    (?: [bfru@N]? (?P<quote> \\?["'] | ` | \*\* ) {_SCHEME}
        (?P<quoted> [^\n]{{1,128}}? ) (?P=quote)
      | \\?["'`“‘]? {_SCHEME} (?P<bare> {_BARE} ) )
"""
_ABOUT_SOMETHING_ELSE = r"""(?xi)
    (?:\b|_) (?: ids? | sha\d* | fix\w* ) \b | hash | digest | commit | fingerprint | checksum
    | public | ssh- | \[redacted | [.!?]\s
"""
# A passphrase without quotes is told from a sentence by its words, and by ending where they do.
_PHRASE = r"(?: is|[*]*:[*]*| ?=) ((?:[a-z]{3,12} ){3,23}[a-z]{3,12})(?=[.,]?(?:\n|$)|\. )"
_MEMORY_ID = r"\(?[a-z2-7]{10}\)?"  # Lists and commit messages put ids beside any word.
_COMMIT_OR_GPG_KEY = r"[0-9a-f]{7,12}|[0-9A-F]{16}"
_INTRODUCTION = (
    r"""(?:\b(?:is|was|now|to|type|enter|use|try|es|ist|lautet) |[:=—–>'-]s? |["'`(])$"""
)
_NAMING = r"\W{0,2} (?:is (?:the|my|our|its)|as(?: the| my| our| its)?) (?:\w+ ){0,2}"
_CANDIDATE = r"""(?<![^\s"'`*(|=>])(?=[^\s"'`|]{0,60}\d)[^\s"'`|(),;<>]{8,128}"""


class Value(NamedTuple):
    text: str
    start: int
    end: int
    quote: str

    @property
    def is_literal(self) -> bool:
        """Backticks do not count, since Markdown puts code in them as often as values."""
        return self.quote.endswith(("'", '"'))


def find(text: str, lower: str) -> Iterator[Span]:
    covered = 0
    for start, end in _names(lower):
        name = text[start:end]
        before = text[max(start - 60, 0) : start].rpartition("\n")[2]
        sort = _sort_of(name, before) if end >= covered else None
        if not sort:
            continue
        if sort == "password" and (phrase := _phrase(text, end)):
            yield *phrase.span(1), _KINDS[sort]
        if before.rstrip(" *").endswith("|"):
            yield from _in_column(text, sort, start)
        if sort == "vague":
            has_sign = re.search(_SIGN_OF_A_KEY, text[end : end + 160].partition("\n")[0])
        else:
            has_sign = re.search(_SIGN_OF_A_VALUE, before + lower[end : end + 160])
        if not has_sign:
            continue
        if value := _linked(text, name, sort, before, end) or _nearby(text, sort, start, end):
            covered = value.end
            yield value.start, value.end, _KINDS[sort]


def _phrase(text: str, end: int) -> re.Match[str] | None:
    match = re.compile(_PHRASE).match(text, end)
    if not match or not values.is_password(match[1]):
        return None
    # A description such as "stored somewhere safe" starts with a participle or an adverb.
    return None if re.match(r"\w*(?:ed|ing|ly|s|kept|sent|never|set) ", match[1]) else match


def read_value(text: str, position: int) -> Value | None:
    """Return the value at a position. Only the beginning of a long one is kept for judging."""
    match = re.compile(_VALUE).match(text, position)
    if not match:
        return None
    if match["quote"]:
        return Value(match["quoted"], *match.span("quoted"), match["quote"])
    bare = match["bare"].rstrip(".,;:")
    for opening, closing in ("()", "{}", "[]"):
        if bare.endswith(closing) and opening not in bare:
            bare = bare.rstrip(closing + ".,;")
    return Value(bare, match.start("bare"), match.start("bare") + len(bare), "")


def _names(lower: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each identifier that holds a cue."""
    end = 0
    for cue in re.finditer(NAME_CUE, lower):
        if not cue[0].isascii():
            yield cue.span()
        elif cue.start() >= end:
            head = lower[max(cue.start() - 60, 0) : cue.start()]
            tail = lower[cue.end() : cue.end() + 40]
            start = cue.start() - len(head) + len(head.rstrip(_NAME_CHARACTERS))
            rest = tail[: len(tail) - len(tail.lstrip(_NAME_CHARACTERS))]
            end = cue.end() + len(rest.rstrip("."))
            yield start, end


def _sort_of(name: str, before: str) -> str | None:
    """Return "password", "token" or "vague" for the name of a secret."""
    if not name.isascii():
        return "password"
    words = values.words_of(name)
    while len(words) > 1 and (words[-1] in _SUFFIXES or words[-1].isdigit()):
        words.pop()
    if name.isalpha() and before.endswith(" ") and before[-2:-1].isalpha():
        words = values.words_of(before.split()[-1]) + words
    if "".join(words).endswith(("presharedkey", "recoverycode", "recoveryphrase", "seedphrase")):
        return "password"
    last, owner = words[-1], "".join(words[-2:-1])
    is_resource = before.endswith(":") and before[-2:-1].isdigit()  # This is how an ARN reads.
    is_hash = owner in ("hashed", "encrypted") and not name.isalpha()
    if owner in _HARMLESS or "public" in words or is_resource or is_hash or name in ("pin", "Pin"):
        return None
    if last == "pubkey" or (last in ("key", "keys") and owner in _HARMLESS_KEYS):
        return None
    if (name in ("pass", "Pass") and "user" not in before.lower()) or before.endswith("/etc/"):
        return "token"  # These mostly mean something else, so they are held to a stricter test.
    if last.endswith(_PASSWORD_ENDINGS) or last in _PASSWORD_WORDS:
        return "password"
    if last.endswith(("secret", "token")) or last in _TOKEN_WORDS:
        return "token"
    if last == "auth" and not name.isalpha() and (owner == "basic" or name.isupper()):
        return "token"
    if last.endswith("key"):
        return "token" if (last.removesuffix("key") or owner) in _SECRET_KEYS else "vague"
    if last in _VAGUE_WORDS or last.endswith(("sessionid", "sessid")):
        return "vague"
    # The last word may say whose secret it is, as in DB_PASSWORD_REPLICA.
    if not name.isalpha() and _ATTRIBUTES.isdisjoint(words):
        if "password" in words and name.isupper():
            return "token"
        return "vague" if {"password", "secret", "token", "key", "apikey"} & set(words) else None
    return None


def _linked(text: str, name: str, sort: str, before: str, end: int) -> Value | None:
    for link in (_SETTING, _ARGUMENT, _SENTENCE, _SPACE):
        match = re.compile(link).match(text, end)
        value = read_value(text, match.end()) if match else None
        if not match or not value or len(value.text) < 4 or values.is_stand_in(value.text):
            continue
        if not value.is_literal and values.is_code(value.text):
            continue
        if name == "PASS" and value.text.isdigit() and text.startswith(" test", value.end):
            continue  # This is the count of a test run.
        if sort == "vague":
            is_specific = not name.isalpha() or name.isupper() or before.endswith(("?", "&"))
            is_argument = name.startswith("-") or name.isupper() or name == "login"
            is_secret = _is_key(value.text, is_specific) and (link != _SPACE or is_argument)
        elif link == _SETTING or (link == _SPACE and name.startswith("-")):
            is_secret = _is_set(name, sort, match[0], value, text[value.end : value.end + 2])
        elif link == _ARGUMENT:
            is_listed = "," in match[0] and not re.search(r"""\(["']#?$""", before)
            is_secret = not is_listed and values.is_mixed(value.text)
        else:
            is_secret = _is_said(sort, value, has_verb=link == _SENTENCE)
        if is_secret:
            return whole(text, value)
    return None


def whole(text: str, value: Value) -> Value:
    """Extend a value that was cut short for judging to its real end."""
    rest = re.compile(r"[\w+/=%.~-]+").match(text, value.end) if len(value.text) > 120 else None
    return value._replace(end=rest.end()) if rest else value


def _is_set(name: str, sort: str, link: str, value: Value, after: str) -> bool:
    """Judge the value of an assignment, a field, a header or a flag."""
    text = value.text
    if re.fullmatch(r"[A-Za-z]+(?:_[A-Za-z]+)+=\w{1,8}", text):
        return False  # This is a further setting.
    if " " in text:
        return sort == "password" and values.is_password(value.text)
    if values.looks_random(text) or (text.isdigit() and len(text) >= 16):
        return True
    is_shell = link == "=" and not after.startswith((",", ")"))
    if sort == "token":
        is_variable = name.isupper() and "_" in name and (is_shell or value.is_literal)
        # A lone "secret" or "token" is often given the name of one, such as tls-prod-2.
        is_label = name.isalpha() and re.fullmatch(r"[a-z]+([_:.-][a-z0-9]+)+", text)
        is_worded = (
            is_variable and len(text) >= 12 and "SECRET" in name and values.is_password(value.text)
        )
        return is_worded or (values.looks_chosen(text) and not is_label)
    if values.is_mixed(text) or text.isdigit() or values.is_phrase(text, "-"):
        return True
    is_last = after[:1] in ("", "\n", "\r") or after == " #"
    # With an equals sign, a short word is more likely a variable in code.
    is_field = is_last and text.islower() and text.isalpha() and (":" in link or len(text) >= 10)
    is_description = re.search(r"(?:ed|ing|ion|ive|ble|ly|ory|ent|al)$|[_|]|pass", text)
    is_sure = value.is_literal or is_shell or is_field
    return is_sure and not is_description and values.is_password(value.text)


def _is_said(sort: str, value: Value, has_verb: bool) -> bool:
    """Judge what follows a name in a sentence, which is mostly just the next word."""
    text = value.text
    if not has_verb and re.fullmatch(_MEMORY_ID, text):
        return False
    if sort == "token":
        is_id = re.fullmatch(_COMMIT_OR_GPG_KEY, text)
        is_unusual = values.looks_random(text) or values.is_strong(text)
        return is_unusual and " " not in text and not is_id
    if value.is_literal or (value.quote and has_verb and re.fullmatch(r"[a-z -]{8,}", text)):
        return values.is_password(value.text) and (has_verb or values.is_mixed(text))
    is_phrase = values.is_phrase(text, "-") and (has_verb or text.count("-") >= 3)
    return values.is_mixed(text) or is_phrase or (has_verb and text.isdigit())


def _nearby(text: str, sort: str, start: int, end: int) -> Value | None:
    """Return an unmistakable credential in the same sentence as a name, however it is linked."""
    if sort == "vague":
        return None
    for match in islice(re.compile(_CANDIDATE).finditer(text, max(start - 70, 0), end + 200), 6):
        word = match[0].rstrip(".:*")
        is_after = match.start() >= end
        between = text[end : match.start()] if is_after else text[match.end() : start]
        if len(between) > 80 or not between or re.search(_ABOUT_SOMETHING_ELSE, between):
            continue
        # Only a heading or a colon carries on to the next line.
        if "\n" in between and not re.match(r"[^\n]*:\s*\n|\W*$", between):
            continue
        if is_after:
            is_set_off = between.endswith(", ") and text.startswith(",", match.end())
            is_introduced = is_set_off or bool(re.search(_INTRODUCTION, between))
            is_long = re.fullmatch(r"[\w+/.~-]{20,}=*", word) and _is_key(word, is_introduced)
            is_token = is_long and (is_introduced or not word.islower())
            is_id = re.fullmatch(_MEMORY_ID, word)
            is_chosen = is_introduced and values.is_numbered_word(word) and not is_id
        else:
            is_named = re.fullmatch(_NAMING, between)
            is_token = is_named and _is_key(word, True)
            is_chosen = bool(is_named) and values.is_mixed(word)
        is_found = is_token or (sort == "password" and (is_chosen or values.is_strong(word)))
        if is_found and not values.is_stand_in(word) and not values.is_code(word):
            return whole(text, Value(word, match.start(), match.start() + len(word), ""))
    return None


def _in_column(text: str, sort: str, start: int) -> Iterator[Span]:
    """Yield the credentials under a name in the heading of a Markdown table."""
    table = re.compile(r"[^\n]{0,300}\n *\|[ :|-]{3,300}\n((?: *\|.{0,500}\n?){1,50})")
    if not (rows := table.match(text, start)):
        return
    column = text[max(start - 300, 0) : start].rpartition("\n")[2].count("|")
    cells = re.compile(rf"(?m)^ *(?:\|[^|\n]*){{{column - 1}}}\| *")
    for cell in cells.finditer(text, *rows.span(1)):
        value = read_value(text, cell.end())
        if value and values.is_password(value.text) and not values.is_code(value.text):
            is_chosen = sort == "password" and values.is_mixed(value.text)
            if is_chosen or _is_key(value.text, sort != "vague"):
                yield value.start, whole(text, value).end, _KINDS[sort]


def _is_key(text: str, is_specific: bool) -> bool:
    """Judge the value of a name such as "key", which is more often an id, a hash or a label."""
    if len(text) < 16 or " " in text or not values.looks_random(text):
        return False
    is_id = re.fullmatch(r"[0-9a-f-]{36}|[0-9a-f]{40}|[0-9A-F]{16}|[0-9A-F]{40}", text)
    is_label = re.match(r"[a-z0-9]+[:./_-][a-z]+[:./_-]|[a-z]{3,}/|\w+:|01[0-9A-Z]{24}$", text)
    return is_specific or not (is_id or is_label)
