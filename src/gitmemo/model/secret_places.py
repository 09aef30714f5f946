"""This module finds credentials that are known by their place in a command, a URL or a call."""

import re
from collections.abc import Iterator

from gitmemo.model import secret_values
from gitmemo.model.secret_formats import Span
from gitmemo.model.text import word_set

_LATER = r"\b(?:[^\n|;&]|\\\n){0,200}?[ ]"  # It skips to a later argument of the same command.
_USER = r"""["']?[\w.@\\/+-]{0,80}"""
_NAME = r"(?![au]rn:)[\w.@-]{2,60}"  # An ARN or a URN has colons, but names no user.
_LOGIN = r"(?i:log ?ins?|log in|cred(?:ential)?s?|sign in|account|auth|user(?:name)?/pass\w*)\b"
_LOGIN_WORDS = """log logged login logins sign signed signin cred creds credential credentials
    account auth user username"""
_SESSION_COOKIE = r"[\w.-]{0,40}(?:sess|sid|auth|remember|jwt)[\w.-]{0,40}"
_OPENING = r"(?:opens|unlocks?|protected|encrypted|decrypt)[\w ]{0,30}? with "
_USUAL_USER = r"(?<![\w/.:-])(?:[Aa]dmin(?:istrator)?|root)"
_CALL = r"(?i:auth\w{0,20}|login|credentials?|connect(?:ion)?|\.sign\w{0,9}|\.verify)(?: ?= ?)?\("
_ARGUMENT = r"[^(),\n]{1,80}, ?"
_QUOTED_ARGUMENT = ",' ,\""  # These are cues. A space after the comma is left out of them.
_MYSQL_TOOLS = "mysql mysqldump mysqladmin mysqlsh mysqlimport mysqlcheck mysqlbinlog mariadb"
_LABEL = r"[a-z]+(?:[_-][a-z]+)+\d"
_PORTS = r"[\d.]+(?::\d+)+"

# Short flags mean other things to other tools, so each is tied to the tools that take a password.
_FLAGS = (
    (f"{_MYSQL_TOOLS} 7z rar unrar", r"-h?p(?=\S)"),
    ("mysqladmin", "password "),
    ("sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport login keychain", "-p ?"),
    ("redis-cli valkey-cli", "-a "),
    ("sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool isql", "-P ?"),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami", "-w ?"),
    ("nuget", "-k "),
    ("signtool", "/p "),
    ("snmp snmpwalk snmpbulkwalk snmpget snmpset", "(?:-[cAX]|community(?: string)?(?: is)?) "),
    ("ssh-keygen", "-[NP] "),
    ("openssl", r"(?:-k |-pass\w* pass:)"),
    ("curl http", rf"(?:-[a-zA-Z]{{0,4}}u ?|-[Ua] |--(?:proxy-)?user[ =]|--auth[ =]){_USER}:"),
    ("lftp", rf"-u {_USER},"),
    ("smbclient rpcclient", rf"-U ?{_USER}%"),
    ("htpasswd", r"-\w{0,5}b\w{0,5}(?: -\w+){0,3}(?: [\w./-]+){1,2} (?=\S+ *(?:\n|$))"),
    ("rabbitmqctl", r"(?:add_user|change_password) \S+ "),
)
# Each pattern ends where the value starts, and runs only on a text with one of the words before it.
# In these places any real value counts.
_SURE = (
    *((tools, rf"\b(?:{tools.replace(' ', '|')})\w*+{_LATER}{flag}") for tools, flag in _FLAGS),
    ("identified", r"(?i)\bidentified (?:with \w+ )?by (?=['\"])"),
    ("securestring", r"(?i)ConvertTo-SecureString (?:-String )?(?=['\"])"),
    ("chpasswd", r"\becho [\"']?\w+:(?=\S{1,128} ?\| ?(?:sudo )?chpasswd)"),
    ("echo", r"\becho (?:-n )?(?=\S{1,128} ?\|[^\n]{0,200}?(?:-stdin|sudo -S))"),
    ("pgpass :5432:", r"(?<![\w.*:-])[\w.*-]{1,80}:[56]43\d:[\w*-]+:[\w-]+:"),
)
# These places also hold other things, so the value must not be a plain word.
_LIKELY = (
    ("bearer", r"(?i)\bbearer +(?=[\w+/=.~|-]{12})"),
    ("authorization", r"(?i)authorization\W{1,6}[\w-]{2,20} +(?=[\w+/=.~|:-]{12})"),
    ("cookie cookies curl", rf"(?i)(?<![\w.-]){_SESSION_COOKIE}="),
    ("code appid", r"[?&](?:code|appid)=(?=[\w%=-]{32})"),
    ("vault", r"\bvault (?:login|operator unseal) (?!\w*=|-)"),
    ("redis", r"\bAUTH (?:[a-z]+ )?"),
    ("secret", rf"\bsecret set{_LATER}(?:-b|--body|--value)[ =]"),
    ("curl", rf"\bcurl{_LATER}-u [\"']?(?=[\w-]{{20,128}}:)"),
    # A password often follows the user's name: in a command, a call or a sentence.
    ("-u", r" (?:-[uU]|--user(?:name)?)[ =]?\w[\w.@-]{0,80} -[pP] ?(?! ?[\d.:]+\b)"),
    ("user /p:", r" /user:\S{1,80} | /p:(?!\w+=)"),
    ("net", r"\bnet use (?:\w: )?\S{1,80} "),
    (_QUOTED_ARGUMENT, rf"{_CALL}{_ARGUMENT}(?=[\"'])"),
    (_QUOTED_ARGUMENT, rf"(?i:connect(?:ion)?)\({_ARGUMENT}{_ARGUMENT}(?=[\"'])"),
    ("admin administrator root", rf"{_USUAL_USER}(?:`? / |[:/](?![\w-]+[/@.:]|[a-z-]+\d?\b))"),
    (_LOGIN_WORDS, r"(?i)\b(?:log|sign)(?:ged|ed)? ?in as \S{1,60} (?:with|using) "),
    (_LOGIN_WORDS, rf"{_LOGIN}[^\n.]{{0,50}}?[ `(]{_NAME}(?:`? / |:(?![\d/\s]))"),
    ("opens unlock unlocks protected encrypted decrypt", rf"{_OPENING}(?=\W?[A-Za-z][a-z]\S*\d\d)"),
)
# These cues are looked for as they stand, and the others as whole words.
_MARKS = (*_QUOTED_ARGUMENT.split(), ":5432:", "7z", "-u", "/p:")
_TOOL_SUFFIX = r"(?<=\w)[_-]\w+"
_PLACES = [(word_set(re.sub(_TOOL_SUFFIX, "", cues)), rule) for cues, rule in _SURE + _LIKELY]
_CUES = frozenset(cue for cues, _ in _PLACES for cue in cues)

