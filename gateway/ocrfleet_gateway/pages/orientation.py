"""Which way up a picture of a page is. It is turned only when it can be read one way and no other.

Both models come with RapidOCR. The small one passes upright pages in a few milliseconds. The recogniser, which is
slow, has the last word on the rest: in a script that it cannot read, it finds no way up, and the page is left alone.
"""

import functools
import importlib.metadata
import itertools
import os
from typing import Any

import cv2
import numpy as np

from ocrfleet_gateway.pages import cuts, marks, pixels
from ocrfleet_gateway.pages.marks import Marks
from ocrfleet_gateway.pages.pixels import Array

CLASSIFIER, RECOGNISER = "*_cls_*.onnx", "*_rec_*.onnx"
LINE_HEIGHT, CLASSIFIER_WIDTH, RECOGNISER_WIDTH = 48, 192, 384
CLASSIFIED_LINES, READ_LINES = 3, 4
SURE = 0.9
FEWEST_READ = 6
"""Characters that must be read with certainty. Shorter words, such as `MOW` or `1961`, can be read both ways up."""
LEAD = 2.5
"""How many times more must be read one way up than any other."""


def turns(found: Marks) -> int:
    """Clockwise quarter turns that make the page upright."""
    if len(found.letters) < FEWEST_READ:
        return 0
    rows = _crops(found, found.rows)
    if found.runs_across and rows and all(map(_looks_upright, rows[:CLASSIFIED_LINES])):
        return 0
    columns = _crops(found, found.columns)
    read = [
        sum(_characters_read(pixels.turned(line, turn)) for line in (columns if turn % 2 else rows))
        for turn in range(4)
    ]
    best = int(np.argmax(read))
    if best % 2:  # Chinese and Japanese are also printed downward, with each character upright.
        read[0] = max(read[0], LEAD * sum(_characters_read(_laid_across(column)) for column in columns) / 1.5)
    return best if read[best] >= max(FEWEST_READ, LEAD * sorted(read)[-2]) else 0


def _crops(found: Marks, runs: Array) -> list[Array]:
    """A few lines from all over the page, as black on white."""
    margin = round(0.3 * found.glyph_size)
    lines = marks.long_runs(runs)
    boxes = marks.sample(lines[: max(len(lines) // 2, READ_LINES)], READ_LINES) + np.array([-1, -1, 1, 1]) * margin
    crops = (found.darkness[top:bottom, left:right] for left, top, right, bottom in boxes.clip(0))
    return [255 - cv2.convertScaleAbs(crop, alpha=255 / max(int(crop.max()), 1)) for crop in crops]


def _laid_across(column: Array) -> Array:
    width = column.shape[1]
    edges = cuts.positions((column[: 12 * width] < 128).sum(axis=1), width)
    cells = (column[top:bottom] for top, bottom in itertools.pairwise(edges))
    return np.hstack(
        [
            cv2.copyMakeBorder(c, (max(width - len(c), 0)) // 2, width, 0, 0, cv2.BORDER_CONSTANT, value=255)[:width]
            for c in cells
        ]
    )


def _looks_upright(line: Array) -> bool:
    return bool(_infer(CLASSIFIER, line, CLASSIFIER_WIDTH)[0] > SURE)


def _characters_read(line: Array) -> float:
    steps = _infer(RECOGNISER, line, RECOGNISER_WIDTH)
    chosen = steps.argmax(axis=1)
    # Class 0 is nothing and the last is a space; a character may span several steps.
    is_character = (chosen > 0) & (chosen < steps.shape[1] - 1) & (np.diff(chosen, prepend=0) != 0)
    sure = steps.max(axis=1)[is_character] > SURE
    # Some letters are letters upside down too, but then their neighbours are not.
    return float(max(len(set(chosen[is_character][sure])) - np.sum(~sure), 0))


def _infer(model: str, line: Array, width: int) -> Array:
    line = line[:, : line.shape[0] * width // LINE_HEIGHT]
    scaled = cv2.resize(line, (max(line.shape[1] * LINE_HEIGHT // line.shape[0], 1), LINE_HEIGHT))
    batch = np.zeros((1, 3, LINE_HEIGHT, width), np.float32)
    batch[..., : scaled.shape[1]] = scaled / 127.5 - 1
    session = _session(model)
    return np.asarray(session.run(None, {session.get_inputs()[0].name: batch})[0][0])


@functools.cache
def _session(pattern: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # Born-digital documents never need it.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    path = next(file for file in importlib.metadata.files("rapidocr") or () if file.match(pattern)).locate()
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
