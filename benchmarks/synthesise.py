"""Makes the synthetic speech that training uses as negatives: python -m benchmarks.synthesise (needs piper-tts)"""

import json
import re
from collections.abc import Iterable, Iterator

import av
import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from tokenizers import Tokenizer
from tqdm import tqdm

from agent.core.audio import SAMPLE_RATE, Audio
from agent.models.hub_client import set_up_hub_client
from agent.models.keywords import KeywordModel
from agent.training.negatives import INDEX, SPEECH
from agent.training.spans import talk_span

VOICES = {
    "en/en_US/john/medium/en_US-john-medium": (70, 150),
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": (45, 100),
    "en/en_GB/cori/high/en_GB-cori-high": (25, 50),
}
"""How many sentences and lone words each says. All three were trained on public-domain recordings."""
SENTENCE_WORDS = 9
COMMON_WORDS = 6_000
PACE = (0.8, 1.1)
BIT_RATE = 14_000
RUDE = re.compile("f.ck|sh.t|sex|damn|crap")


def common_words() -> list[str]:
    """Whisper's tokens are numbered by frequency. Those that are no whole word still sound like one."""
    set_up_hub_client()
    vocabulary = Tokenizer.from_file(hf_hub_download("openai/whisper-base", "tokenizer.json")).get_vocab()
    words = [token[1:] for token in sorted(vocabulary, key=vocabulary.get) if token.startswith("Ġ")]
    plain = [word for word in words if word.isascii() and word.isalpha() and word.islower() and len(word) > 2]
    return [word for word in plain if set(word) & set("aeiouy")][:COMMON_WORDS]


def load_voice(name: str) -> PiperVoice:
    set_up_hub_client()
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json")))


def say(voice: PiperVoice, text: str, rng: np.random.Generator) -> Audio:
    (said,) = voice.synthesize(f"{text}.", SynthesisConfig(length_scale=rng.uniform(*PACE)))
    return soxr.resample(said.audio_float_array, said.sample_rate, SAMPLE_RATE) / 2


def utterances() -> Iterator[tuple[str, Audio]]:
    rng, words = np.random.default_rng(0), common_words()
    for name, (sentences, lone_words) in VOICES.items():
        voice = load_voice(name)
        texts = [" ".join(rng.choice(words, size)) for size in [SENTENCE_WORDS] * sentences + [1] * lone_words]
        for text in tqdm([*texts, *KeywordModel().labels], name):
            audio = say(voice, text, rng)
            yield text, audio[slice(*talk_span(audio))]


def write(spoken: Iterable[tuple[str, Audio]]) -> None:
    texts, clips = zip(*((text, clip) for text, clip in spoken if not RUDE.search(text)), strict=True)
    frame = av.AudioFrame.from_ndarray(np.concatenate(clips)[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(SPEECH, "w") as container:
        stream = container.add_stream("libopus", SAMPLE_RATE, layout="mono", bit_rate=BIT_RATE)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    rows = (json.dumps([len(clip), text]) for text, clip in zip(texts, clips, strict=True))
    INDEX.write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    write(utterances())
