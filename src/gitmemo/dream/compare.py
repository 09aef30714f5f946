"""Judges how two claims relate: in contradiction, similar, or neither."""

from typing import Literal, NamedTuple

from gitmemo.dream import english
from gitmemo.dream.claims import Claim, Word

MIN_OVERLAP = 0.3
SIMILAR = 0.7
# At this closeness, one differing word is taken for a synonym.
PARAPHRASE = 0.7

_OPPOSITES = frozenset(
    frozenset(
        word if word in english.FUNCTION_WORDS else english.stem(word) for word in pair.split("/")
    )
    for pair in english.OPPOSITES.split()
)
_LIGHT_VERBS = frozenset(map(english.stem, english.LIGHT_VERBS))
_SYMMETRIC = english.COPULAS | {"and", "or", ",", "with"}


class Finding(NamedTuple):
    kind: Literal["similar", "contradiction"]
    reason: str
    score: float


def compare(first: Claim, second: Claim, nearness: float = 0) -> Finding | None:
    """`nearness`, from 0 to 1, is what the embedding model adds to the words that they share."""
    shared = len(first.terms & second.terms)
    overlap = 2 * shared / (len(first.terms) + len(second.terms) or 1)
    if overlap < MIN_OVERLAP or not (weight := _code_agreement(first, second)):
        return None
    closeness = max(overlap, nearness)
    for detect, certainty in _DETECTORS:
        if reason := detect(first, second, closeness):
            return Finding("contradiction", reason, certainty * weight * closeness)
    if first.command and first.command == second.command:
        closeness = (1 + closeness) / 2
    return _similarity(first, second, weight * closeness) if closeness >= SIMILAR else None


def _code_agreement(first: Claim, second: Claim) -> float:
    """How far the code that both quote lets them be about one thing, from 0 to 1."""
    if not (first.code and second.code) or (first.command and first.command == second.command):
        return 1
    if first.code <= second.code or second.code <= first.code:
        return 0.8 if first.prose == second.prose or first.code == second.code else 0.5
    if first.prose != second.prose:
        return 0
    return 0.6 if len(first.code ^ second.code) <= 2 else 0


def _similarity(first: Claim, second: Claim, closeness: float) -> Finding:
    ours, theirs = first.terms - second.terms, second.terms - first.terms
    score = closeness * (0.7 if first.values != second.values else 1)
    if ours and theirs:
        reason = f"nearly the same, but for {_versus(first, ours, second, theirs)}"
    elif ours or theirs:
        reason = f"one only adds {_quote(first.spell(ours) or second.spell(theirs))}"
    else:
        reason = "the same terms, put differently"
    return Finding("similar", reason, score)


def _negation(first: Claim, second: Claim, closeness: float) -> str | None:
    for denier, other in ((first, second), (second, first)):
        for denied in denier.denials:
            if denied.isdisjoint(other.affirmed - _LIGHT_VERBS):
                continue
            missing = denied - other.affirmed - _LIGHT_VERBS
            reworded = len(missing) == 1 and len(denied) > 2 and closeness >= PARAPHRASE
            if missing and not (reworded and _is_rewording(missing, denier, other)):
                continue
            if any(denied & also and also <= denier.terms for also in other.denials):
                continue
            if denied <= denier.affirmed:
                continue
            return f"one denies what the other says: {_quote(denier.spell(denied))}"
    return None


def _is_rewording(missing: frozenset[str], denier: Claim, other: Claim) -> bool:
    """Whether the denied term that the other text lacks may be there under another name."""
    theirs = other.affirmed - denier.terms
    return (
        bool(theirs)
        and not missing & (denier.values | denier.code)
        and not _is_name(denier.spell(missing))
        and not any(_are_opposite(one, another) for one in missing for another in theirs)
        and not _is_choice(denier, missing)
    )


def _changed_value(first: Claim, second: Claim, closeness: float) -> str | None:
    ours, theirs = first.values - second.values, second.values - first.values
    if not ours or not theirs or bool(first.denials) != bool(second.denials):
        return None
    if all(
        f"{a}.".startswith(f"{b}.") or b.startswith(f"{a}.") for a in [min(ours)] for b in theirs
    ):
        return None  # Version 16.2 is a version 16.
    if all(sum(value[0].isdigit() for value in values) > 1 for values in (ours, theirs)):
        return None  # Two rows of a table: worker 1 on port 8001, worker 2 on port 8002.
    subject, other = (claim.terms - claim.values - _LIGHT_VERBS for claim in (first, second))
    if not (subject & other and (subject <= other or other <= subject)):
        return None
    return f"a value differs: {_versus(first, ours, second, theirs)}"


