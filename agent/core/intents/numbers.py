"""Numbers as digits and as words."""

import re
from functools import lru_cache

from hassil.numbers import get_rbnf_engine

from agent.core.intents.lexicon import lexicon_of

NUMBER = r"(?:(?<![A-Za-z\d])[-−])?(?:\d+(?:,\d{3}(?!\d))*(?:[.,]\d+)?|(?<![\w.])\.\d+)"
_THOUSANDS_COMMA = re.compile(r",(?=\d{3}(?!\d))")
_LARGEST_SPELLED = 10**9
_DECIMALS = 6


def parse_number(digits: str) -> float:
    return plain_number(float(_THOUSANDS_COMMA.sub("", digits).replace(",", ".").replace("−", "-")))


def plain_number(number: float) -> float:
    """50, not 50.0; and 0.3, not 0.30000000000000004."""
    return int(number) if float(number).is_integer() else round(number, _DECIMALS)


@lru_cache(maxsize=4096)
def spoken_forms(number: float, language: str) -> tuple[str, ...]:
    """The ways to say a number, the usual one first. None if the language has no rules for it."""
    if abs(number) > _LARGEST_SPELLED:
        return ()
    try:
        spelled = get_rbnf_engine(language).format_number(number)
    except (ValueError, RecursionError):
        return ()
    forms = [spelled.text, *spelled.text_by_ruleset.values(), lexicon_of(language).numbers.get(number, "")]
    return tuple(dict.fromkeys(form.replace("\N{SOFT HYPHEN}", "") for form in forms if form))
