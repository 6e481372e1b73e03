"""Pixels to lines of print, with the detector and the recogniser that ship in RapidOCR's wheel.

The two networks are run directly, each call on one thread: the caller spreads a page's lines over its cores and can
stop between any two, and every character keeps its own score. Nothing is downloaded or written.
"""

import dataclasses
import math
import os
from importlib import resources

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.

import cv2
import numpy as np
import numpy.typing as npt
import onnxruntime
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from ocrfleet_gateway.embedded import boxes
from ocrfleet_gateway.embedded.boxes import Pixels, Quad
from ocrfleet_gateway.embedded.lines import Line, Rect, Word

DETECTOR = "PP-OCRv6_det_small.onnx"
RECOGNISER = "PP-OCRv6_rec_small.onnx"
DETECTOR_UNIT = 32
LINE_HEIGHT = 48
"""What the recogniser was trained on."""
MAX_LINE_WIDTH = 8000
"""About 400 characters. A longer line is squeezed, since the recogniser's memory grows with the square of it."""
DETECTION_SCALE = 0.7
"""Finding lines takes half the pixels that reading them does."""
DETECTION_PIXELS = (500_000, 3_000_000)
"""Small images are not reduced; large ones are, since the detector's memory grows with its input."""
MAX_CANDIDATES = 100_000
"""RapidOCR's own 1,000 would drop part of a dense page without a word."""
SURE = 0.85
"""Below this, a line is worth reading a second way."""
MIN_CONFIDENCE = 0.35
"""Below this, a line is a speck or a piece of a drawing."""
STRAY_WORDS = 0.7
STRAY_CHARACTERS = 0.95
"""The confidence needed where the detector saw no print. A tick box or a ring reads well as a letter or two."""
ASCENT = 0.72
"""How much of the font size stands above the baseline."""
SIDEWAYS_RATIO = 1.3
"""A box this much taller than wide may hold sideways print."""
SIDEWAYS_EVIDENCE = 0.5
"""More than one character can give: a lone 6 reads well on its side too."""

_LOOK_ALIKES = str.maketrans("一十口", "–+□")


