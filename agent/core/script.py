"""Simplified and traditional Chinese. Whisper writes either, whatever the speaker reads."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opencc import OpenCC

# OpenCC's conversions for a script or region. These change characters only, never the choice of words.
_TO_SIMPLIFIED = "t2s"
_TO_TRADITIONAL = {"tw": "s2tw", "hk": "s2hk", "mo": "s2hk", "hant": "s2t"}


def to_script(text: str, language: str) -> str:
    """Writes Chinese in the characters that the language tag implies. Other languages are unchanged."""
    family, *subtags = language.lower().replace("_", "-").split("-")
    if family != "zh":
        return text
    traditional = [name for tag, name in _TO_TRADITIONAL.items() if tag in subtags and "hans" not in subtags]
    return str(_converter(traditional[0] if traditional else _TO_SIMPLIFIED).convert(text))


@cache
def _converter(conversion: str) -> "OpenCC":
    from opencc import OpenCC

    return OpenCC(conversion)
