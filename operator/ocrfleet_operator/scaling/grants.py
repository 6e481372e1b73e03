"""Shares one pool's in-flight slots among the gateways and job workers that send it pages."""

from collections.abc import Mapping

from ocrfleet_crds.demand import Grant, PoolDemand

# A sender keeps its share while the operator is away, so none is ever left with nothing.
LEAST_SHARE = 0.05


def share(slots: int, demands: Mapping[str, PoolDemand]) -> dict[str, Grant]:
    """Interactive pages first, then batch pages, each split evenly among those who want them, and then the spare."""
    interactive = {sender: max(demand.interactive_pages, 0) for sender, demand in demands.items()}
    batch = {
        sender: max(demand.waiting_pages + demand.running_pages - interactive[sender], 0)
        for sender, demand in demands.items()
    }
    first = _fill_evenly(slots, interactive)
    second = _fill_evenly(slots - sum(first.values()), batch)
    spare = slots - sum(first.values()) - sum(second.values())
    all_interactive = sum(interactive.values())
    return {
        sender: Grant(
            share=min(max((first[sender] + second[sender] + spare / len(demands)) / slots, LEAST_SHARE), 1),
            interactive_elsewhere=all_interactive > interactive[sender],
        )
        for sender in demands
    }


def _fill_evenly(slots: float, wants: Mapping[str, int]) -> dict[str, float]:
    given: dict[str, float] = {}
    for sender, want in sorted(wants.items(), key=lambda item: item[1]):
        given[sender] = min(want, slots / (len(wants) - len(given)))
        slots -= given[sender]
    return given
