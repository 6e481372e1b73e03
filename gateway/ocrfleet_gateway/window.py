"""Works on many items at once and yields the results in order, holding a bounded number of them."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

StepAside = Callable[[], None]
"""Lets the next item start although this one is not finished. Calling it again does nothing."""


async def in_order(
    items: Sequence[Item],
    work: Callable[[Item, StepAside], Coroutine[Any, Any, Result]],
    *,
    starting: int,
    ahead: int,
) -> AsyncGenerator[Result]:
    """At most `starting` items are at work and have not stepped aside, and at most `ahead` await their turn to be
    yielded. Closing the generator cancels them all."""
    room = asyncio.Semaphore(starting)
    queue: asyncio.Queue[asyncio.Task[Result]] = asyncio.Queue(ahead)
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
            await room.acquire()
            await queue.put(start(run(item)))

    start(start_all())
    try:
        for _ in items:
            yield await (await queue.get())
    finally:
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
