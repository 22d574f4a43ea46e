"""Builds the lexicon: what is known of each word apart from its context. `src/lexicon.rs` reads it."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import MiniBatchKMeans
from sklearn.neural_network import MLPClassifier
from sources import Sources
from spacy.vocab import Vocab

BUCKETS, SLOTS = 1 << 15, 12
COMMON_RANK = 9000
# Lower-case words that can start an address.
STREET_STARTS = "rue via calle avenida rua ul avenue boulevard chemin place piazza viale apt suite flat unit po"


@dataclass
class Lexicon:
    table: bytes
    # Capitalised words that no list calls a name, by whether they are used like one.
    unlisted_names: list[str]
    other_proper_nouns: list[str]
    acronyms: list[str]


def word_hash(word: str) -> int:
    """As in `src/tokens.rs`."""
    value = 0xCBF29CE484222325
    for letter in word:
        value = (value ^ ord(letter)) * 0x100000001B3 % (1 << 64)
    return (value ^ value >> 32) * 0x9E3779B97F4A7C15 % (1 << 64)


def read_vectors(folder: Path) -> tuple[dict[str, int], dict[str, int], NDArray[np.float32]]:
    """Each word's row and its rank by frequency, and the rows at unit length."""
    vocabulary = Vocab().from_disk(folder)
    rows = {vocabulary.strings[key]: int(row) for key, row in vocabulary.vectors.key2row.items()}
    known, vectors = {word: row for word, row in rows.items() if word.isalpha()}, np.array(vocabulary.vectors.data)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return known, {word: rank for rank, word in enumerate(known)}, vectors


def classes(words: list[str], vectors: NDArray[np.float32], count: int) -> dict[str, int]:
    """Words that are used alike share a class. Zero is for a word with no vector."""
    model = MiniBatchKMeans(count, batch_size=4096, n_init=1, random_state=0).fit(vectors[:60_000])
    return {word: int(label) + 1 for word, label in zip(words, model.predict(vectors), strict=True)}


def name_scores(words: list[str], vectors: NDArray[np.float32], sources: Sources) -> dict[str, int]:
    """From 1 to 7, how much each capitalised word is used like the listed names."""
    listed = sources.first_names | sources.last_names
    is_name = np.array([word in listed for word in words])
    is_other = np.array([word in sources.places or word.lower() in sources.dictionary for word in words])
    # A word on no list is mostly no name, and one on both teaches nothing.
    clear = ~(is_name & is_other)
    model = MLPClassifier((32,), alpha=1e-3, batch_size=512, max_iter=12, random_state=0)
    chances = model.fit(vectors[clear] * 8, is_name[clear]).predict_proba(vectors * 8)[:, 1]
    levels = np.digitize(chances, [0.02, 0.08, 0.2, 0.4, 0.65, 0.85]) + 1
    return dict(zip(words, map(int, levels), strict=True))


def casing(capitalised: int | None, lower: int | None) -> int:
    """From 0 to 7, how usual a capital is, by the ranks of the two spellings."""
    if capitalised is None or lower is None:
        return 0 if capitalised is None else 7
    return int(np.digitize((lower + 50) / (capitalised + 50), [0.12, 0.35, 0.8, 2, 6])) + 1


def build(folder: Path, sources: Sources) -> Lexicon:
    rows, ranks, vectors = read_vectors(folder)
    capitalised, lower = [word for word in rows if word.istitle()], [word for word in rows if word.islower()]
    capitalised_vectors = vectors[[rows[word] for word in capitalised]]
    capitalised_classes = classes(capitalised, capitalised_vectors, 255)
    lower_classes = classes(lower, vectors[[rows[word] for word in lower]], 127)
    scores = name_scores(capitalised, capitalised_vectors, sources)

    def entry(word: str) -> bytes:
        title = word.capitalize()
        case, score = casing(ranks.get(title), ranks.get(word)), scores.get(title, 0)
        if 2 * ranks.get(word.upper(), len(rows)) < ranks.get(title, len(rows)):
            # An acronym, whatever its rare spelling with one capital is used for.
            score = 1
        is_first, is_last = title in sources.first_names, title in sources.last_names
        is_common = min(ranks.get(word, COMMON_RANK), ranks.get(title, COMMON_RANK)) < COMMON_RANK
        may_start = score >= 3 and case >= 3 or word not in rows and word not in sources.dictionary
        may_start |= is_first and score >= 5 or word in STREET_STARTS.split()
        facts = score | case << 3 | is_first << 6 | is_last << 7
        second = lower_classes.get(word, 0) | is_common << 7
        # The fingerprint's lowest bit carries one more fact.
        fingerprint = word_hash(word) >> 48 & ~1 | may_start
        return struct.pack("<HBBB", fingerprint, capitalised_classes.get(title, 0), second, facts)

    # A full bucket drops the words that come last, which are the rarest.
    listed = sorted(name for name in sources.first_names | sources.last_names if name.isalpha())
    frequent = [word for word in rows if ranks[word] < 150_000]
    rare = [word for word in capitalised if ranks[word] >= 150_000]
    buckets: list[list[bytes]] = [[] for _ in range(BUCKETS)]
    for word in dict.fromkeys(word.lower() for word in frequent + listed + rare + lower):
        bucket = buckets[(word_hash(word) >> 24) % BUCKETS]
        if len(bucket) < SLOTS:
            bucket.append(entry(word))

    unlisted = [word for word in capitalised if word not in sources.first_names and word not in sources.last_names]
    return Lexicon(
        b"".join(b"".join(bucket).ljust(64, b"\0") for bucket in buckets),
        [word for word in unlisted if scores[word] >= 5 and word not in sources.places],
        [word for word in unlisted if scores[word] <= 2 and casing(ranks[word], ranks.get(word.lower())) >= 3],
        [word for word in rows if word.isupper() and ranks[word] < ranks.get(word.capitalize(), len(rows))],
    )
