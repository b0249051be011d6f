"""Chooses among the user's languages."""

from collections.abc import Mapping

from agent.core.audio import Samples, seconds

HABIT_ODDS = 30
"""How much likelier another language must sound, for the shortest speech, to displace the last one used."""
HABIT_SECONDS = 1.5
PLAUSIBLE_SHARE = 0.05


def likely_languages(probabilities: Mapping[str, float], last_used: str, speech: Samples) -> list[str]:
    """The plausible ones, best first. One word says little of its language, so habit counts for more then."""
    habit = 1 + HABIT_ODDS * max(0.0, 1 - seconds(speech) / HABIT_SECONDS)
    weights = {language: p * (habit if language == last_used else 1) for language, p in probabilities.items()}
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    least = PLAUSIBLE_SHARE * sum(probabilities.values())
    return ranked[:1] + [language for language in ranked[1:] if probabilities[language] >= least]
