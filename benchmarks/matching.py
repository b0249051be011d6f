"""CPU time to match a text in a home with many names: python -m benchmarks.matching"""

import argparse
import random
import time
from collections.abc import Callable, Sequence

import numpy as np

from agent.config import IntentsConfig, ListEntry
from agent.core.intents import Command
from agent.io.templates import load_matcher

TEXTS_PER_KIND = 200
ROOMS = """kitchen,living room,dining room,master bedroom,guest room,nursery,office,study,hallway,landing,
basement,attic,laundry,pantry,bathroom,shower room,porch,patio,garden,workshop,library,gym,studio,playroom,
conservatory,balcony,cellar,lobby,terrace,driveway,den,closet,sauna,shed,greenhouse,loft,annex,cinema,
mudroom,stairwell""".replace("\n", "").split(",")
PLACES = """,ceiling,desk,floor,corner,wall,table,shelf,main,reading,north,south,east,west,left,right,upper,
lower,front,back,accent,bedside,cabinet,mirror,island""".replace("\n", "").split(",")
DEVICES = {
    "light": ["light", "lamp", "spotlight", "strip", "pendant", "lantern"],
    "switch": ["plug", "socket", "charger", "purifier", "humidifier"],
    "fan": ["fan"],
    "media_player": ["speaker", "screen"],
}
SUFFIXES = ["", " 2", " 3"]
ORDERS = ["Turn on the {}.", "Switch the {} off.", "What is the state of the {}?", "Turn off the {} in 10 minutes."]
UNMATCHED = [
    "Turn on the {} tomorrow.",
    "Don't turn off the {}.",
    "I think that the {} was rather expensive, but we bought it anyway.",
    "Turn on the aquarium pump.",
    "What is the capital of Australia?",
]


def home(size: int, rng: random.Random) -> list[ListEntry]:
    every = [
        (" ".join(f"{room} {place} {device}{suffix}".split()), domain)
        for room in ROOMS
        for place in PLACES
        for domain, devices in DEVICES.items()
        for device in devices
        for suffix in SUFFIXES
    ]
    return [ListEntry(name=name, domain=domain) for name, domain in rng.sample(every, size)]


def misspelt(name: str, rng: random.Random) -> str:
    index = rng.choice([index for index, letter in enumerate(name) if letter in "aeiou"])
    return name[:index] + rng.choice([vowel for vowel in "aeiou" if vowel != name[index]]) + name[index + 1 :]


def timed(call: Callable[[str], object], texts: Sequence[str]) -> tuple[list[object], str]:
    results, milliseconds = [], []
    for text in texts:
        started = time.process_time()
        results.append(call(text))
        milliseconds.append((time.process_time() - started) * 1000)
    return results, " | ".join(f"{value:.1f}" for value in np.percentile(milliseconds, [50, 95, 100]))


def measure(size: int) -> None:
    rng = random.Random(0)
    entries = home(size, rng)
    config = IntentsConfig(lists={"name": tuple(entries), "area": tuple(ROOMS)})
    started = time.process_time()
    matcher = load_matcher(config, ["en"])
    print(f"\n{size} names, loaded in {time.process_time() - started:.2f} s\n")
    print("| Texts | Median ms | p95 ms | Worst ms | Right device | Wrong device |\n|---|--:|--:|--:|--:|--:|")
    names = [entry.name for entry in rng.choices(entries, k=TEXTS_PER_KIND)]
    kinds = {
        "exact": [rng.choice(ORDERS).format(name) for name in names],
        "near": [rng.choice(ORDERS).format(misspelt(name, rng)) for name in names],
        "no match": [rng.choice(UNMATCHED).format(name) for name in names],
    }
    for kind, texts in kinds.items():
        results, times = timed(lambda text: matcher.match(text, "en", "kitchen"), texts)
        acted = [name in r.text.lower() for name, r in zip(names, results, strict=True) if isinstance(r, Command)]
        print(f"| {kind} | {times} | {acted.count(True)} | {acted.count(False)} |")
    every_text = [text for texts in kinds.values() for text in texts]
    print(f"| is_unfinished | {timed(lambda text: matcher.is_unfinished(text, 'en'), every_text)[1]} | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[2000, 20000])
    for size in parser.parse_args().sizes:
        measure(size)


if __name__ == "__main__":
    main()
