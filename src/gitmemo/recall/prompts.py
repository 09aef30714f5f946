"""This module finds what a prompt asks about, among its pleasantries, logs and stack traces."""

import itertools
import re
from collections.abc import Collection
from typing import NamedTuple

from gitmemo.model.memory import CITATION
from gitmemo.recall.terms import is_minor, minor_among, terms

_MAX_PROMPT_LENGTH = 20_000
_SHORT_PROMPT = 200
_LONG_CLAUSE = 160
_SHORT_OPENING = 3
_SHORTEST_SENTENCE = 3
_PLAIN_SHARE = 0.7
_PLAIN_WORD = r"[^\W\d_]+(?:['-][^\W\d_]+)*[.,:;?!]?|.*`.*"
_UNSPACED_SENTENCE = r".*[^\x00-\x7f]{4}.*"

# These words can name a subject, but a clause that has no others only agrees or chooses.
_ASSENT = """
    agree approved both correct first got k keep last latter makes one option please second sense
    third thx understood yea yup
"""

# A penalty is how much better than usual a part of a prompt must match. Among many parts, one may
# match a memory by chance, and the more easily the fewer terms it has.
_ASIDE_PENALTIES = {1: 0.4, 2: 0.15}
_LEAST_PENALTY = 0.02
_ERROR_PENALTY = 0.15

_STACK_FRAME = r"""(?mx)
    ^[ \t]*(?:
        File\ "[^"\n]*",\ line\ \d+.*(?:\n[ \t]{4}.*)*         # Python, with the quoted source
      | (?:at|from)\ .*(?::\d+|\)$).*                          # JavaScript, Java, C#, Ruby, Rust
      | (?:\#?\d+:?\ +)?\S+:\d+(?::in\ .*|\ .?0x\w+)?$         # Go, Ruby, native code
      | [\w./*()]+\((?:0x.*|\.\.\.)?\)$ | goroutine\ \d+.* | exit\ (?:status|code)\ \d+$
      | Traceback\ \(most\ recent.* | During\ handling\ of\ the\ above.*
      | \.\.\.\ \d+\ more$ | ```\w*$
    )
"""
_ERROR_LINE = r"""(?mx)
    ^[ \t]*(?:E\ +|Uncaught\ |Caused\ by:\ |Exception\ in\ thread\ "[^"\n]*"\ )?
    (?:[\w.$:]*(?:Error|Exception)|panic|fatal|error|ERROR|FATAL)(?:\ ?\[\w+\])?(?::.*|$)
"""
# A pattern with these in it takes milliseconds to compile.
_PLAIN_MARKS = str.maketrans(
    {"。": ". ", "！": "! ", "？": "? ", "；": "; ", "，": ", ", "–": "-", "—": " - "}
)
_CLAUSE_END = r"(?<=[.!?;:])\s+|\s-+\s|\n|\s(?=[Hh]ow (?:do|can|to) )"
_REQUEST = r"(?i)\b(?:how|help|question|wonder\w*|(?<!no )need|want|(?:like|trying|way) to)\b"
_MISSING_STOP = r"(?<!\S)(\S*[^\s,]) (?=([A-Z][a-z']*)\b)"


class Topic(NamedTuple):
    text: str
    penalty: float = 0.0

    @property
    def is_sentence(self) -> bool:
        """It reads as something that a person typed, and not as pasted code or output."""
        words = self.text.split()
        if len(words) < _SHORTEST_SENTENCE:
            return re.fullmatch(_UNSPACED_SENTENCE, self.text) is not None
        plain = [word for word in words if re.fullmatch(_PLAIN_WORD, word)]
        return len(plain) >= _PLAIN_SHARE * len(words)


def topics(prompt: str) -> list[Topic]:
    """Return the parts of a prompt that are worth a search each. "Yes, go ahead" has none."""
    prose, errors = _ends(prompt).translate(_PLAIN_MARKS), []
    if "[memo:" in prose:  # A citation is looked up, and its id is no word of the question.
        prose = re.sub(CITATION, "", prose)
    if "\n" in prose:
        prose = re.sub(_STACK_FRAME, "", prose.replace("\r\n", "\n"))
        prose, errors = re.sub(_ERROR_LINE, "", prose), re.findall(_ERROR_LINE, prose)
    found = _prose_topics(prose.strip())
    penalty = _ERROR_PENALTY if found else 0
    found += [Topic(error.strip()[: 2 * _LONG_CLAUSE], penalty) for error in errors]
    return list(dict.fromkeys(found))


def _ends(prompt: str) -> str:
    """People write before or after what they paste, so a huge prompt loses its middle."""
    half = _MAX_PROMPT_LENGTH // 2
    return prompt if len(prompt) <= 2 * half else f"{prompt[:half]}\n{prompt[-half:]}"


def _prose_topics(prose: str) -> list[Topic]:
    sentences = re.split(_CLAUSE_END, re.sub(_MISSING_STOP, _with_stop, prose))
    clauses = [part for sentence in sentences for part in _shortened(sentence)]
    found = list(filter(None, map(_aside, clauses)))
    if len(found) <= 1:
        return [Topic(topic.text) for topic in found]
    return [Topic(prose), *found] if len(prose) <= _SHORT_PROMPT else found


def _aside(clause: str) -> Topic | None:
    """Make a topic of a clause. A request loses a long opening, such as "OK, what I need is"."""
    words = clause.split()
    minor = minor_among(terms(clause))
    opening = len(list(itertools.takewhile(lambda word: _says_nothing(word, minor), words)))
    if opening == len(words) or _says_nothing(clause, minor | set(terms(_ASSENT))):
        return None
    is_request = clause.endswith("?") or bool(re.search(_REQUEST, " ".join(words[:opening])))
    text = " ".join(words[opening:] if is_request and opening > _SHORT_OPENING else words)
    subjects = set(terms(text)) - minor
    evidence = len(subjects) + 1 if is_request else len(subjects)
    return Topic(text, _ASIDE_PENALTIES.get(evidence, _LEAST_PENALTY))


def _with_stop(words: re.Match[str]) -> str:
    """A capital on a word such as "The" or "Please" starts a sentence, full stop or not."""
    before, after = words.groups()
    is_start = _says_nothing(after) and not _says_nothing(before)
    return f"{before}\n" if is_start else words[0]


def _says_nothing(word: str, minor: Collection[str] = ()) -> bool:
    subjects = [term for term in terms(word) if term not in minor and not is_minor(term)]
    return all(term.isdigit() and len(term) < 3 for term in subjects)


def _shortened(clause: str) -> list[str]:
    """Cut a run-on clause at its commas, and then into pieces."""
    if len(clause) <= _LONG_CLAUSE:
        return [clause]
    piece = rf"\S[^,]{{0,{_LONG_CLAUSE}}}(?:,|(?!\S))|\S{{1,{_LONG_CLAUSE}}}"
    return re.findall(piece, clause)