def _replacement(first: Claim, second: Claim) -> tuple[list[Word], list[Word]]:
    """What is left of each text without the start and the end that they share."""
    ours, theirs = _skeleton(first), _skeleton(second)
    for _ in range(2):
        while ours and theirs and ours[-1].stem == theirs[-1].stem:
            ours.pop()
            theirs.pop()
        ours.reverse()
        theirs.reverse()
    return ours, theirs


def _skeleton(claim: Claim) -> list[Word]:
    return [word for word in claim.words if word.stem not in _FILLER]


_FILLER = english.ARTICLES | english.EMPHASIS | english.PRONOUNS | {".", "!"}


def _opposite(first: Claim, second: Claim, closeness: float) -> str | None:
    if len(first.terms ^ second.terms) > 3 or bool(first.denials) != bool(second.denials):
        return None
    if _order(first, second.terms) != _order(second, first.terms):
        return None  # "A before B" is "B after A".
    ours = {word.stem: word.written for word in first.words}
    theirs = {word.stem: word.written for word in second.words}
    for one in sorted(ours.keys() - theirs.keys()):
        for other in sorted(theirs.keys() - ours.keys()):
            if _are_opposite(one, other) and not (
                (first.terms - second.terms - {one}) and (second.terms - first.terms - {other})
            ):
                return f"opposites: {_quote(ours[one])} and {_quote(theirs[other])}"
    return None


def _order(claim: Claim, stems: frozenset[str]) -> list[str]:
    return [word.stem for word in claim.words if word.stem in stems]


def _are_opposite(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    is_negated = (
        len(short) > 2 and long.endswith(short) and long[: -len(short)] in english.NEGATIVE_PREFIXES
    )
    return is_negated or frozenset((one, other)) in _OPPOSITES


def _swap(first: Claim, second: Claim, closeness: float) -> str | None:
    if first.terms != second.terms:
        return None
    left, right = _replacement(first, second)
    ours, theirs = [word.stem for word in left], [word.stem for word in right]
    if len(ours) != len(theirs):
        return None
    for head in range(1, 4):
        for tail in range(1, 4):
            between = ours[head:-tail]
            if not (set(between) - _SYMMETRIC and left[0].is_term and left[-1].is_term):
                continue
            if theirs == ours[-tail:] + between + ours[:head] and not {"and", "or"} & set(between):
                one, other = frozenset(ours[:head]), frozenset(ours[-tail:])
                return f"{_versus(first, one, first, other)} have changed places"
    return None


def _other_choice(first: Claim, second: Claim, closeness: float) -> str | None:
    ours, theirs = first.terms - second.terms, second.terms - first.terms
    if not (0 < len(ours) <= 2 and 0 < len(theirs) <= 2) or first.denials or second.denials:
        return None
    left, right = _replacement(first, second)
    if max(len(left), len(right)) > 2 or not (
        _is_choice(first, ours) and _is_choice(second, theirs)
    ):
        return None
    one, other = sorted((first.spell(ours).lower(), second.spell(theirs).lower()), key=len)
    if other.startswith(one) and len(one) > 3:
        return None  # Postgres is PostgreSQL.
    return f"a different choice: {_versus(first, ours, second, theirs)}"


def _is_choice(claim: Claim, stems: frozenset[str]) -> bool:
    """Whether the terms name what was picked, as in "use pnpm" or "indent with tabs"."""
    at = next(at for at, word in enumerate(claim.words) if word.stem in stems)
    word, before = claim.words[at].written, claim.words[at - 1].written.lower() if at else ""
    if _is_name(word):
        return before in english.CHOICES or before in english.COPULAS or before in ("to", "at")
    ends_text = not any(later.is_term for later in claim.words[at + 1 :])
    is_slot = before in english.CHOICES or (ends_text and before in english.COPULAS)
    return is_slot and not word.endswith(("ing", "ed", "ly"))


def _is_name(word: str) -> bool:
    return not (word.isalpha() and word.islower())


def _versus(first: Claim, ours: frozenset[str], second: Claim, theirs: frozenset[str]) -> str:
    return f"{_quote(first.spell(ours))} and {_quote(second.spell(theirs))}"


def _quote(words: str) -> str:
    return f'"{words}"' if len(words) <= 40 else f'"{words[:39]}…"'


_DETECTORS = (
    (_negation, 1.0),
    (_changed_value, 1.0),
    (_opposite, 0.95),
    (_swap, 0.9),
    (_other_choice, 0.85),
)
