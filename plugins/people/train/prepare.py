"""prepare.py VECTORS SCOWL LABELLED OUT: writes the lexicon, and the texts to train on, into the folder OUT.

VECTORS is the `vocab` folder of spaCy's en_core_web_lg, and SCOWL holds that project's word lists.
LABELLED has a row `{"text", "spans": [{"start", "end", "kind"}]}` on each line, with offsets in bytes.
"""

import json
import random
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import faker
import lexicon
import sources
from values import Parts, Values

HERE = Path(__file__).parent
PROSE, RECORDS, CODE = 90_000, 50_000, 24_000


def sections(name: str) -> dict[str, list[str]]:
    """The lines of a file under each `# heading`."""
    found = [section.strip().split("\n") for section in ("\n" + (HERE / name).read_text()).split("\n# ")[1:]]
    return {heading: [line.replace("\\n", "\n") for line in lines if line] for heading, *lines in found}


def labelled(path: Path) -> Iterator[Parts]:
    for row in map(json.loads, path.read_text().splitlines()):
        text, at, parts = row["text"].encode(), 0, Parts()
        for span in row["spans"]:
            before, name = text[at : span["start"]].decode(), text[span["start"] : span["end"]].decode()
            if parts and before == " ":
                parts[-1] = (f"{parts[-1][0]} {name}", "person")
            else:
                parts += [(before, None), (name, "person")]
            at = span["end"]
        yield [*parts, (text[at:].decode(), None)]


def as_typed(parts: Parts) -> Parts:
    """The corpora set a space before punctuation, and people do not."""
    return [(re.sub(r" ([.,!?:;)]|'s\b|n't\b)|(?<=\() ", r"\1", text), label) for text, label in parts]


def renamed(parts: Parts, values: Values) -> Parts:
    def other(name: str) -> str:
        return values.full() if " " in name else random.choice([values.first, values.last])()

    return [(other(text) if label else text, label) for text, label in parts]


def recased(parts: Parts) -> Parts:
    chance = random.random()
    if chance < 0.08:
        return [(text.lower(), label) for text, label in parts]
    if chance < 0.11:
        return [(text.upper() if label or chance < 0.09 else text, label) for text, label in parts]
    return parts


def prose(contexts: list[str], real: list[Parts], values: Values) -> Parts:
    parts = Parts()
    for _ in range(random.choice([1, 1, 2, 3])):
        sentence = random.choice(real) if random.random() < 0.1 else recased(values.fill(random.choice(contexts)))
        parts += [*sentence, (random.choice([" ", " ", "\n", "\n\n"]), None)]
    return parts[:-1]


def record(fields: dict[str, list[str]], values: Values) -> Parts:
    """Labelled values, as in a form, JSON, YAML, XML or a log line."""
    pair, joint = random.choice(
        [('"K": "V"', ", "), ('  "K": "V"', ",\n"), ("K: V", "\n"), ("K: V", "\n"), ("**K:** V", "\n"), ("K='V'", ", ")]
        + [("<K>V</K>", "\n"), ("K=V", " "), ("K: V", ", "), ("K: V", "   "), ('K = "V"', "\n"), ("- K: V", "\n")]
        + [("'V'", ", "), ("V", ","), ("V", " | "), ("V", "\t"), ("- V", "\n")]
    )
    spell = random.choice([str.capitalize, str.title, str.upper] + [lambda key: key.replace(" ", "_")] * 3)
    parts = Parts()
    # The plugin reads a cell, or a string of a tool's JSON, as its key followed by its value.
    is_alone = random.random() < 0.5
    pair, joint, count = ("K: V", "", 1) if is_alone else (pair, joint, random.randint(1, 6))
    for slot in random.choices(list(fields), [len(keys) ** 0.5 for keys in fields.values()], k=count):
        key = spell(random.choice(random.choice(fields[slot]).split(", ")))
        before, after = (side.replace("K", key) for side in pair.split("V"))
        parts += [(before, None), *values.fill(slot), (after + joint, None)]
    return parts


def code(first_names: set[str]) -> Iterator[Parts]:
    """Pieces of Python's library and of this project, without those that may name somebody."""
    python = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")) + sorted(
        Path(sysconfig.get_path("stdlib")).glob("[a-r]*/*.py")
    )
    own = sorted((HERE / "../../../host").glob("*/src/**/*.rs")) + sorted((HERE / "../../../docs").glob("*.md"))
    files = [[path.read_text(errors="replace").split("\n") for path in paths] for paths in (python, python, own)]
    for _ in range(CODE):
        lines = random.choice(random.choice(files))
        start = random.randrange(len(lines))
        text = "\n".join(lines[start : start + 10])
        has_name = any(word in first_names for word in re.findall(r"\b([A-Z][a-z]+) (?=[A-Zv])", text))
        if not has_name and not re.search(r"(?i:author|copyright|thanks|et al)|\bby [A-Z]", text):
            yield [(text, None)]


def texts(path: Path, values: Values) -> Iterator[Parts]:
    real = [as_typed(parts) for parts in labelled(path)]
    yield from real * 2
    yield from labelled(path)
    yield from (recased(renamed(parts, values)) for parts in real * 3 if len(parts) > 1)
    contexts = [line for lines in sections("contexts.txt").values() for line in lines]
    yield from (prose(contexts, real, values) for _ in range(PROSE))
    fields = sections("fields.txt")
    yield from (record(fields, values) for _ in range(RECORDS))
    yield from code(values.sources.first_names)


def main(vectors: Path, scowl: Path, rows: Path, out: Path) -> None:
    random.seed(0)
    faker.Faker.seed(0)
    lists = sources.read(scowl)
    built = lexicon.build(vectors, lists)
    (out / "lexicon.bin").write_bytes(built.table)
    with (out / "texts.jsonl").open("w") as file:
        file.writelines(json.dumps(parts) + "\n" for parts in texts(rows, Values(lists, built)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
