"""Seeded inputs for the parsers. REACH_FUZZ_SEED picks others, and REACH_FUZZ_TIMES multiplies how many."""

import os
import random

TIMES = int(os.environ.get("REACH_FUZZ_TIMES", "1"))
MIB = 1 << 20


def dice():
    return random.Random(int(os.environ.get("REACH_FUZZ_SEED", "1")))


def mutations(samples, pieces, count):
    """Samples with a few parts cut, doubled, borrowed from one another, or replaced by a piece."""
    chance = dice()
    for _ in range(count * TIMES):
        text = chance.choice(samples)
        for _ in range(chance.randint(1, 3)):
            start = chance.randint(0, len(text))
            end = start + chance.choice([0, 0, 1, 1, 2, 5])
            piece = chance.choice(pieces)
            text = (
                text[:start]
                + chance.choice(["", piece, piece, text[start:end] * 2, chance.choice(samples)])
                + text[end:]
            )
        yield text


def filling(unit, size=MIB):
    return unit * (size // len(unit.encode()))
