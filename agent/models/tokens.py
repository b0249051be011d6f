"""From the decoder's logits to words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from agent.core.script import to_script
from agent.core.words import Word

CLOSE_CALL = math.log(3)
NEGLIGIBLE_LOGIT = 12


@dataclass(frozen=True, slots=True)
class Step:
    """One greedy choice."""

    token: int
    log_prob: float
    runner_up: int | None
    """Set if the choice was close."""

    @classmethod
    def of(cls, logits: NDArray[np.float32]) -> "Step":
        likely = np.flatnonzero(logits > logits.max() - NEGLIGIBLE_LOGIT)
        ranked = likely[np.argsort(-logits[likely], kind="stable")]
        behind = logits[ranked[0]] - logits[ranked]
        close = len(ranked) > 1 and behind[1] < CLOSE_CALL
        return cls(int(ranked[0]), -float(np.log(np.exp(-behind).sum())), int(ranked[1]) if close else None)


def to_words(steps: Sequence[Step], tokenizer: Tokenizer, language: str) -> tuple[Word, ...]:
    remaining = iter(steps)
    words: list[Word] = []
    for text, tokens in zip(*tokenizer.split_to_word_tokens([step.token for step in steps]), strict=True):
        own = list(islice(remaining, len(tokens)))
        word = Word(text.replace("\ufffd", ""), tuple(step.log_prob for step in own), _rival(own, tokenizer))
        if word.key:
            words.append(word)
        elif words:
            words[-1] = replace(
                words[-1], text=words[-1].text + word.text, log_probs=words[-1].log_probs + word.log_probs
            )
    # As a whole, since the right character can depend on its neighbours. The length does not change.
    written = iter(to_script("".join(word.text for word in words), language))
    return tuple(replace(word, text="".join(islice(written, len(word.text)))) for word in words)


def _rival(steps: Sequence[Step], tokenizer: Tokenizer) -> str | None:
    close = next((step for step in steps if step.runner_up is not None), None)
    if close is None:
        return None
    return str(tokenizer.decode([step.runner_up if step is close else step.token for step in steps]))
