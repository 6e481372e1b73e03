import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway import errors, selection


@pytest.mark.parametrize(
    ("pages", "indices"),
    [(None, [0, 1, 2, 3, 4]), ("0,2-4", [0, 2, 3, 4]), (" 3 – 4, 1, ", [1, 3, 4]), ("3-", [3, 4]), ([4, 0, 4], [0, 4])],
)
def test_pages_are_taken_in_order_and_once(pages, indices):
    assert selection.indices(pages, 5) == indices


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ("5", "has 5 pages"),
        ("0-999999999", "out of range"),
        ("3-1", "backwards"),
        ("-1", "Cannot"),
        ("", "empty"),
        ([], "empty"),
    ],
)
def test_a_wrong_selection_names_its_cause(pages, cause):
    with pytest.raises(errors.InvalidRequestError, match=cause):
        selection.indices(pages, 5)


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 9)), min_size=1))
def test_ranges_typed_from_one_select_their_union(ranges):
    typed = ", ".join(f"{start}-{start + more}" for start, more in ranges)
    union = {number - 1 for start, more in ranges for number in range(start, start + more + 1)}
    assert selection.indices(selection.write(selection.parse(typed, first_page=1)), 40) == sorted(union)
