"""detectors.py FILE: times `pii` and Presidio on rows of {"id", "text"}, for the same six kinds.

Needs presidio-analyzer, and spaCy's en_core_web_sm.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import spacy  # type: ignore[import-not-found]
import tldextract  # type: ignore[import-not-found]
from presidio_analyzer import AnalyzerEngine  # type: ignore[import-not-found]
from presidio_analyzer.nlp_engine import SpacyNlpEngine  # type: ignore[import-not-found]
from processes import BALUSTER

ENTITIES = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"]
PII = "component = 'bundled:pii'\nsettings.kinds = ['email', 'phone', 'card', 'iban', 'ssn', 'ip']"
PIPELINES = {"small model": "en_core_web_sm", "no model": "blank:en"}
# Enough work that starting the program is a small part of it.
REPEATS = 100


def rate(texts: list[str], work: Callable[[], object]) -> float:
    """MB a second: the median of three runs, after one to warm up."""
    times = []
    for _ in range(4):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return sum(len(text.encode()) for text in texts) / 1e6 / statistics.median(times[1:])


def baluster_rate(texts: list[str]) -> float:
    """The whole command: starting, reading JSON, a fresh instance for each row, and printing."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pii.toml").write_text(PII)
        Path(folder, "rows.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts) * REPEATS)
        command = [str(BALUSTER), "--plugin-dir", ".", "check", "--jsonl", "rows.jsonl"]
        return REPEATS * rate(texts, lambda: subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL))


def presidio_rate(texts: list[str], pipeline: str) -> float:
    """The analysis alone, with spaCy's pipeline loaded beforehand."""
    # Presidio would otherwise fetch the list of public suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
    language = SpacyNlpEngine()
    language.nlp = {"en": spacy.load(pipeline)}
    engine = AnalyzerEngine(nlp_engine=language)
    return rate(texts, lambda: [engine.analyze(text, "en", ENTITIES) for text in texts])


def main() -> None:
    rows = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines() if line.strip()]
    print(f"| MB/s | `pii` | {' | '.join(f'Presidio, {name}' for name in PIPELINES)} |\n|" + " --- |" * 4)
    for name, texts in [(f"{len(rows):,} rows, a call for each", rows), ("The same as one text", ["\n".join(rows)])]:
        ours, theirs = baluster_rate(texts), [presidio_rate(texts, pipeline) for pipeline in PIPELINES.values()]
        print(f"| {name} | {ours:.1f} | {' | '.join(f'{each:.3f} (1/{ours / each:,.0f})' for each in theirs)} |")


if __name__ == "__main__":
    main()