_URL_CUE = r"://|@tcp\(|@unix\(|jdbc:"
_URL_PASSWORD = r"""(?x)
      :// (?P<user> [^\s/:@\[]{0,100} ) : (?! \d+[/?] )
      (?P<password> [^\s@]{3,200} (?: @[^\s@/,"']{0,40} ){0,3} ) @ (?=[\w\[$<{])
    | \b\w{1,40} : (?P<before_socket> \S{3,100} ) @ (?:tcp|unix) \(
    | (?: sqlplus\ (?:-\w+\ )? | jdbc:oracle:\w+: ) \w+ / (?P<oracle> [^\s@]{3,100} )
    | https?:// (?P<token> [\w-]{20,200} ) :? @
"""


def find(text: str, lower: str, words: list[str]) -> Iterator[Span]:
    marks = filter(lower.replace(", ", ",").__contains__, _MARKS)
    if present := _CUES.intersection(words).union(marks):
        for position, (cues, pattern) in enumerate(_PLACES):
            if not present.isdisjoint(cues):
                yield from _after(pattern, text, is_sure=position < len(_SURE))
    if "sqlplus" in text or ("@" in text and re.search(_URL_CUE, text) and _may_hold_url(text)):
        yield from _in_urls(text)


def _after(pattern: str, text: str, is_sure: bool) -> Iterator[Span]:
    covered = 0
    for match in re.finditer(pattern, text):
        from gitmemo.model import secret_names

        value = secret_names.read_value(text, match.end()) if match.end() >= covered else None
        if not value or not secret_values.is_password(value.text):
            continue
        is_label = secret_values.is_code(value.text) or re.fullmatch(_LABEL, value.text)
        is_likely = secret_values.is_mixed(value.text) and not is_label
        if (is_sure or is_likely) and not re.fullmatch(_PORTS, value.text):
            covered = secret_names.whole(text, value).end
            yield value.start, covered, "password or token"


def _may_hold_url(text: str) -> bool:
    """The pattern is slow, and without sqlplus it matches only within one word of these kinds."""
    words = (word for word in text.split() if "@" in word or "jdbc:" in word)
    return bool(re.search(_URL_PASSWORD, " ".join(words)))


def _in_urls(text: str) -> Iterator[Span]:
    for match in re.finditer(_URL_PASSWORD, text):
        group = match.lastgroup or 0
        value = match[group]
        if value == match["user"] or secret_values.is_stand_in(value):
            continue
        if group != "token" or secret_values.looks_random(value):
            yield *match.span(group), "password in a URL"
