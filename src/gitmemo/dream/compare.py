"""These rules judge how two claims relate: in contradiction, similar, or neither."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

from gitmemo.dream import english
from gitmemo.dream.claims import Claim, Word, contrast, read_claim
from gitmemo.model.markup import opening
from gitmemo.model.memory import Memory

_MIN_OVERLAP = 0.3
_SIMILAR = 0.7

# At this closeness, one differing word may be a synonym.
_PARAPHRASE = 0.7
_LONGEST_NAME = 3
_LIGHT_VERBS = frozenset(map(english.stem, english.LIGHT_VERBS))
_FILLER = english.ARTICLES | english.EMPHASIS | english.PRONOUNS | {".", "!"}
# What stands on either side of these can change places.
_SYMMETRIC = english.COPULAS | {",", "with"}

_MOST_SHOWN = 3
_LONGEST_TEXT = 1_500


class Relation(NamedTuple):
    """A Relation says how two claims relate. `score` orders pairs from likely to doubtful."""

    kind: Literal["similar", "contradiction"]
    reason: str
    score: float


class Related(NamedTuple):
    memory: Memory
    kind: str
    reason: str

    def __str__(self) -> str:
        relation = "May contradict" if self.kind == "contradiction" else "Similar to"
        pin = "the pin " if self.memory.pinned else ""
        return f'{relation} {pin}"{opening(self.memory.text)}" {self.memory.citation}'


def compare(first: Claim, second: Claim, nearness: float = 0) -> Relation | None:
    """Return how two claims relate. `nearness`, from 0 to 1, compares their vectors if known."""
    shared = len(first.terms & second.terms)
    overlap = 2 * shared / (len(first.terms) + len(second.terms) or 1)
    if overlap < _MIN_OVERLAP:
        return None
    closeness = max(overlap, nearness)
    same_command = bool(first.command) and first.command == second.command
    weight = 1 if same_command else _code_agreement(first, second)
    if not weight:
        reason = _other_command(first, second)
        return Relation("contradiction", reason, closeness / 2) if reason else None
    if reason := _find_contradiction(first, second, closeness):
        return Relation("contradiction", reason, weight * closeness)
    if same_command:
        closeness = (1 + closeness) / 2
    if closeness < _SIMILAR:
        return None
    if first.values != second.values:
        weight *= 0.7
    return Relation("similar", _difference(first, second), weight * closeness)


def is_variant(first: Claim, second: Claim) -> bool:
    """Return whether the claims are one sentence filled in with different values."""
    return (
        first.values != second.values
        and len(first.words) == len(second.words)
        and 2 * len(first.terms & second.terms) >= len(first.terms)
    )


def find_related(memory: Memory, candidates: Iterable[Memory]) -> list[Related]:
    """Return the few candidates that relate most to a memory, with contradictions first."""
    claim = read_claim(memory.text[:_LONGEST_TEXT])
    found: list[tuple[Relation, Memory]] = [
        (relation, other)
        for other in candidates
        if (relation := compare(read_claim(other.text[:_LONGEST_TEXT]), claim))
    ]
    found.sort(key=lambda entry: (entry[0].kind != "contradiction", -entry[0].score))
    return [
        Related(other, relation.kind, relation.reason) for relation, other in found[:_MOST_SHOWN]
    ]


def _code_agreement(first: Claim, second: Claim) -> float:
    """Return, from 0 to 1, how far the code that two claims quote lets them be about one thing.

    Other words about other code are two entries of a manual, however alike they read.
    """
    if not (first.code and second.code):
        return 1
    same_prose = first.prose == second.prose
    if first.code == second.code:
        return 0.8 if same_prose else 0.7
    if first.code < second.code or second.code < first.code:
        return 0.8 if same_prose else 0.5
    differing = first.code ^ second.code
    if len(differing) > 2:
        return 0
    return 0.6 if same_prose or differing <= first.values | second.values else 0


def _difference(first: Claim, second: Claim) -> str:
    ours, theirs = first.terms - second.terms, second.terms - first.terms
    if ours and theirs:
        return f"nearly the same, but for {contrast(first, ours, second, theirs)}"
    if ours or theirs:
        return f"one adds {first.quote(ours) if ours else second.quote(theirs)}"
    return "the same terms, put differently"


def _find_contradiction(first: Claim, second: Claim, closeness: float) -> str | None:
    if reason := _denial(first, second, closeness) or _denial(second, first, closeness):
        return reason
    if (first.denials and not second.denials) or (second.denials and not first.denials):
        return None  # "Not on port 80" agrees with "on port 81", and "not on" with "off".
    return (
        _changed_value(first, second)
        or _opposite(first, second)
        or _swap(first, second)
        or _other_choice(first, second)
    )


def _other_command(first: Claim, second: Claim) -> str | None:
    """Spot the same advice with other code, as in "test with `make`" and "test with `tox -p`"."""
    if first.prose != second.prose or first.denials or second.denials:
        return None
    ours, theirs = first.code - second.terms, second.code - first.terms
    if ours and theirs and _is_choice(first, ours) and _is_choice(second, theirs):
        return f"a different choice: {contrast(first, ours, second, theirs)}"
    return None


def _denial(denier: Claim, other: Claim, closeness: float) -> str | None:
    for denied in denier.denials:
        subject = denied - _LIGHT_VERBS
        missing = subject - other.affirmed
        if missing == subject or denied <= denier.affirmed:
            continue
        may_be_reworded = len(missing) == 1 and len(denied) > 2 and closeness >= _PARAPHRASE
        if missing and not (may_be_reworded and _has_stand_in(missing, denier, other)):
            continue
        if not any(denied & also and also <= denier.terms for also in other.denials):
            return f"one denies what the other says: {denier.quote(denied)}"
    return None


def _has_stand_in(missing: frozenset[str], denier: Claim, other: Claim) -> bool:
    """Return whether the denied term that the other text lacks may be there as another word."""
    theirs = other.affirmed - denier.terms
    return (
        bool(theirs)
        and missing.isdisjoint(denier.values | denier.code)
        and not _is_name(denier.spell(missing))
        and not _is_choice(denier, missing)
        and not any(_are_opposite(*pair) for pair in product(missing, theirs))
    )


def _changed_value(first: Claim, second: Claim) -> str | None:
    ours, theirs = first.values - second.values, second.values - first.values
    if not ours or not theirs:
        return None
    if all(a.startswith(f"{b}.") or b.startswith(f"{a}.") for a, b in product(ours, theirs)):
        return None  # Version 16.2 is a version 16.
    if all(sum(value[0].isdigit() for value in values) > 1 for values in (ours, theirs)):
        return None  # They are rows of a table: worker 1 on port 8001, worker 2 on port 8002.
    subject, other = (claim.terms - claim.values - _LIGHT_VERBS for claim in (first, second))
    if subject & other and (subject <= other or other <= subject):
        return f"a value differs: {contrast(first, ours, second, theirs)}"
    return None


def _opposite(first: Claim, second: Claim) -> str | None:
    if len(first.terms ^ second.terms) > 3:
        return None
    if _in_order(first, second.terms) != _in_order(second, first.terms):
        return None  # "A before B" is "B after A".
    ours, theirs = ({word.stem for word in claim.words} for claim in (first, second))
    for one, other in product(sorted(ours - theirs), sorted(theirs - ours)):
        differ_elsewhere = first.terms - theirs - {one} and second.terms - ours - {other}
        if not differ_elsewhere and _are_opposite(one, other):
            return f"opposites: {contrast(first, {one}, second, {other})}"
    return None


def _swap(first: Claim, second: Claim) -> str | None:
    if first.terms != second.terms:
        return None
    ours, theirs = ([word.stem for word in words] for words in _middles(first, second))
    if len(ours) != len(theirs) or not ours or not {ours[0], ours[-1]} <= first.terms:
        return None
    for head, tail in product(range(1, _LONGEST_NAME + 1), repeat=2):
        one, between, other = ours[:head], ours[head:-tail], ours[-tail:]
        has_direction = set(between) - _SYMMETRIC and {"and", "or"}.isdisjoint(between)
        if has_direction and theirs == other + between + one:
            return f"{contrast(first, one, first, other)} have changed places"
    return None


def _other_choice(first: Claim, second: Claim) -> str | None:
    ours, theirs = first.terms - second.terms, second.terms - first.terms
    if not (0 < len(ours) <= 2 and 0 < len(theirs) <= 2) or first.denials:
        return None
    if not (_is_choice(first, ours) and _is_choice(second, theirs)):
        return None
    short, long = sorted((first.spell(ours).lower(), second.spell(theirs).lower()), key=len)
    is_nickname = len(short) > 3 and long.startswith(short)  # Postgres is PostgreSQL.
    if is_nickname or max(map(len, _middles(first, second))) > 2:
        return None
    return f"a different choice: {contrast(first, ours, second, theirs)}"


def _is_choice(claim: Claim, stems: frozenset[str]) -> bool:
    """Return whether the terms name what was picked, as in "use pnpm" or "indent with tabs"."""
    at = next(at for at, word in enumerate(claim.words) if word.stem in stems)
    word = claim.words[at].written
    before = claim.words[at - 1].written.lower() if at else ""
    if _is_name(word):
        return before in english.CHOICES or before in english.COPULAS or before in ("to", "at")
    ends_text = not any(later.is_term for later in claim.words[at + 1 :])
    is_slot = before in english.CHOICES or (ends_text and before in english.COPULAS)
    return is_slot and not word.endswith(("ing", "ed", "ly"))


def _is_name(word: str) -> bool:
    return not (word.isalpha() and word.islower())


def _middles(first: Claim, second: Claim) -> tuple[list[Word], list[Word]]:
    """Return the words of each claim without the start and the end that they share."""
    ours, theirs = ([w for w in claim.words if w.stem not in _FILLER] for claim in (first, second))
    for _ in ("end", "start"):
        while ours and theirs and ours[-1].stem == theirs[-1].stem:
            ours.pop()
            theirs.pop()
        ours.reverse()
        theirs.reverse()
    return ours, theirs


def _in_order(claim: Claim, stems: frozenset[str]) -> list[str]:
    return [word.stem for word in claim.words if word.stem in stems]


def _are_opposite(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    is_negated = (
        len(short) > 2
        and long.removesuffix(short) in english.NEGATIVE_PREFIXES
        and long.endswith(short)
    )
    return is_negated or frozenset((one, other)) in _opposites()


@cache
def _opposites() -> set[frozenset[str]]:
    return {frozenset(map(english.stem, pair.split("/"))) for pair in english.OPPOSITES.split()}
