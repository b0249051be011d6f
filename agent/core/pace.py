"""How long to wait for a speaker, and how much to decode at once."""

from dataclasses import dataclass

from agent.core.audio import FRAME, Samples, samples

PRE_ROLL = samples(0.3)
POST_ROLL = 5 * FRAME
"""Audio kept after the last speech. A pause this long also starts the final decode, ahead of the end."""
NOISY_POST_ROLL = 11 * FRAME
"""Noise hides the end of the last word from the voice detector."""
COMMAND_PAUSE = 12 * FRAME
"""Ends a finished command. A breath, up to 0.35 s, is shorter."""
SOFT_EDGES = 2 * FRAME
"""The most that faint sound inside a pause lengthens the wait for plain talk."""
UNSURE_PAUSE = 10 * FRAME
"""Added for plain talk that reads as complete, but was hard to read, stopped at full voice or sounded unfinished."""
DROWNED_PAUSE = samples(0.2)
"""Added to every pause while another talker hides the soft parts of speech."""
PARTIAL_INTERVAL = samples(0.4)
WAIT_AFTER_WAKE = samples(6)
WAIT_AFTER_LISTEN = samples(8)
LONGEST_COMMAND = samples(10)
"""Longer speech is not decoded at each breath to see whether it is a finished command."""
LONGEST_UTTERANCE = samples(30)
CLOSING_FRAMES = 12
"""Silence added at the end of a stream, so that a word that ends with it is still heard."""


@dataclass(frozen=True, slots=True)
class Pace:
    window: Samples
    """At this length the window's first words are committed, and it moves past them."""
    pause: Samples
    """Ends speech that sounds complete."""
    open_pause: Samples
    """Ends speech that may go on: an unclosed sentence, or a command that more words could change."""
    long_pause: Samples
    """Ends any speech."""
    takes_care: bool
    """Whether running talk always gets a second look, to make up for short windows."""


CONVERSATION = Pace(samples(7), pause=15 * FRAME, open_pause=samples(0.9), long_pause=samples(1.4), takes_care=True)
RECORDING = Pace(samples(24), pause=samples(1.5), open_pause=samples(1.5), long_pause=samples(1.5), takes_care=False)
"""For subtitles, where no one waits: long windows give Whisper more context for less work."""


def post_roll(is_noisy: bool) -> Samples:
    return NOISY_POST_ROLL if is_noisy else POST_ROLL