class Ocr:
    """Safe to call from several threads."""

    def __init__(self) -> None:
        cv2.setNumThreads(0)
        self._detector = _load(DETECTOR)
        self._recogniser = _load(RECOGNISER)
        alphabet = self._recogniser.get_modelmeta().custom_metadata_map["character"]
        self._alphabet = ["", *alphabet.splitlines(), " "]
        self._outline = DBPostProcess(thresh=0.2, box_thresh=0.4, max_candidates=MAX_CANDIDATES, unclip_ratio=1.6)

    def detect(self, page: Pixels) -> tuple[list[Quad], list[Quad]]:
        """The boxes of lines, and those of marks that may be print."""
        height, width = page.shape[:2]
        least, most = DETECTION_PIXELS
        wanted = min(max(width * height * DETECTION_SCALE**2, least), most)
        scale = min(math.sqrt(wanted / (width * height)), 1)
        size = [max(round(side * scale / DETECTOR_UNIT), 1) * DETECTOR_UNIT for side in (width, height)]
        heat = _run(self._detector, cv2.resize(page, size, interpolation=cv2.INTER_AREA))
        quads, inked = list(self._outline(heat, (height, width))[0]), boxes.ink(page)
        return boxes.completed(boxes.fitted(quads, inked), inked)

    def recognise_stray(self, page: Pixels, quad: Quad, skew: float) -> Line | None:
        line = self.recognise(page, quad, skew)
        if line is None or line.sideways:
            return None
        if sum(map(str.isalnum, line.text)) > 2:
            return line if _confidence(line.words) >= STRAY_WORDS else None
        is_print = line.text.isdecimal() or len(set(filter(str.isalnum, line.text.lower()))) > 1
        return line if is_print and _confidence(line.words) >= STRAY_CHARACTERS else None

    def recognise(self, page: Pixels, quad: Quad, skew: float) -> Line | None:
        width, height = boxes.sides(quad)
        crop, sideways = _crop(page, quad), False
        words = self._words(_crop(page, _padded(quad)))
        if _confidence(words) < SURE:
            # The padding may have taken in a rule or an axis.
            words = max(words, self._words(crop), key=_confidence)
        if height > SIDEWAYS_RATIO * width:
            # It runs down the page, or up it, or it is one narrow upright character.
            for turned in (np.rot90(_crop(page, quad), turns) for turns in (1, -1)):
                reading = self._words(turned)
                if _evidence(reading) > max(_evidence(words), SIDEWAYS_EVIDENCE):
                    words, crop, sideways = reading, turned, True
        if _confidence(words) < MIN_CONFIDENCE:
            return None
        turn = np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])
        rect, (baseline, size, stroke) = _bounds(quad @ turn), _measure(crop)
        if not sideways:
            # The detector's margins vary from line to line; the print's own height does not.
            baseline += rect.middle - len(crop) / 2
            rect = rect._replace(top=baseline - 0.8 * size, bottom=baseline + 0.2 * size)
        return Line(words, rect, _bounds(np.maximum(_padded(quad), 0)), size, stroke, sideways)

    def _words(self, crop: Pixels) -> tuple[Word, ...]:
        width = min(max(round(LINE_HEIGHT * crop.shape[1] / crop.shape[0]), LINE_HEIGHT // 3), MAX_LINE_WIDTH)
        scores = _run(self._recogniser, cv2.resize(crop, (width, LINE_HEIGHT)))[0]
        best = scores.argmax(axis=1)
        # A character is repeated over the steps that it covers, and class 0 parts two equal ones.
        steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        words, text, confidence = [], "", 1.0
        for character, score in [*((self._alphabet[best[step]], scores[step, best[step]]) for step in steps), (" ", 1)]:
            if not character.isspace():
                text, confidence = text + character, min(confidence, float(score))
            elif text:
                words.append(Word(text, confidence))
                text, confidence = "", 1.0
        return tuple(words)


def skew(quads: list[Quad]) -> float:
    """The angle of the page's long lines, in radians."""
    long = [quad for quad in quads if boxes.sides(quad)[0] > 5 * boxes.sides(quad)[1]]
    angles = [math.atan2(quad[1][1] - quad[0][1], quad[1][0] - quad[0][0]) for quad in long]
    return float(np.median(angles)) if angles else 0.0


def without_stray_ideographs(lines: list[Line]) -> list[Line]:
    """A dash, a cross or a tick box on its own is read as the Chinese character that it resembles."""
    if any("\u3040" <= character <= "\u9fff" for line in lines for character in line.text.translate(_LOOK_ALIKES)):
        return lines
    return [
        dataclasses.replace(line, words=tuple(Word(text.translate(_LOOK_ALIKES), score) for text, score in line.words))
        for line in lines
    ]


def _load(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # An arena would keep the memory of the largest page ever read.
    options.enable_cpu_mem_arena = False
    path = resources.files("rapidocr") / "models" / name
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def _run(network: onnxruntime.InferenceSession, image: cv2.typing.MatLike) -> npt.NDArray[np.float32]:
    blob = cv2.dnn.blobFromImage(image, 1 / 127.5, mean=(127.5, 127.5, 127.5), swapRB=True)
    return np.asarray(network.run(None, {network.get_inputs()[0].name: blob})[0])


def _confidence(words: tuple[Word, ...]) -> float:
    return sum(word.confidence for word in words) / len(words) if words else 0.0


def _evidence(words: tuple[Word, ...]) -> float:
    return sum(len(word.text) * (word.confidence - 0.5) for word in words)


def _bounds(corners: npt.NDArray[np.floating]) -> Rect:
    return Rect(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())


def _crop(page: Pixels, quad: Quad) -> Pixels:
    width, height = (max(round(side), 2) for side in boxes.sides(quad))
    straighten = cv2.getPerspectiveTransform(
        quad, np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    )
    crop = cv2.warpPerspective(
        page, straighten, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(crop, np.uint8)


def _padded(quad: Quad) -> Quad:
    """The detector's box often cuts off a final comma or full stop."""
    along, down = quad[1] - quad[0], quad[3] - quad[0]
    along = along * (0.2 * np.linalg.norm(down) / np.linalg.norm(along))
    down = down * 0.04
    return np.asarray(quad + np.array([-along - down, along - down, along + down, down - along]), np.float32)


def _measure(crop: Pixels) -> tuple[float, float, float]:
    """A line's baseline, font size and pen width, in pixels."""
    grey = crop.mean(axis=2)
    ink = np.abs(grey - np.median(np.concatenate([grey[0], grey[-1]])))
    # Only upright edges count, so that rules and underlines do not.
    edges = np.abs(np.diff(ink, axis=1)).sum(axis=1)
    if not edges.any():
        return 0.8 * len(crop), len(crop), 1
    body = np.flatnonzero(edges >= 0.45 * edges.max())
    top, baseline = int(body[0]), int(body[-1]) + 1
    while top and edges[top - 1] > 0.02 * edges.max():
        top -= 1
    # Each upright stroke has two edges.
    stroke = 2 * ink[body].sum() / edges[body].sum()
    return baseline, max((baseline - top) / ASCENT, 0.5 * len(crop)), float(stroke)
