"""This module judges whether a value could be a credential, or only stands for one."""

import re

from gitmemo.model.text import word_set

# These words give away a placeholder wherever they are in it.
_PLACEHOLDER_WORDS = word_set("""your example sample dummy fake placeholder changeme changeit change
    replace replaceme insert enter paste here todo tbd fixme redacted removed masked hidden omitted
    xxx foo mock""")
# An identifier with one of these words is the name of a credential, and not its value.
_NAME_WORDS = word_set("""password passwords passwd passphrase pass pwd pw secret secrets token
    tokens key keys apikey credential credentials creds auth env var vault config value hash header
    name test""")
_SENTENCE_WORDS = word_set("""a an the is are be to of in on for and or not no per by with from must
    only your this that invalid wrong incorrect missing required""")
# A value made of only these words is a stock example, a well-known default or a setting.
_STOCK = r"""(?x)
    (?: my | the | some | new | old | not | no | top | super | very | real | test(?:ing)? | dev
      | local | app | db | api | user(?:name)? | admin | root | guest | postgres(?:ql)? | mysql
      | redis | minio | pass(?:word|wd|phrase)? | pwd | secret | token | key | strong | secure
      | default | string | none | null | true | false | empty | unset | optional | undefined
      | unknown | prompt | stdin | bearer | basic | include | always | never
      | [_-]123(?:456?)? | [ _-] )++
    | string! | (?: abc | test | pass(?:word)? | secret | token | key )? (?: 1 | 123(?:4(?:56?)?)? )
    | your\w* | (?: [a-z]{2,4}[_-] )* (?: 0?1234567890? | abcdef(?:gh[a-z]*)? )++
"""
_REFERENCE = r"""(?x)
      \$ (?: [{(] | env: )                                                # shell expansions
    | \$ (?: [A-Z_][A-Z0-9_]*+ | [a-z_]++ (?:[A-Z][a-z]++)*+ \d? ) (?![^:/.@\[ -])  # variables
    | \{\{ \s* [a-z.]{3} | <[%?|] | __\w+__$                              # templates
    | [#%]? \{\{? \s* (?![\w-]*\d\d) [\w.$-]*+ (?: [\s}\[(|] | ![rs] | $ )  # format strings
    | %\w*\([\w:]+\) | %\w+%$ | %[sdv]$ | @@?\w+@@?$
    | <[\w .:/-]++ (?: > | $ ) | \[[\w .-]++ (?: \] | $ ) | \([a-z]+\)?$  # blanks to fill in
    | [a-z][\w+.-]*:// | (?: ~ | \.\.? )/ | [A-Z]:\\                      # URLs and paths
    | (?: arn | vault | env | file | ref | ssm | secretref | kms | keychain ): | ENC[\[(]
    | \[? memo:                                                           # citations
    | [!:*&-]-? [a-z_-]++$ | !(?: Ref | Sub | GetAtt | ImportValue )$     # YAML tags, and flags
    | @[A-Za-z_]++$ | @[\w.]+[@(]                                         # parameters
"""
_PUBLIC = r"""(?x)
      \$ (?: 2[abxy] | argon2\w* | pbkdf2[\w-]* | scrypt | apr1 | [156y] ) \$    # password hashes
    | \{[A-Z0-9]{3,7}\} | SCRAM-SHA | (?i: sha-?\d+ | md5 | pbkdf2\w* | scrypt ) [:$=-]
    | pk[_.] | phc_ | ssh- | AAAA[BCE][23] | age1\w{50} | 0x[0-9a-fA-F]{40}$     # public keys
    | -----                                                # A private key has a rule of its own.
"""
# The digits in these terms are no sign of a password.
_TECHNICAL_TERM = r"""(?xi)
      (?: sha | aes | rsa | base | utf | int | float | (?<![a-z]) (?: [ehpr]s | ed | [bpx] ) ) -?
      (?: 8 | 16 | 32 | 58 | 64 | 128 | 256 | 384 | 509 | 512 | 2048 | 4096 | 25519 ) (?!\d)
    | (?: md | sha | pkcs | ipv | uuidv? | fido | wpa | tlsv? | aws ) [#-]? \d\b
    | oauth2 | argon2 | pbkdf2 | auth0 | 1password | \b (?: rfc | iso | nist | cve ) [\d-][\w-]+
    | (?<![a-z0-9]) (?: v\d+ | s3 | ec2 | k8s | [2m]fa | e2e ) (?![a-z0-9])
"""
_ORDINARY = r"""(?x)
      [\^~<>=v]* \d+ (?: \.[\dx*]+ )+ (?: [-+]?[a-z]+[\d.]* )?        # a version or an IP address
    | \d{4}-\d\d-\d\d .* | [A-Z]{2,8}-\d{1,5} | \#[0-9a-fA-F]{6}      # a date, ticket or colour
    | \d[\d+-]* (?: [a-z]{1,5} | -[a-z-]+ )                           # an amount
    | .* (?: \\[dws] | \[\^ | -[z9]\] ) .*                            # a regular expression
    | [a-z]+ (?: \| [a-z_]+ (?: :\w+ )? )+                            # alternatives
    | [\w.+-]+ @ [\w-]+ (?: \.[a-z]{2,} )+ | localhost:\d+            # an address
    | [\w./\\-]+ \. (?: json | ya?ml | toml | txt | pem | key | p12 | p8 | pfx | jks | crt | pub
        | env | ini | conf | md | py | [jt]s | sh | gpg | enc | kdbx | com | org | net | io
        | internal | local ) (?: :\d+ )?                              # a file or a host
"""
# These are the shapes of hashes, UUIDs, other ids and files.
_ID = r"""(?x)
      (?i: 0x\w+ | (?:[\w/-]+-)? (?: [0-9a-f]{24} | [0-9a-f]{40} | [0-9a-f]{64} ) )
    | 0[0-9A-Z]{25} | [0-9a-f]{16}-\w{10} | [A-Z]{2}[0-9a-f]{32} | [0-9a-fA-F-]{36}
    | Z[01][0-9A-Z]{18,19}                                # a hosted zone of Route 53
    | (?: cus | pi | ch | evt | sub | price | prod | acct | req | msg | org | user | toolu ) _\w+
    | [\w./-]+ \. [a-z]{2,4} | [a-z0-9_.-]+ /[a-z_.-]{3,} /.*
"""
_CALL = r"[&*!@(\[]*(?P<name>[A-Za-z_][\w.:>?!-]*)[(\[<{][]\w.,:=$*/+()[<>{}-]*(?:\)[?!])?"
_ATTRIBUTE = r"[&*@]?[A-Za-z_]\w*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+!?"


