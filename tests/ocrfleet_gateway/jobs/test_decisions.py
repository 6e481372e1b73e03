import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs import pacing, prefixes, task
from ocrfleet_gateway.jobs.task import Task
from ocrfleet_gateway.jobs.terms import Terms

PATH_PIECES = st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "é" * 150, "\0", "\ud800", " ", "%2e"]), max_size=12)
LOADS = st.builds(pacing.Load, st.sampled_from("abc"), st.integers(0, 300), st.integers(0, 80), st.integers(0, 200))
SUPPLIES = st.builds(pacing.Supply, LOADS, st.integers(0, 10**6), st.integers(0, 3000), st.none() | st.floats(1, 5000))


@given(PATH_PIECES.map("".join))
def test_a_result_name_stays_in_its_folder_and_fits_any_store(name):
    for each in prefixes.result_names(name, "0" * 32, ".docling.json"):
        assert posixpath.normpath(f"/out/{each}") == f"/out/{each}"
        assert "\\" not in each and "\0" not in each and len(each.encode()) < 800
        assert all(len(segment.encode()) <= 255 for segment in each.split("/"))


@given(st.sampled_from(["s3://b/team", "s3://b/team/", "s3://b", "s3://b/te"]), PATH_PIECES.map("".join))
def test_no_spelling_of_a_prefix_reaches_outside_the_granted_one(start, rest):
    try:
        prefix = prefixes.permitted(start + rest, ["s3://b/team/"], "source")
    except (errors.ForbiddenError, errors.InvalidOptionsError):
        return
    assert prefix.root == "s3://b" and posixpath.normpath(prefix.key("x")).startswith("team/")


@pytest.mark.parametrize(
    ("name", "size", "wanted"),
    [("a.pdf", 0, True), ("scan", 9, True), ("2019", 0, False), ("a/Thumbs.db", 9, False), (".git/a.pdf", 9, False)],
)
def test_folder_markers_and_clutter_are_not_documents(name, size, wanted):
    assert prefixes.is_document(name, size) is wanted


@given(st.lists(LOADS, max_size=8))
def test_a_job_with_no_stock_is_never_held_up_by_the_others(loads):
    starved = pacing.Load("a", running=0, stock=0, reserve=1)
    loads = [*loads, starved]
    while (place := pacing.next_to_admit(loads)) is not None:
        assert loads[place].reserve
        loads[place] = loads[place]._replace(stock=loads[place].stock + 1, reserve=loads[place].reserve - 1)
    assert loads[-1].stock == 1


def test_pages_in_flight_follow_the_engines_and_the_stock_stays_small():
    for slots in (1, 128, 1000):
        load = pacing.Load("a", running=0, stock=0, reserve=10**6)
        while pacing.next_to_admit([load]) is not None:
            load = (
                load._replace(running=load.running + 1) if load.running < slots else load._replace(stock=load.stock + 1)
            )
        assert (load.running, load.stock) == (slots, 48)


@given(st.lists(SUPPLIES, max_size=12), st.integers(1, 20))
def test_only_documents_that_exist_are_handed_out_and_only_a_few(supplies, workers):
    counts = pacing.to_hand_out(supplies, workers)
    assert all(0 <= count <= each.documents_left for count, each in zip(counts, supplies, strict=True))
    assert sum(counts) <= 64 * len({each.load.lane for each in supplies})


def test_a_new_job_is_served_beside_a_long_one_in_its_lane():
    long = pacing.Supply(pacing.Load("a", 128, 48, 1000), 10**6, 3, 900)
    new = pacing.Supply(pacing.Load("a", 0, 0, 0), 1, 0, None)
    assert pacing.to_hand_out([long, new], workers=1) == [0, 1]


def test_only_the_task_that_keeps_killing_workers_reaches_the_limit():
    guilty, bystander = Task("job", 0, "a", 1), Task("job", 0, "a", 2)
    for _ in range(task.MOST_CRASHES):
        guilty, bystander = (task.handed_over(each, crashed=True, suspect=guilty.id) for each in (guilty, bystander))
    assert bystander.crashes < guilty.crashes == task.MOST_CRASHES
    assert task.handed_over(guilty, crashed=False, suspect=guilty.id).crashes == guilty.crashes


def test_what_the_first_release_stored_can_be_read_and_keeps_its_stamp():
    stored = """{"version": 1, "tenant": "one", "options": {"model": "fast", "password": "p", "priority": "batch"},
        "export": {"chunk_size": 2000}, "source": null, "destination": null, "formats": ["json"], "keep_seconds": 9}"""
    terms = Terms.model_validate_json(Terms.model_validate_json(stored).stored())
    assert terms.options.password.get_secret_value() == "p"
    assert terms.stamp("identity", "version") == "095699e858ada3b190b1b611883feee1"
    assert Task.of({"job": "j", "round": 0, "lane": "a", "document": 3, "from_a_later_release": 1}).id == "j.0.3.open.0"
