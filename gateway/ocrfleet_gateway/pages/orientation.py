"""Which way up a picture of a page is. It is turned only when it can be read one way and no other.

Both models come with RapidOCR. The small one passes upright pages in a few milliseconds. The recogniser, which is
slow, has the last word on the rest: in a script that it cannot read, it finds no way up, and the page is left alone.
"""

import functools
import importlib.metadata
import itertools
import os
import re
from typing import Any

import cv2
import numpy as np

from ocrfleet_gateway.pages import marks, pixels
from ocrfleet_gateway.pages.marks import Marks
from ocrfleet_gateway.pages.pixels import Array

CLASSIFIER, RECOGNISER = "*_cls_*.onnx", "*_rec_*.onnx"
LINE_HEIGHT, CLASSIFIER_WIDTH, RECOGNISER_WIDTH = 48, 192, 320
LINES = 4
"""How many lines are looked at, each way."""
PLAINLY = 2
UPRIGHT = 0.45
"""The classifier's mean belief above which a page passes. An inverted one that it can read gets far less."""
SURE = 0.9
FEWEST_READ = 6
"""Characters that must be read with certainty. Shorter words, such as `MOW` or `1961`, can be read both ways up."""
PLENTY_READ = 14
LEAD = 2.5
"""How many times more must be read one way up than any other."""
_IDEOGRAPH = re.compile("[\u2e80-\ud7ff]")


def turns(found: Marks) -> int:
    """Clockwise quarter turns that make the page upright."""
    if len(found.letters) < FEWEST_READ or not found.is_writing:
        return 0
    across, down = found.crowding
    # Where most lines plainly run one way, a stamp or a caption that runs the other way has no say.
    rows = _crops(found, found.snippets(across=True)) if across * PLAINLY > down else []
    if across > down and _looks_upright(rows):
        return 0
    columns = _crops(found, found.snippets(across=False)) if down * PLAINLY > across else []
    read = ["", "", "", ""]
    for number, (row, column) in enumerate(itertools.zip_longest(rows, columns), 1):
        for turn, line in enumerate((row, column, row, column)):
            read[turn] += "" if line is None else _surely_read(pixels.turned(line, turn))
        best = max(read, key=len)
        is_upright = best == read[0] and len(best) >= FEWEST_READ
        is_illegible = number > 1 and len(best) < number
        if is_upright or is_illegible:
            return 0
        if turn := _clear_winner(read, PLENTY_READ):
            return turn
    return _clear_winner(read, FEWEST_READ)


def _looks_upright(rows: list[Array]) -> bool:
    """Whether the mean belief passes. No belief is negative, so the first rows may settle it."""
    totals = itertools.accumulate(_infer(CLASSIFIER, row, CLASSIFIER_WIDTH)[0] for row in rows)
    return any(total > UPRIGHT * len(rows) for total in totals)


def _clear_winner(read: list[str], fewest: int) -> int:
    *_, second, best = sorted(read, key=len)
    turn = read.index(best)
    # Chinese and Japanese are also printed downward, and the recogniser reads such a column laid on its left side.
    may_run_downward = turn == 3 and len(_IDEOGRAPH.findall(best)) > len(best) / 2
    return turn if len(best) >= max(fewest, LEAD * len(second)) and not may_run_downward else 0


def _crops(found: Marks, runs: Array) -> list[Array]:
    """A few lines from all over the page, as black on white."""
    margin = round(0.3 * found.glyph_size)
    lines = marks.long_runs(runs)
    boxes = marks.sample(lines[: max(len(lines) // 2, LINES)], LINES) + np.array([-1, -1, 1, 1]) * margin
    crops = (found.darkness[top:bottom, left:right] for left, top, right, bottom in boxes.clip(0))
    return [255 - cv2.convertScaleAbs(crop, alpha=255 / max(int(crop.max()), 1)) for crop in crops]


def _surely_read(line: Array) -> str:
    """A line's distinct characters, less one for each doubtful one: some letters are letters upside down too."""
    steps = _infer(RECOGNISER, line, RECOGNISER_WIDTH)
    chosen = steps.argmax(axis=1)
    # Class 0 is nothing and the last is a space; a character may span several steps.
    is_character = (chosen > 0) & (chosen < steps.shape[1] - 1) & (np.diff(chosen, prepend=0) != 0)
    sure = steps.max(axis=1)[is_character] > SURE
    return "".join(_alphabet()[number - 1] for number in np.unique(chosen[is_character][sure])[np.sum(~sure) :])


@functools.cache
def _alphabet() -> list[str]:
    return str(_session(RECOGNISER).get_modelmeta().custom_metadata_map["character"]).split("\n")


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
