"""The life of a page: inspect, route, render, read, audit, escalate, assemble.

The CLI, the HTTP API and jobs all come through here. Every page asked for is yielded exactly once, read or
failed. Memory follows the pages in flight, never the length of the document.
"""

import asyncio
import contextlib
import dataclasses
import functools
import time
from collections.abc import AsyncGenerator, AsyncIterator

from ocrfleet_gateway import errors, result, selection, window
from ocrfleet_gateway.document import Caller, Document
from ocrfleet_gateway.fleet.backlog import Backlog
from ocrfleet_gateway.fleet.client import EngineClient
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.fleet.queue import Claimant, Urgency
from ocrfleet_gateway.grounding.assembler import Assembler
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.raster import Raster
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from ocrfleet_gateway.routing import policy, router
from ocrfleet_gateway.stages import assembly, attempt, cache, canvas, escalation, outcome
from ocrfleet_gateway.stages.outcome import Outcome
from ocrfleet_gateway.telemetry import instruments

# Pages of one document that may be drawn and waiting for a slot: enough that a slot never waits for a drawing.
_PAGES_PREPARED = 16
# Pages that may be read past the first unfinished one.
_PAGES_AHEAD = 1024
# Someone who sends more than this is waiting for the whole, not for any one page.
_INTERACTIVE_PAGES = 16


@dataclasses.dataclass(frozen=True)
class Pipeline:
    renderer: Renderer
    fleet: Fleet
    engines: EngineClient
    cache: cache.PageCache

    async def open(self, source: Source, options: ReadOptions, caller: Caller = Caller()) -> Document:
        """Check all that can be checked before any page is read. Raises OcrError."""
        indices = selection.indices(options.pages, await self.renderer.count_pages(source))
        pools = self.fleet.states()
        chosen_policy = policy.resolve(options, self.fleet.policies, pools)
        if not chosen_policy.allows_stand_in and not chosen_policy.pins_model:
            self.fleet.check_known()
        likely = router.guess(chosen_policy, pools).wanted
        urgency = Urgency.INTERACTIVE if len(indices) <= _INTERACTIVE_PAGES else Urgency.BULK
        claimant = Claimant(caller.tenant, Urgency.BATCH if options.priority == "batch" else urgency)
        return Document(
            source=source,
            options=options,
            caller=caller,
            policy=chosen_policy,
            indices=indices,
            size_bytes=source.path.stat().st_size,
            backlog=Backlog(
                claimant,
                pages=len(indices),
                likely_pool=likely.pool.name,
                likely_gpu_seconds=likely.figures.gpu_seconds,
            ),
            forecast=canvas.forecast(lambda need: router.guess(chosen_policy, pools, need).wanted),
            drawing=asyncio.Semaphore(self.renderer.workers + 1),
        )

    @contextlib.asynccontextmanager
    async def read(self, document: Document, *, as_finished: bool = False) -> AsyncIterator[AsyncIterator[result.Page]]:
        """Entering queues the document, or raises OverloadedError. Leaving cancels whatever is still being read.

        `as_finished` gives up the order, so each page stands alone: its picture and table ids carry its index.
        """
        with self.fleet.admit(document.backlog):
            async with contextlib.aclosing(self._pages(document, as_finished)) as pages:
                yield pages

    async def plan(self, document: Document) -> result.Plan:
        """The route that each page would take first. No engine is called or woken."""

        async def plan_page(index: int, _: window.StepAside) -> result.PlannedPage:
            try:
                facts = await canvas.Canvas(self.renderer, document, index).inspect(None)
                if facts.blank:
                    return result.PlannedPage(index=index, status="blank")
                decision = router.choose(facts, document.policy, self.fleet.states())
            except errors.OcrError as error:
                return result.PlannedPage(index=index, status="failed", error=result.Problem.of(error))
            gpu_seconds = decision.route.gpu_seconds(facts)
            route = outcome.describe(decision.route, document.policy, reason=decision.reason, gpu_seconds=gpu_seconds)
            return result.PlannedPage(index=index, route=route, warnings=list(decision.warnings))

        planned = window.results(document.indices, plan_page, starting=_PAGES_PREPARED, ahead=_PAGES_AHEAD)
        pages = [page async for page in planned]
        total = sum(page.route.estimated_gpu_seconds for page in pages if page.route)
        return result.Plan(model=document.policy.name, estimated_gpu_seconds=round(total, 3), pages=pages)

    async def _pages(self, document: Document, as_finished: bool) -> AsyncGenerator[result.Page]:
        for_all = Assembler(document.options)
        work = functools.partial(self._page, document)
        outcomes = window.results(
            document.indices, work, starting=_PAGES_PREPARED, ahead=_PAGES_AHEAD, as_finished=as_finished
        )
        async with contextlib.aclosing(outcomes):
            async for index, ended in outcomes:
                assembler = Assembler(document.options, index) if as_finished else for_all
                yield await assembly.page(self.renderer, document, assembler, index, ended)

    async def _page(self, document: Document, index: int, step_aside: window.StepAside) -> tuple[int, Outcome]:
        started_at = time.monotonic()
        with instruments.tracer.start_as_current_span("page", attributes={"index": index}):
            try:
                ended = await self._read_page(document, index, step_aside)
            except errors.OcrError as error:
                ended = Outcome(error=error)
        document.backlog.unfinished -= 1
        _record(document, ended, time.monotonic() - started_at)
        return index, ended

    async def _read_page(self, document: Document, index: int, step_aside: window.StepAside) -> Outcome:
        sheet = canvas.Canvas(self.renderer, document, index)
        try:
            self.fleet.check_reachable(document.backlog.claimant)
            facts = await sheet.inspect(document.forecast)
        finally:
            document.backlog.unrouted -= 1
        if facts.blank:
            return Outcome(facts.dimensions)

        decision = router.choose(facts, document.policy, self.fleet.states())
        document.backlog.routed(decision.wanted.pool.name, decision.wanted.gpu_seconds(facts))
        document.forecast.learn(facts, canvas.spec_for(decision.route))
        page = attempt.PageAtWork(document, sheet, facts, step_aside)
        if decision.stands_in or not document.options.cache:
            return await escalation.read_well(self.engines, self.fleet, page, decision)

        def wait_for_twin() -> None:
            sheet.wipe()
            step_aside()

        key = _cache_key(document, decision, facts, await sheet.draw(canvas.spec_for(decision.route)))
        read = functools.partial(escalation.read_well, self.engines, self.fleet, page, decision)
        return await self.cache.once(
            key,
            read,
            origin=document.caller.origin,
            is_batch=document.options.priority == "batch",
            on_wait=wait_for_twin,
        )


def _cache_key(document: Document, decision: router.Decision, facts: PageFacts, raster: Raster) -> cache.Key:
    route, with_scores = decision.route, document.options.confidence_scores_granularity is not None
    weights = (route.pool.name, route.model.name, route.pool.revision)
    page = (raster.spec, raster.dimensions.dpi, raster.warnings, facts.text_layer)
    return cache.Key(document.caller.tenant, raster.digest, (weights, page, document.policy, with_scores))


def _record(document: Document, ended: Outcome, seconds: float) -> None:
    labels = {**document.labels, "model": ended.route.model if ended.route else "none"}
    instruments.pages.add(1, {**labels, "status": "failed" if ended.error else "ok" if ended.route else "blank"})
    instruments.page_duration.record(seconds, labels)
    if ended.error:
        instruments.page_failures.add(1, {**labels, "code": ended.error.code})
    if ended.route and ended.route.cached:
        instruments.cache_hits.add(1, labels)
