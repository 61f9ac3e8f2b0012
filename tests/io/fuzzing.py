import random

PIECES = ["\t", "\n", "\r", " ", ",", '"', "#", "!", "0", "1", "²", "///", "\0", "#numeric\n", ""]


def mutations(text, count):
    """Seeded copies of the text, each with a few short stretches replaced."""
    rng = random.Random(0)
    for _ in range(count):
        changed = text
        for _ in range(rng.randint(1, 4)):
            start = rng.randint(0, len(changed))
            end = start + rng.choice([0, 0, 1, 1, 3, 100])
            changed = changed[:start] + rng.choice(PIECES) + changed[end:]
        yield changed
