"""Pages per GPU-second under `balanced`, beside the 4B at 5mp. Modelled: real routes, priced at published speeds.

python -m tests.bench.routing [--corpus DIR]
"""

import argparse
import asyncio
import collections
import contextlib
import tempfile
from pathlib import Path

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway import errors
from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from ocrfleet_gateway.routing import ladder, router
from ocrfleet_gateway.routing.routes import Route
from tests.bench.pages import generated
from tests.support import fleets

PAGES_OF_EACH_FILE = 4
DOUBTED = 0.03


async def inspect(folder):
    found = []
    async with Renderer() as renderer:
        for path in filter(Path.is_file, sorted(folder.rglob("*"))):
            with contextlib.suppress(errors.OcrError):
                count = min(await renderer.count_pages(Source(path)), PAGES_OF_EACH_FILE)
                found += [(path.name, (await renderer.inspect(Source(path), n, None))[0]) for n in range(count)]
    return found


def whole_ladder(first, facts, policy, pools):
    """GPU time of the steps that a wrong number sets off, if it is never put right."""
    step, routes, seconds = ladder.Step("first", first), router.routes_for(facts, policy, pools), 0
    while step := ladder.next_step(step, [Doubt(Kind("changed_number"), "", 1)], facts, routes, budget=4):
        seconds += step.route.gpu_seconds(facts)
    return seconds


def main(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        pages = asyncio.run(inspect(corpus or generated(Path(scratch))))
    pools = fleets.three_models()
    best = Route(pools[-1], Resolution.MP_5)
    baseline = sum(best.gpu_seconds(facts) for _, facts in pages)
    policy = fleets.rules(pools)
    routed = [(name, facts, router.choose(facts, policy, pools)) for name, facts in pages if not facts.blank]
    first = sum(decision.route.gpu_seconds(facts) for _, facts, decision in routed)

    print(f"Routing under balanced (modelled), {len(pages)} pages, of which {len(pages) - len(routed)} blank")
    for route, count in sorted(collections.Counter(str(decision.route) for _, _, decision in routed).items()):
        print(f"  {count:4} {route}")
    for name, reason in dict.fromkeys((n, d.reason) for n, _, d in routed if d.route.model is best.model):
        print(f"       to the 4B: {name[:40]}: {reason}")

    def at_worst(route):
        return Route(route.pool, Resolution.MP_5) if route.resolution is Resolution.PX_2048 else route

    escalations = sum(whole_ladder(decision.route, facts, policy, pools) for _, facts, decision in routed)
    cases = {
        "first readings": first,
        f"if {DOUBTED:.0%} of pages climb to the 4B": first + DOUBTED * escalations,
        "if 2048px, whose speed is estimated, is as slow as 5mp": sum(
            at_worst(d.route).gpu_seconds(f) for _, f, d in routed
        ),
    }
    print(f"Pages per GPU-second, over the 4B's at 5mp ({len(pages) / baseline:.2f} on these pages):")
    for case, seconds in cases.items():
        print(f"  {baseline / seconds:.2f}x  {case}")
    untiled = len(pages) * best.figures.gpu_seconds / sum(d.route.figures.gpu_seconds for _, _, d in routed)
    print(f"  {untiled:.2f}x  first readings, counting a tiled page as one")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of documents")
    main(parser.parse_args().corpus)
