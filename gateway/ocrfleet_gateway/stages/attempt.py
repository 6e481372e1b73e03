"""One reading of one page on one route: its tiles go to the engines, and the answer is parsed and audited."""

import asyncio
import dataclasses
import functools
from collections.abc import Collection

from ocrfleet_gateway import errors, reading, window
from ocrfleet_gateway.audit import checks, loops
from ocrfleet_gateway.document import Document
from ocrfleet_gateway.fleet import dispatch, request
from ocrfleet_gateway.fleet.client import EngineClient
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.fleet.queue import Claim
from ocrfleet_gateway.grounding import parser
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.raster import Tile
from ocrfleet_gateway.routing import ladder
from ocrfleet_gateway.stages import canvas, outcome
from ocrfleet_gateway.telemetry import instruments

# A page with more than this many ahead of it gives up its pixels until it has a slot.
_PAGES_HELD_DRAWN = 64


@dataclasses.dataclass(frozen=True)
class PageAtWork:
    document: Document
    canvas: canvas.Canvas
    facts: PageFacts
    step_aside: window.StepAside


async def read(
    engines: EngineClient, fleet: Fleet, page: PageAtWork, step: ladder.Step, *, other_pools: Collection[str] = ()
) -> outcome.Reading:
    """Raises UnavailableError without the usual wait when its own pool is down and one of `other_pools` is not."""
    document, route, clock = page.document, step.route, asyncio.get_running_loop().time
    pool, started_at = fleet.pool(route.pool.name), clock()
    spec = canvas.spec_for(route, split=step.name == "split")
    raster = await page.canvas.draw(spec)
    dimensions, warnings = raster.dimensions, raster.warnings
    places = [dataclasses.replace(tile, data_url=b"") for tile in raster.tiles]
    del raster
    if pool.queue.waiting_pages > _PAGES_HELD_DRAWN:
        page.canvas.wipe()

    prompt = request.Prompt(
        route.model,
        document.policy.mode_on(route.model),
        priority=int(document.backlog.claimant.urgency),
        logprobs=document.options.confidence_scores_granularity is not None,
        resample=step.name == "resample",
    )
    printed = "\n".join(line.text for line in page.facts.lines)
    # A page may really repeat itself, so a hasty cut is only for a reading that a patient one can follow.
    patient = step.name != "first" or not document.policy.max_escalations or route.model.is_embedded

    async def tile(number: int) -> Tile:
        page.step_aside()
        return (await page.canvas.draw(spec)).tiles[number]

    async def read_tile(number: int) -> reading.Completion:
        claim = Claim(
            document.backlog.claimant,
            route.figures.gpu_seconds,
            page.facts.expected_tokens // len(places),
            can_go_elsewhere=lambda: fleet.any_working(other_pools),
        )
        return await dispatch.read_image(
            engines,
            pool,
            claim,
            prompt,
            tile=functools.partial(tile, number),
            loop_watch=lambda: loops.LoopWatch(page.facts.expected_tokens, printed, patient).feed,
        )

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(read_tile(number)) for number in range(len(places))]
    except* errors.OcrError as failures:
        raise failures.exceptions[0] from None
    completions = [task.result() for task in tasks]

    with instruments.tracer.start_as_current_span("audit") as span:
        segments = [
            dataclasses.replace(segment, box=segment.box and place.to_page(segment.box))
            for place, completion in zip(places, completions, strict=True)
            for segment in parser.parse(completion, prompt.mode)
        ]
        empty = [place.region.box() for place, said in zip(places, completions, strict=True) if not said.text.strip()]
        doubts = checks.audit(segments, [completion.finish_reason for completion in completions], page.facts, empty)
        span.set_attribute("doubts", [doubt.kind.value for doubt in doubts])

    gpu_seconds = route.figures.gpu_seconds * len(places)
    output_tokens = sum(completion.output_tokens for completion in completions)
    labels = {**document.labels, "model": route.model.name}
    instruments.gpu_time.add(gpu_seconds, labels)
    instruments.output_tokens.add(output_tokens, labels)
    if other := pool.impostor:
        mix_up = f"The engine named as {route.model.name} says that it serves {other.name}"
        if document.policy.min_accuracy:
            raise errors.UnmeetablePolicyError(f"{mix_up}, so its score does not hold; correct its --backend.")
        warnings = (*warnings, f"{mix_up}.")
    seconds = clock() - started_at
    return outcome.Reading(step, segments, doubts, dimensions, warnings, gpu_seconds, seconds, output_tokens)
