"""kopf's part: it watches the namespace and hands each event to the loop.

There are event handlers only. Timers, daemons and delete handlers would put a finalizer on every `OCRModel`, and it
could then not be deleted once the operator was gone. Owner references do the cleaning up.
"""

import itertools
from collections.abc import Awaitable, Callable
from typing import Any, cast

import kopf

from ocrfleet_crds import kube
from ocrfleet_operator import store
from ocrfleet_operator.loop import Loop

_RETRY_SECONDS = 5


async def run(loop: Loop, namespace: str, *, on_exit: Callable[[], Awaitable[None]]) -> None:
    """Returns on SIGTERM, and raises when a watch has failed for good."""
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.scanning.disabled = True  # Discovering CRDs and namespaces would need a ClusterRole.
    settings.posting.enabled = False
    # By default kopf exits after a minute without the API server, and the restart's back-off would outlast the outage.
    settings.networking.error_backoffs = itertools.repeat(_RETRY_SECONDS)
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = 300

    for kind, selector in store.SELECTORS.items():
        group, _, version = kind.api_version.rpartition("/")
        kopf.on.event(group, version, kind.plural, id=kind.plural, registry=registry)(_handler(loop, kind))
        if selector:
            settings.watching.label_selectors[group, version, kind.plural] = selector

    @kopf.on.login(id="login", registry=registry)
    def log_in(**arguments: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_via_client(**arguments)

    @kopf.on.cleanup(id="cleanup", registry=registry)
    async def clean_up(**_: Any) -> None:
        await on_exit()

    # Standalone, since peering needs CRDs of its own and lets an unrelated kopf operator pause this one.
    await kopf.operator(registry=registry, settings=settings, namespaces=[namespace], standalone=True)


def _handler(loop: Loop, kind: kube.Kind) -> Callable[..., Awaitable[None]]:
    async def handle(event: kopf.RawEvent, **_: Any) -> None:
        loop.note_event(kind, cast(kube.Object, event["object"]), deleted=event["type"] == "DELETED")

    return handle
