"""How far apart two words sound. Every script is first put in Latin letters: Chinese as pinyin."""

import re
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii
from rapidfuzz.distance import Levenshtein

_ENGLISH_SPELLING = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        (r"^two$", "to"),
        (r"^one$", "won"),
        (r"^and$", "an"),
        (r"^kn", "n"),
        (r"^wr", "r"),
        (r"^wh(?=o)", "h"),
        (r"^wh", "w"),
        (r"ph", "f"),
        (r"eigh", "ai"),
        (r"gh", ""),
        (r"t?ch", "C"),
        (r"sh", "S"),
        (r"th", "T"),
        (r"c(?=[eiy])", "s"),
        (r"ck|c|q", "k"),
        (r"x", "ks"),
        (r"(?<=..[^aeiouy])e(?=d?$)|(?<=^[aeiou][^aeiouy])e(?=d?$)", ""),
        (r"ee|ea|(?<=.)y", "i"),
        (r"oo|ew|ue$", "u"),
        (r"oa", "o"),
        (r"(?<=[aeiou])w", "u"),
        (r"(.)\1", r"\1"),
    ]
]
# Korean speakers no longer tell these vowels apart.
_KOREAN_SPELLING = [(re.compile("oe"), "we"), (re.compile("ae"), "e")]
_SIMILAR = str.maketrans("eioubdgvzmCSTj", "aaaaptkfsnsstS")
_DOUBLED = re.compile(r"(.)\1")
_VOWELS = re.compile("a+")


class Sound(NamedTuple):
    fine: str
    coarse: str
    """With similar sounds made the same: all vowels, b and p, m and n."""


@lru_cache(maxsize=32768)
def sound_of(key: str) -> Sound:
    """Of a word, or of several with spaces between."""
    if " " in key:
        fine = _DOUBLED.sub(r"\1", "".join(sound_of(word).fine for word in key.split()))
    else:
        fine = anyascii(key).lower()
        for spelling, sound in _ENGLISH_SPELLING if key.isascii() else _KOREAN_SPELLING:
            fine = spelling.sub(sound, fine)
    return Sound(fine, _VOWELS.sub("a", fine.translate(_SIMILAR)))


def distance(one: Sound, other: Sound) -> float:
    """Counts the sounds that differ, a similar one as half."""
    return (Levenshtein.distance(one.fine, other.fine) + Levenshtein.distance(one.coarse, other.coarse)) / 2
