"""Speed and accuracy of transcription under default settings, beside the peers."""

from benchmarks import accuracy, harness, latency, peers, recordings

SECTIONS = {
    "latency": latency.measure,
    "reading": accuracy.reading,
    "noise": accuracy.noise,
    "one-word": accuracy.one_word,
    "endpoints": accuracy.endpoints,
    "splits": accuracy.splits,
    "microphones": accuracy.bad_microphones,
    "recordings": recordings.speed,
    "memory": recordings.memory,
}

if __name__ == "__main__":
    args = harness.arguments(__doc__, list(SECTIONS))
    with peers.wyoming_faster_whisper() as peer:
        for name in args.only:
            SECTIONS[name](args, peer)