def is_stand_in(value: str) -> bool:
    """Return whether the value is a placeholder, a reference, a hash or a public key."""
    if is_masked(value) or re.match(_REFERENCE, value) or re.match(_PUBLIC, value):
        return True
    if re.search(r"\$\{|\$\(\w+[ )]|\{\{ |\{[a-z_]{3,}\}", value):
        return True
    if looks_random(value) and not _is_path(value):
        return False
    return bool(
        _PLACEHOLDER_WORDS.intersection(words_of(value))
        or re.fullmatch(_STOCK, value.lower())
        or re.fullmatch(_ORDINARY, value)
        or _is_path(value)
        or _is_name(value)
    )


def is_masked(value: str) -> bool:
    """Return whether part of the value was left out, or filled in as documentation does."""
    marks = ("...", "…", "***", "•••", "xxxx", "[redacted", "example", "your_", "your-")
    return any(mark in value.lower() for mark in marks) or len(set(value)) < 3


def looks_random(value: str) -> bool:
    """Return whether the value is long, and mostly not made of words or of plain numbers."""
    pieces = words_of(value)
    length = sum(map(len, pieces))
    has_run_or_symbols = re.search(r"[A-Za-z0-9]{8}|[^\w ./:-].*[^\w ./:-]", value)
    if length < 9 or len(value) < 12 or not has_run_or_symbols:
        return False
    if re.search(r"(?i)(?=\d*[a-f])[0-9a-f]{20}", value):
        return True
    longest_number = max(len(piece) if piece.isdigit() else 0 for piece in pieces)
    readable = [len(piece) for piece in pieces if _is_pronounceable(piece)]
    # Long runs in one case can be pronounced by chance, but words have fewer digits between.
    is_broken_up = len(re.findall(r"[A-Za-z]\d+[a-z]", value)) >= 3 and value.isalnum()
    has_many_numbers = len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", value)) >= 5
    return is_broken_up or has_many_numbers or sum(readable) + longest_number < 0.55 * length


