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
LINE_HEIGHT, CLASSIFIER_WIDTH, RECOGNISER_WIDTH = 48, 192, 320
LINES = 4
PLAINLY = 2
UPRIGHT = 0.45
SURE = 0.9
FEWEST_READ = 6
"""Characters that must be read with certainty. Shorter words, such as `MOW` or `1961`, can be read both ways up."""
PLENTY_READ = 14
LEAD = 2.5
"""How many times more must be read one way up than any other."""


def turns(found: Marks) -> int:
    """Clockwise quarter turns that make the page upright."""
    if len(found.letters) < FEWEST_READ or not found.is_writing:
        return 0
    across, down = found.crowding
    # Where most lines plainly run one way, a stamp or a caption that runs the other way has no say.
    rows = _crops(found, found.rows) if across * PLAINLY > down else []
    if across > down and rows and np.mean([_infer(CLASSIFIER, row, CLASSIFIER_WIDTH)[0] for row in rows]) > UPRIGHT:
        return 0
    columns = _crops(found, found.columns) if down * PLAINLY > across else []
    read = np.zeros(4)
    for row, column in itertools.zip_longest(rows, columns):
        for turn, line in enumerate((row, column, row, column)):
            read[turn] += 0 if line is None else _characters_read(pixels.turned(line, turn))
        if read.max() >= PLENTY_READ and _is_clear(read):
            break
    if not _is_clear(read) or (read.argmax() == 3 and _is_printed_downward(columns)):
        return 0
    return int(read.argmax())


def _is_printed_downward(columns: list[Array]) -> bool:
    """The recogniser also reads a Chinese or Japanese column laid on its left side, though each character was upright."""
    return sum(_characters_read(_laid_across(column)) for column in columns[:2]) >= FEWEST_READ


def _is_clear(read: Array) -> bool:
    return bool(read.max() >= max(FEWEST_READ, LEAD * np.sort(read)[-2]))


def _crops(found: Marks, runs: Array) -> list[Array]:
    """A few lines from all over the page, as black on white."""
    margin = round(0.3 * found.glyph_size)
    lines = marks.long_runs(runs)
    boxes = marks.sample(lines[: max(len(lines) // 2, LINES)], LINES) + np.array([-1, -1, 1, 1]) * margin
    crops = (found.darkness[top:bottom, left:right] for left, top, right, bottom in boxes.clip(0))
    return [255 - cv2.convertScaleAbs(crop, alpha=255 / max(int(crop.max()), 1)) for crop in crops]


def _laid_across(column: Array) -> Array:
    side = column.shape[1]
    inked = column[: 12 * side] < 128
    edges = cuts.positions(inked.sum(axis=1), min(1.3 * np.sum(inked.mean(axis=0) > 0.05), side))
    cells = (column[top:bottom] for top, bottom in itertools.pairwise(edges))
    line = [np.pad(cell, (((side - len(cell)) // 2, side), (0, 0)), constant_values=255)[:side] for cell in cells]
    return np.hstack(line)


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
