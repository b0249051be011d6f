"""Turns text into commands, by Home Assistant's sentence templates."""

from agent.core.intents.matcher import Matcher
from agent.core.intents.results import Command, Refusal, Scorer

__all__ = ["Command", "Matcher", "Refusal", "Scorer"]