def is_token(value: str) -> bool:
    """Return whether a value is so random that it can only be a token, unless it is an id."""
    if re.fullmatch(_ID, value) or re.fullmatch(_ORDINARY, value) or is_stand_in(value):
        return False
    runs = re.findall(r"[A-Za-z0-9+/]{12,}", value)
    return looks_random(value) and any(map(looks_random, runs))


def looks_chosen(value: str) -> bool:
    """Return whether the value mixes letters with digits or symbols, as chosen passwords do."""
    rest = re.sub(_TECHNICAL_TERM, "", value)
    has_letter = any(map(str.isalpha, rest))
    return len(value) >= 6 and has_letter and bool(re.search(r"[\d!@#$%^&*+?~]", rest))


def is_mixed(value: str) -> bool:
    return " " not in value and (looks_chosen(value) or looks_random(value))


def is_strong(value: str) -> bool:
    """Return whether a word has all that password policies ask for, as ordinary words never do."""
    needs = (r"[a-z]", r"[A-Z]", r"\d", r"[!@#$%^&*]")
    is_word = re.fullmatch(r"(?!@)[\w!@#$%^&*+?.-]{8,40}", value)
    return bool(is_word) and all(re.search(need, value) for need in needs)


def is_numbered_word(value: str) -> bool:
    """Return whether the value is like Summer2024 or BlueWhale7, the commonest sort of password."""
    is_numbered = re.fullmatch(r"[A-Za-z]{3,}+(?:[._-][A-Za-z]{3,}+)*+[._-]?\d{1,4}!?", value)
    is_label = value.islower() and not re.fullmatch(r"[a-z]+\d\d+", value)
    return bool(is_numbered) and not is_label and looks_chosen(value)


def is_phrase(value: str, separator: str) -> bool:
    """Return whether the value is a passphrase: several words that do not form a sentence."""
    words = value.split(separator)
    is_plain = all(word.isalnum() and word == word.lower() for word in words)
    is_sentence = "pass" in value or not _SENTENCE_WORDS.isdisjoint(words)
    return len(words) >= 3 and is_plain and not is_sentence


def is_password(value: str) -> bool:
    """Return whether a value that is surely in a password's place is a real one."""
    if len(value) < 6 or is_stand_in(value):
        return False
    if " " in value:
        return is_phrase(value, " ")
    return any(map(str.isalnum, value)) and not value.startswith("--")


def is_code(value: str) -> bool:
    """Return whether an unquoted value reads as an expression, such as a call or an attribute."""
    if call := re.fullmatch(_CALL, value):
        # A generated password may hold a bracket too, but no words before it.
        return len(call["name"]) >= 3 * len(words_of(call["name"])) or call["name"].islower()
    if not re.fullmatch(_ATTRIBUTE, value):
        return False
    # Tokens and passwords have dots too, but also random parts, or digits where names have none.
    plain = re.sub(_TECHNICAL_TERM, "_", value)
    is_respelled = re.search(r"\d[a-z]", plain) and _NAME_WORDS.isdisjoint(words_of(value))
    is_numbered = plain[-1].isdigit() or is_respelled
    return not is_numbered and not any(map(looks_random, value.split(".")))


def words_of(text: str) -> list[str]:
    """Split a text at punctuation, digits and changes of case, into lower-case pieces."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", text)]


def _is_pronounceable(piece: str) -> bool:
    if piece in _NAME_WORDS:
        return True
    vowels = sum(map(piece.count, "aeiouy"))
    rare = sum(map(piece.count, "jqxz"))
    is_balanced = len(piece) >= 4 and vowels * 5 >= len(piece) and rare < 2
    return is_balanced and not re.search("[^aeiouy]{5}", piece)


def _is_path(value: str) -> bool:
    if "/" not in value or not re.fullmatch(r"[\w./#:@-]+", value) or re.search(r"\w{24}", value):
        return False
    # Base 64 has slashes too, but seldom has words in small letters between them.
    pieces = words_of(value)
    worded = sum(len(piece) for piece in pieces if len(piece) >= 3 and piece in value)
    return worded > 0.6 * sum(map(len, pieces)) or not (looks_random(value) or value.count("/") < 2)


def _is_name(value: str) -> bool:
    if not re.fullmatch(r"[A-Za-z_][\w.:-]*", value):
        return False
    plain = re.sub(_TECHNICAL_TERM, "", value)
    if re.search(r"\d\d|\d[a-z]", plain):
        return False
    is_variable = value.isupper() and "_" in value
    return is_variable or not _NAME_WORDS.isdisjoint(words_of(value))
