"""Writes a mended sentence as Whisper would have, changing nothing but the slips."""

from collections.abc import Sequence

from agent.core.intents.grammar import Grammar
from agent.core.intents.slips import Edit
from agent.core.intents.text import UNSPACED, Heard, key_of


def mended_text(grammar: Grammar, heard: Heard, edits: Sequence[Edit]) -> str:
    text = _apply(grammar, heard, edits, 0, len(heard.text)).strip()
    return _capitalised(text) if edits and heard.text.lstrip()[:1].isupper() else text


def mended_part(grammar: Grammar, heard: Heard, edits: Sequence[Edit], start: int, end: int) -> str:
    """The words between two positions, with no punctuation around them."""
    if start not in heard.token_at or end not in heard.token_at:
        return heard.key[start:end]
    inside = [edit for edit in edits if start <= edit.start < end]
    first, last = heard.tokens[heard.token_at[start]], heard.tokens[heard.token_at[end] - 1]
    return _apply(grammar, heard, inside, first.start, last.end).strip()


def _apply(grammar: Grammar, heard: Heard, edits: Sequence[Edit], start: int, end: int) -> str:
    text = ""
    for edit in edits:
        first = heard.tokens[heard.token_at[edit.start]]
        text += heard.text[start : first.start]
        if edit.start == edit.end:
            text += edit.written + ("" if UNSPACED.match(edit.written) else " ")
            start = first.start
        elif not edit.written:
            start = heard.tokens[heard.token_at[edit.end]].start
        else:
            start = heard.tokens[heard.token_at[edit.end] - 1].end
            old = heard.text[first.start : start]
            new = _in_the_style_of(old, edit.written, grammar)
            # Digits may touch a word, as in 12oz, but another word may not.
            if old[0].isdigit() and new[0].isalpha() and not UNSPACED.match(new):
                text += " " * text[-1:].isalpha()
                new += " " * heard.text[start : start + 1].isalpha()
            text += new
    return text + heard.text[start:end]


def _in_the_style_of(old: str, new: str, grammar: Grammar) -> str:
    if old.isdigit():
        return str(grammar.number_words.get(key_of(new, grammar.language), new))
    # One capital alone is "I", which says nothing of the style.
    if old[0].isupper() and old[1:2].isalpha():
        return _capitalised(new)
    return new.lower() if new.istitle() and len(new) > 1 else new


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
