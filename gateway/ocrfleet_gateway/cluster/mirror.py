"""A local copy of one kind of object, which stays as it was while the API server is away."""

import asyncio
import logging
import random
from collections.abc import Callable
from typing import NoReturn

from ocrfleet_crds import kube

log = logging.getLogger(__name__)

# A watch is never resumed. Each one follows a fresh list, so a missed deletion or a dead connection lasts this long
# at most.
WATCH_SECONDS = 60
RETRY_SECONDS = 1.0


class Mirror:
    def __init__(self, api: kube.Api, kind: kube.Kind, selector: str, *, on_change: Callable[[], None]):
        self.objects: dict[str, kube.Object] = {}
        self.is_loaded = False
        self._api = api
        self._kind = kind
        self._selector = selector
        self._on_change = on_change

    async def run(self) -> NoReturn:
        last_failure = None
        while True:
            try:
                await self._list_and_watch()
                last_failure = None
            except kube.ApiError as error:
                if str(error) != last_failure:
                    log.warning("Cannot watch %s, so the last known ones stay in use: %s", self._kind.plural, error)
                last_failure = str(error)
            # Uneven, so that gateways do not all come back in the same instant.
            await asyncio.sleep(RETRY_SECONDS * random.uniform(0.2, 1.8))

    async def _list_and_watch(self) -> None:
        listing = await self._api.list(self._kind, self._selector)
        self.objects = {raw["metadata"]["name"]: raw for raw in listing["items"]}
        self.is_loaded = True
        self._on_change()
        since = listing["metadata"]["resourceVersion"]
        async for change, raw in self._api.watch(self._kind, self._selector, since=since, seconds=WATCH_SECONDS):
            if change == "DELETED":
                self.objects.pop(raw["metadata"]["name"], None)
            else:
                self.objects[raw["metadata"]["name"]] = raw
            self._on_change()
