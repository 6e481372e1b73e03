"""A calibration from start to end: every route, the best one first, and then every policy.

Routes are read with no escalation, and nothing is read through the page cache.
"""

import asyncio
import collections
import dataclasses
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors, result
from ocrfleet_gateway.calibration import agreement, findings, load
from ocrfleet_gateway.calibration.checks import Suite
from ocrfleet_gateway.calibration.sample import Sample
from ocrfleet_gateway.calibration.subject import PageRef, Pool, Subject
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.routing import profiles

Pages = Mapping[PageRef, result.Page]

SWEEP_PAGES = 8
"""Enough to compare one load with another. The figure that is kept comes from the whole sample."""
TRIES = 4
"""For a cold model to start, or a pool to stop changing size."""

# olmOCR-bench wants margins left out. The other measures put them back.
_OPTIONS = ReadOptions(cache=False, allow_partial=True, extract_header=True, extract_footer=True)


def route_name(pool: str, resolution: catalog.Resolution) -> str:
    return f"{pool}@{resolution}"


@dataclasses.dataclass
class Calibration:
    subject: Subject
    sample: Sample
    suite: Suite | None = None
    on_step: Callable[[str], None] = lambda _: None
    on_pages: Callable[[str, Pages], None] = lambda *_: None
    """Gets each run's readings, which are not kept."""

    def __post_init__(self) -> None:
        self._reference: Pages | None = None
        self._pool_of: dict[str, str] = {}
        self._engine_seconds: dict[tuple[str, catalog.Resolution], dict[PageRef, float]] = {}

    async def run(self, pools: Sequence[Pool], policies: Iterable[str]) -> findings.Findings:
        routes = sorted(
            ((pool, resolution) for pool in pools for resolution in pool.model.resolutions),
            key=lambda route: (
                profiles.published_score(route[0].model),
                route[0].model.parameters_billions,
                route[1].rank,
            ),
            reverse=True,
        )
        self._pool_of = {pool.model.name: pool.name for pool in pools}
        found = findings.Findings(
            pages=len(self.sample.inked) + len(self.sample.blank),
            checks=len(self.suite.checks) if self.suite else 0,
            reference=route_name(routes[0][0].name, routes[0][1]),
            notes=self.sample.notes + (self.suite.notes if self.suite else []),
        )
        for pool, resolution in routes:
            try:
                found.routes.append(await self._route(pool, resolution))
            except errors.OcrError as error:
                if self._reference is None:
                    raise
                found.failures.append(f"{route_name(pool.name, resolution)} was not measured. {error.message}")
        for policy in policies:
            try:
                found.policies.append(await self._policy(policy, max(run.in_flight for run in found.routes)))
            except errors.OcrError as error:
                found.failures.append(f"{policy} was not measured. {error.message}")
        return found

    async def _route(self, pool: Pool, resolution: catalog.Resolution) -> findings.RouteRun:
        name = route_name(pool.name, resolution)
        read = self._reader(model=pool.name, resolution=resolution, max_escalations=0)
        self.on_step(f"{name}: warming up")
        await self._warm(read)
        levels: dict[int, findings.Level] = {}
        rates: dict[int, float] = {}
        while level := load.next_level(rates, pool.max_in_flight):
            self.on_step(f"{name}: {level} in flight")
            timing, engines = await self._timed(read, pool, self.sample.inked[:SWEEP_PAGES], level)
            rates[level] = timing.pages_per_second / engines
            levels[level] = findings.Level(
                in_flight=level, pages_per_second=rates[level], median_seconds=timing.median_seconds
            )

        knee = load.knee(rates)
        self.on_step(f"{name}: all pages, {knee} in flight")
        timing, engines = await self._timed(read, pool, self.sample.inked, knee)
        self._engine_seconds[pool.name, resolution] = {page: took / knee for page, took in timing.seconds.items()}
        if self._reference is None and self.suite:
            self._reference = timing.pages
        elif self._reference is None:
            # Sampling makes a model differ from itself, so the best route too is scored against another reading.
            self.on_step(f"{name}: the reference reading")
            self._reference = await load.once(read, self.sample.inked, timing.in_flight)
        return findings.RouteRun(
            **dict(await self._scored(name, timing.pages, timing.pages_per_second / engines)),
            pool=pool.name,
            model=pool.model.name,
            resolution=resolution,
            levels=list(levels.values()),
            in_flight=knee,
            at_ceiling=knee == pool.max_in_flight,
        )

    async def _policy(self, name: str, in_flight: int) -> findings.PolicyRun:
        self.on_step(f"{name}: all pages")
        # As batch work, so that a busy model is waited for and no other stands in for it.
        pages = await load.once(self._reader(model=name, priority="batch"), self.sample.inked, in_flight)
        routes = {page: read.route for page, read in pages.items() if read.route}
        try:
            cost = statistics.fmean(self._cost(page, route) for page, route in routes.items())
        except (KeyError, statistics.StatisticsError):  # It took a route that was not measured.
            cost = 0
        taken = collections.Counter(route_name(route.resource, route.resolution) for route in routes.values())
        return findings.PolicyRun(
            **dict(await self._scored(name, pages, 1 / cost if cost else None)),
            routes=dict(taken.most_common()),
            escalated_pages=sum(len(route.attempts) > 1 for route in routes.values()),
        )

    def _cost(self, page: PageRef, route: result.Route) -> float:
        tries = [(made.model, made.resolution, 2 if made.step == "split" else 1) for made in route.attempts]
        pools = self._pool_of | {route.model: route.resource}
        return sum(
            parts * self._engine_seconds[pools[model], resolution][page]
            for model, resolution, parts in tries or [(route.model, route.resolution, 1)]
        )

    def _reader(self, **options: object) -> load.Read:
        chosen = _OPTIONS.model_copy(update=options)

        async def read(page: PageRef) -> result.Page:
            answer = await self.subject.read(page, chosen)
            # A page that no engine read is quick, and would flatter the speed.
            if answer.error and answer.error.type != errors.UnreadableDocumentError.type:
                raise errors.UnavailableError(answer.error.message, code=answer.error.code)
            if answer.error and answer.error.code == "engine_refused":
                raise errors.UnreadableDocumentError(answer.error.message, code=answer.error.code)
            return answer

        return read

    async def _warm(self, read: load.Read) -> None:
        for tries_left in reversed(range(TRIES)):
            try:
                await read(self.sample.inked[0])
                return
            except errors.UnavailableError as error:
                if error.code != "model_starting" or not tries_left:
                    raise

    async def _timed(
        self, read: load.Read, pool: Pool, pages: Sequence[PageRef], level: int
    ) -> tuple[load.Timing, int]:
        """With `level` pages on each engine. The load can make a pool grow, and then it is timed again."""
        engines = await self._engines(pool)
        for _ in range(TRIES):
            timing = await load.steady(read, pages, level * engines)
            before, engines = engines, await self._engines(pool)
            if engines == before:
                return timing, engines
        raise errors.UnavailableError(f"{pool.name} keeps changing size; set minReplicas to maxReplicas meanwhile.")

    async def _engines(self, pool: Pool) -> int:
        return max([1, *(now.engines for now in await self.subject.pools() if now.name == pool.name)])

    async def _scored(self, name: str, inked: Pages, pages_per_second: float | None) -> findings.Run:
        pages = {**inked, **{page: result.Page(index=page.position, status="blank") for page in self.sample.blank}}
        self.on_pages(name, pages)
        pairs = [(inked[page], best) for page, best in (self._reference or {}).items() if best.status != "failed"]
        run = findings.Run(
            name=name,
            pages_per_second=pages_per_second,
            text_agreement=_percent([agreement.text(page, best) for page, best in pairs]),
            failed_pages=sum(page.status == "failed" for page in inked.values()),
            warned_pages=sum(bool(page.warnings) for page in inked.values()),
        )
        if any(page.blocks for page in inked.values()):
            run.box_score = _percent([agreement.boxes(page.blocks, best.blocks) for page, best in pairs if best.blocks])
        run.accuracy = run.text_agreement
        if self.suite:
            markdown = {page: read.markdown for page, read in pages.items() if read.status != "failed"}
            run.check_scores = await asyncio.to_thread(self.suite.scores, markdown)
            run.accuracy = statistics.fmean(run.check_scores.values())
        return run


def _percent(shares: Sequence[float]) -> float | None:
    return 100 * statistics.fmean(shares) if shares else None
