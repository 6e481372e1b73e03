"""Identical pages are read once. The cache is bounded, lives in this process's memory, and is never shared between
tenants."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

import cachetools

from ocrfleet_gateway.stages.outcome import Outcome

_LIFETIME_SECONDS = 3600
# Python's own overhead, which outweighs the text.
_BYTES_PER_PAGE, _BYTES_PER_SEGMENT, _BYTES_PER_TOKEN = 4000, 400, 120


class Key(NamedTuple):
    tenant: str
    pixels: bytes
    """The digest of what the engine gets."""
    settings: Hashable
    """Everything else that shapes the reading: weights, route, policy and options."""


class _Entry(NamedTuple):
    outcome: Outcome
    origins: set[str]


class PageCache:
    def __init__(self, size_bytes: int) -> None:
        self._entries: cachetools.TTLCache[Key, _Entry] = cachetools.TTLCache(
            size_bytes, _LIFETIME_SECONDS, getsizeof=_size
        )
        self._being_read: dict[tuple[Key, bool], asyncio.Event] = {}

    def origins(self) -> set[str]:
        """The stored files and jobs that have pages here."""
        return set().union(*(entry.origins for entry in self._entries.values()))

    def forget(self, *origins: str) -> None:
        self._entries.expire()
        for key in [key for key, entry in self._entries.items() if not entry.origins.isdisjoint(origins)]:
            self._entries.pop(key, None)

    async def once(
        self,
        key: Key,
        read: Callable[[], Awaitable[Outcome]],
        *,
        origin: str | None,
        is_batch: bool,
        on_wait: Callable[[], None],
    ) -> Outcome:
        """Call `read`, unless the page is here or is being read just now. `on_wait` is told of the latter."""
        # A caller does not wait for a batch page, which may be last in the queue.
        if twin := self._being_read.get((key, False)) or self._being_read.get((key, is_batch)):
            on_wait()
            await twin.wait()
        if entry := self._entries.get(key):
            entry.origins.update(filter(None, [origin]))
            return _as_hit(entry.outcome)
        done = self._being_read.setdefault((key, is_batch), asyncio.Event())
        try:
            outcome = await read()
            entry = _Entry(outcome, set(filter(None, [origin])))
            if not outcome.error and not outcome.provisional and _size(entry) <= self._entries.maxsize:
                self._entries[key] = entry
            return outcome
        finally:
            self._being_read.pop((key, is_batch), None)
            done.set()


def _as_hit(outcome: Outcome) -> Outcome:
    route = outcome.route and outcome.route.model_copy(update={"cached": True, "estimated_gpu_seconds": 0})
    return dataclasses.replace(outcome, route=route)


def _size(entry: _Entry) -> int:
    return _BYTES_PER_PAGE + sum(
        _BYTES_PER_SEGMENT + len(segment.text) + _BYTES_PER_TOKEN * len(segment.tokens)
        for segment in entry.outcome.segments
    )
