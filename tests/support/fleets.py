"""Page facts and pools, for tests of decisions."""

import dataclasses

from ocrfleet_crds import ocrpolicy
from ocrfleet_crds.catalog import Resolution
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import result
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.facts import PageFacts, Sizing
from ocrfleet_gateway.routing import policy
from ocrfleet_gateway.routing.routes import PoolState

SMALL, MEDIUM, LARGE = "LightOnOCR-3-0.8B", "LightOnOCR-3-1B", "LightOnOCR-3-4B"
_LONGEST_EDGE = {Resolution.PX_1540: 1540, Resolution.PX_2048: 2048, Resolution.MP_5: 2543}


def page(print_px=20, native_edge=10_000, **changes):
    """An ordinary born-digital page. `print_px` is at 1540px."""
    edges = {resolution: min(edge, native_edge) for resolution, edge in _LONGEST_EDGE.items()}
    sizing = {r: Sizing(round(edge * edge * 0.773), 1, print_px * edge / 1540) for r, edge in edges.items()}
    ordinary = PageFacts(
        result.Dimensions(dpi=140, width=1190, height=1540), sizing, text_layer="trusted", script="latin"
    )
    return dataclasses.replace(ordinary, **changes)


def scan(**changes):
    return page(**{"scanned": True, "text_layer": "none", "script": "unknown", **changes})


def pool(model, name=None, spec=None, **state):
    return PoolState(name or model, OCRModelSpec(model=model, **spec or {}), **state)


def three_models(**states):
    """`three_models(small={"engines": 0})`"""
    return [
        pool(model, name, **states.get(name, {}))
        for name, model in {"small": SMALL, "medium": MEDIUM, "large": LARGE}.items()
    ]


def rules(pools, policies=None, **options):
    return policy.resolve(ReadOptions(**options), {**ocrpolicy.BUILT_IN, **(policies or {})}, pools)
