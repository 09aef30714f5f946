"""This module decides which matches of a prompt are sure enough to be given whole.

A long prompt has many parts, and one of them matches some memory by chance. So a match must hold
for the prompt as a whole too, the more clearly the more parts there are, and be about the best.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from gitmemo.recall.prompts import Topic

_Key = TypeVar("_Key")

_WHOLE_SHARE = 0.75  # The rest of a blend comes from the part that matches best.
_RISE = 0.03  # The bar rises by this much with the logarithm of the number of parts.
_LONE_RISE = 0.07  # It rises faster for a sentence that the rest of the prompt does not bear out.
_MARGIN = 0.05
_SHORT_MARGIN = 0.15  # This one is for a prompt of one part.


class Evidence(NamedTuple):
    """Evidence holds a memory's relevance to each part of a prompt, and to all of it."""

    parts: Mapping[Topic, float]
    whole: float

    @property
    def best_part(self) -> float:
        return max(self.parts.values(), default=0.0)

    @property
    def blend(self) -> float:
        return _WHOLE_SHARE * self.whole + (1 - _WHOLE_SHARE) * self.best_part


def doubts(found: Mapping[_Key, Evidence], topics: Sequence[Topic], size: int) -> dict[_Key, str]:
    """Say why each match is not sure, among `size` memories. A sure one is left out."""
    spread = math.log(len(topics))
    bar = _usual_bar(size) + _RISE * spread
    margin = _MARGIN if spread else _SHORT_MARGIN
    best = max((each.blend for each in found.values() if each.best_part >= bar), default=0.0)
    reasons = {}
    for key, evidence in found.items():
        if evidence.best_part < bar:
            reasons[key] = f"its relevance is {evidence.best_part:.2f}, and {bar:.2f} is needed"
        elif evidence.blend < bar:
            reasons[key] = f"for the whole prompt it has {evidence.blend:.2f} of {bar:.2f} needed"
        elif evidence.blend < best - margin:
            reasons[key] = f"at {evidence.blend:.2f} it is far behind the best match, at {best:.2f}"
    # A request may be buried in other talk, and a second question has an answer of its own.
    has_subject = len(reasons) < len(found)
    for topic in topics if spread else ():
        if topic.is_sentence and (topic.text.endswith("?") or not has_subject):
            scores = {key: each.parts[topic] for key, each in found.items() if topic in each.parts}
            best = max(scores.values(), default=0.0)
            least = max(_usual_bar(size) + _LONE_RISE * spread, best - margin)
            reasons = {key: why for key, why in reasons.items() if scores.get(key, 0.0) < least}
    return reasons


def _usual_bar(size: int) -> float:
    """Return the relevance that a short prompt needs. More memories make more chance matches."""
    return min(0.66, max(0.54, 0.615 + 0.03 * math.log(max(size, 1) / 150)))
