"""This module lists the closed word classes on which comparing two texts relies."""

from gitmemo.model.text import word_set
from gitmemo.recall.terms import terms

ARTICLES = word_set("a an the")
_COPULAS = word_set("am is are was were be been being")
_AUXILIARIES = _COPULAS | word_set(
    "do does did has have had can could will would shall should may might must"
)
_CONJUNCTIONS = word_set("and or but so because while whereas though although")
_PREPOSITIONS = word_set(
    "= of to in on at by for from with into onto as via through per about than"
)
_PRONOUNS = word_set(
    "i we you he she it they me us him her them my our your his its their this that these those "
    "there which who what some any someone somebody something one person people"
)
_EMPHASIS = word_set("always please also just very really ever now currently still longer anymore")
FUNCTION_WORDS = (
    ARTICLES | _AUXILIARIES | _CONJUNCTIONS | _PREPOSITIONS | _PRONOUNS | _EMPHASIS
) | word_set("的 了 要 是")

DENIALS = word_set("not never")
NEGATIONS = DENIALS | word_set("no nobody none nothing neither nor avoid 不 没 别 勿 禁")
# In code, each of these is another value, or none at all, once its case changes.
LITERALS = word_set("true false none null nil nan undefined")
# What follows one of these may be a value, as in "set the level to DEBUG".
BEFORE_VALUES = word_set("= == : to is are be as equals return returns")
NUMBERED_THINGS = word_set(
    "phase step stage part chapter section item option round sprint session day week "
    "issue ticket bug pr task case number"
)

_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "let's": "let us"}
_CLITICS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am"}


def expand(word: str) -> list[str]:
    """Spell out a lower-case contraction; any other word comes back alone."""
    if word in _CONTRACTIONS:
        return _CONTRACTIONS[word].split()
    if "'" not in word:
        return [word]
    if word.endswith("'s") and word[:-2] in _PRONOUNS:
        return [word[:-2], "is"]
    for clitic, full in _CLITICS.items():
        if word.endswith(clitic) and word != clitic:
            return [word.removesuffix(clitic), full]
    return [word]


def stem(word: str) -> str:
    """Return the stem of a lower-case word. An identifier stays whole."""
    word = word.removesuffix("'s")
    return next(iter(terms(word)), word) if word.isalpha() else word
