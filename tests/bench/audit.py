"""How many planted faults the audit catches in real readings, and how many good readings it doubts.

python -m tests.bench.audit [--corpus DIR] [--cache DIR]
"""

import argparse
import asyncio
import collections
import functools
import itertools
import random
import re
import statistics
import tempfile
import time
import unicodedata
from pathlib import Path

import pypdfium2

from ocrfleet_crds import catalog
from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import checks, loops
from ocrfleet_gateway.audit.doubt import Kind
from ocrfleet_gateway.grounding import parser
from tests.bench import audit_faults as faults
from tests.bench import audit_readings

PLANTINGS = 8
MAX_TOKENS = 12288
GOOD_WORDS = 0.9
CONTEXT = 5
LOSSES = {Kind.skipped_text, Kind.uncovered_ink, Kind.empty}
FAULTS = {
    "dropped paragraph": (faults.dropped_paragraph, LOSSES),
    "invented paragraph": (faults.invented_paragraph, {Kind.invented_text}),
    "changed number, anywhere": (faults.changed_number, {Kind.changed_number}),
    "dropped table row": (faults.dropped_row, LOSSES | {Kind.changed_number}),
    "dropped line of 4 to 11 words": (faults.dropped_line, LOSSES),
}


def weight(sample, segments, kinds):
    return sum(doubt.weight for doubt in checks.audit(segments, ["stop"], sample.facts) if doubt.kind in kinds)


def printed(sample):
    return "\n".join(line.text for line in sample.facts.lines)


def tokens_to_cut(sample, good, repeats, layer):
    """How far into the loop the stream is cut; None if it never is."""
    watch = loops.LoopWatch(sample.facts.expected_tokens, layer)
    if any(map(watch.feed, faults.tokens(good))):
        return None
    stream = (token for repeat in repeats for token in faults.tokens(repeat))
    return next((count for count, token in zip(range(MAX_TOKENS), stream, strict=False) if watch.feed(token)), None)


def trials(sample, elsewhere):
    """Yields a row's name, and whether this reading counts in it."""
    chance = random.Random(sample.name)
    stream = faults.tokens(faults.written(sample.segments))
    doubts = checks.audit(sample.segments, ["stop"], sample.facts)
    cut = any(map(loops.LoopWatch(sample.facts.expected_tokens, printed(sample)).feed, stream))
    yield "readings doubted or cut", bool(doubts or cut)
    yield "readings cut, without the layer", any(map(loops.LoopWatch(sample.facts.expected_tokens).feed, stream))
    outside = functools.partial(faults.changed_number, pictures=sample.facts.pictures)
    for name, (plant, kinds) in {
        "changed number, outside pictures": (outside, {Kind.changed_number}),
        **FAULTS,
    }.items():
        # A doubt that the reading had already catches nothing.
        before = weight(sample, sample.segments, kinds)
        for _ in range(PLANTINGS):
            if (segments := plant(sample.segments, chance, elsewhere)) is not None:
                caught = weight(sample, segments, kinds) > before
                yield f"caught: {name}", caught
                if plant is outside and not doubts:
                    yield f"caught: {name}, no other doubt", caught
    for name, layer in {"": printed(sample), ", without the layer": ""}.items():
        for _ in range(PLANTINGS):
            if planted := faults.loop(sample.segments, chance):
                tokens = tokens_to_cut(sample, *planted, layer)
                yield f"caught: loop{name}", tokens is not None
                yield f"caught: loop in 400 tokens{name}", tokens is not None and tokens <= 400


