"""This module turns text into the terms of the keyword index, for memories and queries alike."""

import functools
import re
import unicodedata
from collections.abc import Collection
from itertools import chain

from gitmemo.model.words import FUNCTION_WORDS, IDENTIFIER_PART, stemmer
from gitmemo.recall.foreign_words import FOREIGN, LANGUAGES, RUSSIAN
from gitmemo.recall.unspaced import is_minor_unspaced, is_unspaced, unspaced_terms

# Thai, Japanese and Chinese have no spaces between words. Korean glues particles to its nouns.
UNSPACED = "\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_LANGUAGE_SUFFIX = r"(?:\+\+|#(?!\w))?"  # C++ and C# are not C.
# The wide pattern takes milliseconds to compile, which ASCII text need not pay.
_ASCII_WORD = rf"[A-Za-z0-9]+{_LANGUAGE_SUFFIX}"
_ANY_WORD = rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+{_LANGUAGE_SUFFIX}|[{_EMOJI}]"
_ELISION = r"(?i)\b[cjln]['’](?=[aeéêhiouy])"  # The French "c'est" is not about C.
_SIGNS_OF_A_LANGUAGE = 2  # One foreign function word may be a name in an English text.
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("øłđı", "oldi")

# People say these to an agent, whatever the subject is.
_SMALL_TALK = """
    actually agreed ahead already alright anyway awesome basically btw carry continue cool done
    earlier exactly figure fine go good great hello help hey hi hmm idea know later let lgtm like
    look maybe need nice nope ok okay perfect please proceed question quick really right sorry
    sounds sure tell thank thanks thing think today tomorrow try want way well wonder work yeah yep
    yes yesterday 👍 👌 🙏
"""
# A stemmer cannot trace these past forms to their verb.
_IRREGULAR = """
    begin:began:begun break:broke:broken bring:brought build:built buy:bought catch:caught
    choose:chose:chosen come:came draw:drew:drawn drive:drove:driven eat:ate:eaten feel:felt
    find:found fly:flew:flown forget:forgot:forgotten freeze:froze:frozen get:got:gotten
    give:gave:given go:went:gone grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held
    keep:kept know:knew:known lead:led lose:lost make:made mean:meant meet:met pay:paid run:ran
    say:said see:saw:seen sell:sold send:sent show:shown speak:spoke:spoken spend:spent
    take:took:taken teach:taught tell:told think:thought throw:threw:thrown win:won
    write:wrote:written
"""
_VERB_OF = {form: verb.split(":")[0] for verb in _IRREGULAR.split() for form in verb.split(":")}


def terms(text: str) -> list[str]:
    """Return a text's terms in reading order, so that neighbouring words stay neighbours."""
    if "'" in text or "’" in text:
        text = re.sub(_ELISION, "", text)
    if text.isascii():
        words = re.findall(_ASCII_WORD, text)
    else:
        words = re.findall(_ANY_WORD, unicodedata.normalize("NFKC", text))
    return list(chain.from_iterable(map(_word_terms, words)))


@functools.lru_cache(maxsize=50_000)
def is_minor(term: str) -> bool:
    """Return whether a term says little about the subject, however rare it is in the store."""
    if is_unspaced(term):
        return is_minor_unspaced(term)
    is_shorthand = "\u1100" <= term[0] <= "\u11ff"  # Korean chat nods and laughs in bare letters.
    return is_shorthand or term in _minor_terms()


def minor_among(some_terms: Collection[str]) -> set[str]:
    """Return the minor terms of one text. "Die" is one of them only in a German text."""
    minor = set(filter(is_minor, some_terms))
    if foreign := minor & FOREIGN:
        for language in LANGUAGES.values():
            if len(foreign.intersection(language.own.split())) >= _SIGNS_OF_A_LANGUAGE:
                minor.update(set(terms(language.also_english)).intersection(some_terms))
    return minor


@functools.cache
def _minor_terms() -> frozenset[str]:
    words = (FUNCTION_WORDS + _SMALL_TALK + RUSSIAN).split()
    english = stemmer("english").stemWords([_VERB_OF.get(w, w) for w in words])
    return FOREIGN.union(stemmer("russian").stemWords(english))


@functools.lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    if is_unspaced(word):
        return tuple(unspaced_terms(word))
    is_camel_case = word.isascii() and word[1:] != word[1:].lower()
    parts = re.findall(IDENTIFIER_PART, word) if is_camel_case else []
    return tuple(filter(None, map(_stem, [word, *parts] if len(parts) > 1 else [word])))


def _stem(word: str) -> str:
    word = word.casefold()
    if word in FOREIGN:
        return word  # It keeps its ending and accents, so that "für" is not the English "fur".
    if "а" <= word[0] <= "ё":
        return str(stemmer("russian").stemWord(word))
    if not word.isascii():
        word = unicodedata.normalize("NFD", word).translate(_WITHOUT_ACCENTS)
    return str(stemmer("english").stemWord(_VERB_OF.get(word, word)))
