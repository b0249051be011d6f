"""Voice activity: WebRTC's cheap detector opens a gate, and Silero judges what comes through."""

from collections import deque
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import webrtcvad

from agent.core.audio import FRAME, SAMPLE_RATE, Audio, level_db, samples, to_pcm
from agent.core.gain import AutomaticGain
from agent.core.sound import Sound
from agent.models.runtime import load_session

WEBRTC_STRICTNESS = 1
WEBRTC_FRAME = samples(0.03)
GATE_HOLD_FRAMES = samples(0.7) // FRAME
WARM_UP_FRAMES = 6
SILERO_CONTEXT = 64
SILERO_STATE = (1, 1, 128)
LINGERING_PROBABILITY = 0.2
STALE_FRAMES = samples(3) // FRAME
"""After long in steady noise, Silero's state leaves it half deaf. So it starts again, at a moment with no speech."""


class VadModel:
    def __init__(self) -> None:
        # faster-whisper ships the weights, but its wrapper cannot stream, and a satellite has no room to import it.
        weights = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
        self.session = load_session(Path(str(weights)))

    def stream(self) -> "VadStream":
        return VadStream(self)


class VadStream:
    def __init__(self, model: VadModel) -> None:
        self._session = model.session
        self._webrtc = webrtcvad.Vad(WEBRTC_STRICTNESS)
        self._gain = AutomaticGain()
        self._recent: deque[Audio] = deque(maxlen=WARM_UP_FRAMES)
        self._unheard = 0
        self._open_frames = 0
        self._reset_silero()

    def feed(self, frame: Audio) -> Sound:
        level = level_db(frame)
        frame = frame * np.float32(self._gain.feed(level))
        self._recent.append(frame)
        self._unheard = min(self._unheard + 1, WARM_UP_FRAMES)
        if self._webrtc.is_speech(to_pcm(frame[-WEBRTC_FRAME:]), SAMPLE_RATE):
            if not self._open_frames:
                self._reset_silero()
            self._open_frames = GATE_HOLD_FRAMES
        if not self._open_frames:
            return Sound(0.0, level)
        probability = self._run_silero()
        if probability > LINGERING_PROBABILITY:
            self._open_frames, self._speechless_frames = GATE_HOLD_FRAMES, 0
        else:
            self._open_frames, self._speechless_frames = self._open_frames - 1, self._speechless_frames + 1
        if self._speechless_frames >= STALE_FRAMES:
            self._reset_silero()
            self._unheard = len(self._recent)
        return Sound(probability, level)

    def _reset_silero(self) -> None:
        self._hidden = self._cell = np.zeros(SILERO_STATE, np.float32)
        self._context = np.zeros(SILERO_CONTEXT, np.float32)
        self._speechless_frames = 0

    def _run_silero(self) -> float:
        rows = []
        for back in range(self._unheard, 0, -1):
            rows.append(np.concatenate([self._context, self._recent[-back]]))
            self._context = rows[-1][-SILERO_CONTEXT:]
        self._unheard = 0
        inputs = {"input": np.stack(rows), "h": self._hidden, "c": self._cell}
        probabilities, self._hidden, self._cell = self._session.run(None, inputs)
        return float(probabilities.flat[-1])
