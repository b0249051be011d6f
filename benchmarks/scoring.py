"""Counts wrong words, and prints tables."""

import json
import re
from collections.abc import Sequence
from itertools import permutations, product

import numpy as np
import yaml
from rapidfuzz.distance import Levenshtein
from whisper_normalizer.english import EnglishTextNormalizer

from agent.core.words import letters
from benchmarks import corpus

normalize = EnglishTextNormalizer()


def words(text: str) -> list[str]:
    """By Whisper's own normalizer, so that "twelve ounce" and "12-ounce" are the same words."""
    return normalize(re.sub(r"(?i)\s?(?<![a-z])oz\b", " ounce", text)).replace("ounces", "ounce").split()


def error_rate(references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]]) -> float:
    wrong = sum(Levenshtein.distance(a, b) for a, b in zip(references, hypotheses, strict=True))
    return wrong / sum(map(len, references))


def word_error_rate(references: Sequence[str], texts: Sequence[str]) -> float:
    return error_rate(list(map(words, references)), list(map(words, texts)))


def character_error_rate(references: Sequence[str], texts: Sequence[str]) -> float:
    return error_rate(list(map(letters, references)), list(map(letters, texts)))


def order_reference(order: corpus.Clip, text: str) -> str:
    """The orders have slots but no transcripts, so a text is held against the nearest wording of its slots."""
    slots = json.loads(order.label)["slots"]
    rules = yaml.safe_load((corpus.root() / "commands/coffee_sentences.yaml").read_text())["expansion_rules"]
    kinds = [slots[name] for name in ("size", "roast", "numberOfShots") if name in slots]
    extras = [slots[name] for name in ("milkAmount", "sugarAmount") if name in slots]
    wordings = [
        f"{ask} {article} {' '.join(kind)} {slots['coffeeDrink']} {'with ' * bool(extra)}{' and '.join(extra)}"
        for ask, article, kind, extra in product(
            rules["ask"].strip("()").split("|"), ("a", "an"), permutations(kinds), permutations(extras)
        )
    ]
    heard = words(text)
    return min(wordings, key=lambda wording: Levenshtein.distance(words(wording), heard))


def share(flags: Sequence[object]) -> str:
    return f"{sum(map(bool, flags))} of {len(flags)} ({np.mean(list(map(bool, flags))):.1%})"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
