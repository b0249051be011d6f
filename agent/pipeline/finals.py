"""The events that end a decoded utterance. Whoever listened to it stamps them with its times."""

from agent.core.audio import seconds
from agent.core.hallucination import confidence
from agent.core.meaning import meaning_event
from agent.core.words import join
from agent.events import Event, Rejected, TimedWord, Transcript
from agent.pipeline.interpreter import Understanding
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber


def finals_of(room: Room, transcriber: Transcriber, ending: Understanding | None, cut: bool) -> list[Event]:
    """With no `ending`, or one that the filter objects to, only the committed words are left."""
    timed = room.engine.config.speech.word_timestamps
    words, language, meaning = transcriber.committed, transcriber.language, None
    if ending and not ending.objection:
        words, language = transcriber.words(ending.reading, timed), ending.reading.decode.language
        meaning = None if cut or transcriber.lost else ending.meaning
    if not words or not language:
        return [Rejected(source=room.name, reason=(ending and ending.objection) or transcriber.lost or "no_speech")]
    room.language = language
    times = (TimedWord(word=word.text, start=seconds(word.start), end=seconds(word.end)) for word in words)
    transcript = Transcript(
        source=room.name,
        text=join(words),
        language=language,
        confidence=confidence(words),
        latency_ms=0,
        words=tuple(times) if timed else None,
    )
    if room.engine.matcher_for(language) is None:
        return [transcript]
    return [transcript, meaning_event(meaning, room.name, transcript.text, language, transcript.confidence)]
