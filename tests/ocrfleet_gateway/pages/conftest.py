"""These tests call a worker's tasks in this process, which is quick. `test_workers.py` goes through real workers."""

import base64
import dataclasses
import io
import itertools

import cv2
import pytest
from PIL import Image

from ocrfleet_gateway.pages import layout, tasks
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.raster import Raster
from ocrfleet_gateway.pages.source import Limits, Source

cv2.setNumThreads(1)


@dataclasses.dataclass
class Look:
    facts: PageFacts
    raster: Raster | None

    @property
    def images(self):
        """What the engine gets, decoded as it would decode it."""
        return [Image.open(io.BytesIO(base64.b64decode(t.data_url.partition(b",")[2]))) for t in self.raster.tiles]

    @property
    def texts(self):
        return [line.text for line in self.facts.lines]


@pytest.fixture
def save(tmp_path):
    numbers = itertools.count()

    def save(data, password=None):
        path = tmp_path / f"document-{next(numbers)}"
        path.write_bytes(data)
        return Source(path, password)

    return save


@pytest.fixture
def look(save):
    def look(data, spec=layout.SURVEY, index=0, password=None, **limits):
        facts, _, raster = tasks.inspect(save(data, password), Limits(**limits), index, spec)
        return Look(facts, raster)

    return look
