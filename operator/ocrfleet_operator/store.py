"""The operator's copy of the namespace.

Watch events keep it current. Since a watch can miss a deletion for good, fresh lists replace it at intervals.
Events, lists and the answers to our own writes overtake each other, so the higher resource version always wins.
"""

from ocrfleet_crds import kube, labels
from ocrfleet_operator.manifests import children

SELECTORS = {kube.OCR_MODEL: "", kube.POD: labels.ROLE} | dict.fromkeys(children.KINDS, labels.MODEL)
"""The kinds that it holds, and the label that an object needs to be among them."""


def version(raw: kube.Object) -> int:
    return int(raw["metadata"]["resourceVersion"])


class Store:
    def __init__(self) -> None:
        # None marks a deletion, until a list has confirmed it.
        self._entries: dict[kube.Kind, dict[str, tuple[int, kube.Object | None]]] = {kind: {} for kind in SELECTORS}
        self._listed_at = dict.fromkeys(SELECTORS, 0)

    def get(self, kind: kube.Kind, name: str) -> kube.Object | None:
        return self._entries[kind].get(name, (0, None))[1]

    def all(self, kind: kube.Kind) -> list[kube.Object]:
        return [raw for _, raw in self._entries[kind].values() if raw]

    def put(self, kind: kube.Kind, raw: kube.Object, *, deleted: bool = False) -> None:
        name = raw["metadata"]["name"]
        known, _ = self._entries[kind].get(name, (self._listed_at[kind], None))
        if version(raw) > known or (deleted and version(raw) == known):
            self._entries[kind][name] = version(raw), None if deleted else raw

    def replace(self, kind: kube.Kind, listing: kube.Object) -> None:
        if version(listing) < self._listed_at[kind]:
            self._entries[kind] = {}  # The cluster was restored from a backup, and counts from there.
        listed_at = self._listed_at[kind] = version(listing)
        later = {name: entry for name, entry in self._entries[kind].items() if entry[0] > listed_at}
        # A list's items do not say what they are.
        header = {"apiVersion": kind.api_version, "kind": kind.name}
        self._entries[kind] = {
            raw["metadata"]["name"]: (version(raw), header | raw) for raw in listing["items"]
        } | later
