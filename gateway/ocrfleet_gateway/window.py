"""Works on many items at once and yields their results, holding a bounded number of them."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

StepAside = Callable[[], None]
"""Lets the next item start although this one is not finished. Calling it again does nothing."""


async def results(
    items: Sequence[Item],
    work: Callable[[Item, StepAside], Coroutine[Any, Any, Result]],
    *,
    starting: int,
    ahead: int,
    as_finished: bool = False,
) -> AsyncGenerator[Result]:
    """At most `starting` items are at work and have not stepped aside, and at most `ahead` have started and not been
    yielded. Results come in the items' order, unless `as_finished`. Closing the generator cancels the work."""
    room, lead = asyncio.Semaphore(starting), asyncio.Semaphore(ahead)
    queue: asyncio.Queue[asyncio.Task[Result]] = asyncio.Queue()
    unfinished: set[asyncio.Task[Any]] = set()

    async def run(item: Item) -> Result:
        step_aside = functools.cache(room.release)
        try:
            return await work(item, step_aside)
        finally:
            step_aside()

    def start(coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(coroutine)
        unfinished.add(task)
        task.add_done_callback(unfinished.discard)
        return task

    async def start_all() -> None:
        for item in items:
            await lead.acquire()
            await room.acquire()
            task = start(run(item))
            if as_finished:
                task.add_done_callback(queue.put_nowait)
            else:
                queue.put_nowait(task)

    start(start_all())
    try:
        for _ in items:
            yield await (await queue.get())
            lead.release()
    finally:
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