def grade(sample):
    """Decided without the audit, from PDFium's own text: whether the words are good, and whether the digits are too.

    Words are good when nine in ten of each side's are on the other. A digit is misread when the characters on both
    sides of it match and it does not.
    """
    with pypdfium2.PdfDocument(sample.path) as document:
        layer = document[sample.page].get_textpage().get_text_range().replace("\ufffe", "").lower()
    read = re.sub(r"<[^<>]*>|\\[a-z]+", " ", " ".join(segment.text for segment in sample.segments)).lower()
    one, other = (collections.Counter(re.findall(r"[^\W\d_]{4,}", text)) for text in (layer, read))
    good_words = (one & other).total() >= GOOD_WORDS * max(one.total(), other.total(), 1)
    one, other = in_context(layer), in_context(read)
    differing = (one[key] | other[key] for key in one.keys() & other.keys() if not one[key] & other[key])
    return good_words, good_words and not any(map(str.isdigit, itertools.chain.from_iterable(differing)))


def in_context(text):
    bare = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text))
    found = collections.defaultdict(set)
    for at in range(CONTEXT, len(bare) - CONTEXT):
        found[bare[at - CONTEXT : at], bare[at + 1 : at + 1 + CONTEXT]].add(bare[at])
    return found


def milliseconds(work):
    start = time.process_time()
    for _ in range(5):
        work()
    return (time.process_time() - start) / 5 * 1000


def costs(sample):
    text = faults.written(sample.segments)
    stream = faults.tokens(text)
    return (
        milliseconds(lambda: checks.audit(sample.segments, ["stop"], sample.facts)),
        milliseconds(lambda: list(map(loops.LoopWatch(sample.facts.expected_tokens, printed(sample)).feed, stream))),
        milliseconds(lambda: parser.parse(reading.Completion(text, "stop"), catalog.Mode.GROUNDING)),
    )


def report(samples, *, list_doubts):
    checked = [sample for sample in samples if sample.facts.text_layer == "trusted"]
    print(f"Audit, measured on {len(checked)} real readings; {len(samples) - len(checked)} more had no trusted layer.")
    paragraphs = [
        (each.path, each.segments[index].text) for each in checked for index in faults.paragraphs(each.segments)
    ]
    columns = ["all", "good words", "good", "good, olmOCR's"]
    table = collections.defaultdict(lambda: collections.defaultdict(list))
    for sample in checked:
        good_words, good = grade(sample)
        layer = printed(sample)
        elsewhere = [text for path, text in paragraphs if path != sample.path and text[:30] not in layer]
        belongs = [True, good_words, good, good and sample.reader == "olmOCR"]
        for row, outcome in trials(sample, elsewhere):
            for column in itertools.compress(columns, belongs):
                table[row][column].append(outcome)
        for doubt in checks.audit(sample.segments, ["stop"], sample.facts) if list_doubts else []:
            print(f"  {sample.name}{', good' * good}: {doubt.message}")
    print(f"{'':58}" + "".join(f"{column:>20}" for column in columns))
    for row in sorted(table):
        outcomes = [table[row][column] for column in columns]
        cells = [f"{sum(each)}/{len(each)} {statistics.mean(each):6.1%}" if each else "-" for each in outcomes]
        print(f"{row:58}" + "".join(f"{cell:>20}" for cell in cells))
    audits, watches, parses = zip(*map(costs, checked), strict=True)
    for name, times in {"audit": audits, "loop watch": watches}.items():
        high = statistics.quantiles(times, n=20, method="inclusive")[-1]
        print(
            f"CPU a page, {name}: median {statistics.median(times):.2f} ms, "
            f"95th percentile {high:.2f} ms, most {max(times):.1f} ms; "
            f"{sum(times) / sum(parses):.1f} times the parser"
        )


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--corpus", type=Path, help="PDFs, and any readings named as olmOCR-bench names them")
    options.add_argument("--cache", type=Path, help="a folder that keeps the embedded engine's readings between runs")
    options.add_argument("--list", action="store_true", help="print each doubt about an unchanged reading")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        paths = [*audit_readings.french_pdfs(Path(scratch))]
        paths += sorted(arguments.corpus.rglob("*.pdf")) if arguments.corpus else []
        report(asyncio.run(audit_readings.samples(paths, arguments.corpus, cache)), list_doubts=arguments.list)


if __name__ == "__main__":
    main()
