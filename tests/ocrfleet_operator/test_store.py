"""Lists, watch events and the answers to writes may arrive in any order."""

from ocrfleet_crds import kube
from ocrfleet_operator.store import Store


def pod(version):
    return {"metadata": {"name": "pod", "resourceVersion": str(version)}}


def listing(version, *items):
    return {"metadata": {"resourceVersion": str(version)}, "items": list(items)}


def versions(store):
    return [int(raw["metadata"]["resourceVersion"]) for raw in store.all(kube.POD)]


def test_a_list_removes_what_a_watch_never_reported_deleted():
    store = Store()
    store.put(kube.POD, pod(5))
    store.replace(kube.POD, listing(9))
    store.put(kube.POD, pod(6))

    assert versions(store) == []


def test_a_late_event_or_list_does_not_undo_our_own_write():
    store = Store()
    store.put(kube.POD, pod(10))
    store.put(kube.POD, pod(9))
    store.replace(kube.POD, listing(9, pod(9)))

    assert versions(store) == [10]


def test_a_slow_list_does_not_bring_a_deleted_object_back():
    store = Store()
    store.put(kube.POD, pod(10), deleted=True)
    store.replace(kube.POD, listing(9, pod(5)))

    assert versions(store) == []


def test_a_cluster_restored_from_a_backup_is_believed():
    store = Store()
    store.replace(kube.POD, listing(900, pod(800)))
    store.replace(kube.POD, listing(50, pod(40)))

    assert versions(store) == [40]
