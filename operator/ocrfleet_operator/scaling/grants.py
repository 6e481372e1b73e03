"""Shares one pool's in-flight slots among the gateways and job workers that send it pages."""

from collections.abc import Mapping

from ocrfleet_crds.demand import Grant, PoolDemand

# A sender keeps its share while the operator is away, so none is ever left with nothing.
LEAST_SHARE = 0.05


def share(slots: int, busy: Mapping[str, PoolDemand], *, sender: str, senders: int) -> Grant:
    """One sender's part. `busy` has the demand of those, among all the `senders`, that have pages for this pool.

    Interactive pages come first and then batch pages, each split evenly. Everyone gets a part of what is left.
    """
    interactive = {name: max(demand.interactive_pages, 0) for name, demand in busy.items()}
    batch = {name: max(demand.pages - interactive[name], 0) for name, demand in busy.items()}
    first = _fill_evenly(slots, interactive)
    second = _fill_evenly(slots - sum(first.values()), batch)
    spare = slots - sum(first.values()) - sum(second.values())
    own = first.get(sender, 0) + second.get(sender, 0) + spare / senders
    return Grant(
        share=min(max(own / slots, LEAST_SHARE), 1),
        interactive_elsewhere=any(pages for name, pages in interactive.items() if name != sender),
    )


def _fill_evenly(slots: float, wants: Mapping[str, int]) -> dict[str, float]:
    given: dict[str, float] = {}
    for sender, want in sorted(wants.items(), key=lambda item: item[1]):
        given[sender] = min(want, slots / (len(wants) - len(given)))
        slots -= given[sender]
    return given
