"""A model and pools small enough to need no download."""

import zlib

import numpy as np

TOPICS = {
    "billing": ["invoice", "refund", "charge", "payment"],
    "access": ["login", "password", "locked", "account"],
    "shipping": ["parcel", "courier", "delivery", "tracking"],
}
_TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words}


def _vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)


def by_topic(texts):
    """Know which words belong together, as no model of terms could."""
    return np.array(
        [
            sum(
                _vector(_TOPIC_OF.get(w, w)) * (1 + (w in _TOPIC_OF))
                for w in text.split()
            )
            for text in texts
        ]
    )


def by_length(texts):
    return [[len(text), len(text.split()), 1.0] for text in texts]


def by_colour(images):
    return [np.asarray(image).mean(axis=(0, 1)) + 1 for image in images]


class Counting:
    """Notes every item that it is given, but the three that identify it."""

    def __init__(self, function=by_topic):
        self.function, self.seen = function, []

    def encode(self, items):
        if not (isinstance(items[0], str) and items[0].startswith("On 3 May")):
            self.seen += items
        return self.function(items)


def tickets(n_rows=300):
    rng = np.random.default_rng(0)
    y = rng.choice(list(TOPICS), n_rows)
    return [f"case n{i} about {rng.choice(TOPICS[t])}" for i, t in enumerate(y)], y


def photos(folder, n_rows=60):
    from PIL import Image

    folder.mkdir()
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 3
    for row, colour in enumerate(y):
        pixels = rng.integers(100, size=3) + 150 * (np.arange(3) == colour)
        Image.new("RGB", (8, 6), tuple(pixels.tolist())).save(folder / f"{row:03}.png")
    return y
