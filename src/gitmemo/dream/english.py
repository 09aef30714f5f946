"""This module lists the closed word classes on which comparing two claims relies."""

from gitmemo.model.text import word_set
from gitmemo.recall.terms import terms

ARTICLES = word_set("a an the")
COPULAS = word_set("am is are was were be been being")
_AUXILIARIES = COPULAS | word_set(
    "do does did has have had can could will would shall should may might must"
)
CONJUNCTIONS = word_set("and or but so because while whereas though although")
_PREPOSITIONS = word_set(
    "= of to in on at by for from with into onto as via through per about than"
)
PRONOUNS = word_set(
    "i we you he she it they me us him her them my our your his its their this that these those "
    "there which who what some any someone somebody something one person people"
)
EMPHASIS = word_set("always please also just very really ever now currently still longer anymore")
FUNCTION_WORDS = (
    ARTICLES | _AUXILIARIES | CONJUNCTIONS | _PREPOSITIONS | PRONOUNS | EMPHASIS
) | word_set("的 了 要 是")

NEGATIONS = word_set(
    "no not never nobody none nothing neither nor avoid forbidden prohibited banned disallowed "
    "不 没 别 勿 禁"
)
# What follows one of these is the option that was turned down.
CONTRASTS = word_set("without instead rather")
PREFERENCES = word_set("prefer prefers preferred favor favors favour favours choose chose")
# What follows one of these is the option that was taken.
CHOICES = PREFERENCES | word_set("use uses using with via on in =")
# These verbs tie a subject to its value and say little else.
LIGHT_VERBS = word_set("use run listen set require need get keep live")

# "One" is left out, since it is more often a pronoun.
_COUNTING = "two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(number) for number, word in enumerate(_COUNTING.split(), 2)}
NUMBERS |= {"zero": "0", "twice": "2"}
UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        "ms millisecond milliseconds",
        "s sec secs second seconds",
        "min m mins minute minutes",
        "h hr hrs hour hours",
        "d day days",
        "week weeks",
        "month months",
        "year years",
        "kb kib",
        "mb mib",
        "gb gib",
        "tb tib",
    )
    for spelling in spellings.split()
}
NAMED_VALUES = word_set(
    "true false monday tuesday wednesday thursday friday saturday sunday "
    "mondays tuesdays wednesdays thursdays fridays saturdays sundays "
    "january february april june july august september october november december "
    "hourly daily nightly weekly monthly yearly"
)

OPPOSITES = (
    "enable/disable on/off allow/deny allow/block allow/forbid allow/reject accept/reject "
    "include/exclude add/remove keep/delete keep/remove keep/drop open/close start/stop show/hide "
    "before/after above/below first/last inside/outside up/down into/out more/less more/fewer "
    "least/most min/max minimum/maximum increase/decrease ascending/descending high/low "
    "required/optional mandatory/optional public/private internal/external sync/async "
    "synchronous/asynchronous local/remote manual/automatic manually/automatically "
    "uppercase/lowercase single/double absolute/relative pass/fail succeed/fail fast/slow "
    "faster/slower big/small large/small long/short old/new full/empty near/far like/dislike "
    "supported/deprecated"
)
NEGATIVE_PREFIXES = ("un", "non", "non-", "dis", "in", "im")

_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "let's": "let us"}
_CLITICS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am"}


def expand(word: str) -> list[str]:
    """Spell out a lower-case contraction; any other word comes back alone."""
    if word in _CONTRACTIONS:
        return _CONTRACTIONS[word].split()
    if "'" not in word:
        return [word]
    if word.endswith("'s") and word[:-2] in PRONOUNS:
        return [word[:-2], "is"]
    for clitic, full in _CLITICS.items():
        if word.endswith(clitic) and word != clitic:
            return [word.removesuffix(clitic), full]
    return [word]


def stem(word: str) -> str:
    """Return the stem of a lower-case word. An identifier stays whole."""
    word = word.removesuffix("'s")
    return next(iter(terms(word)), word) if word.isalpha() else word
