"""The files that set keys and limits, and the arithmetic of the page rate."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway import errors
from ocrfleet_gateway.api.keys import KeyFile
from ocrfleet_gateway.api.throttle import PageDebt
from ocrfleet_gateway.service.tenants import Allowance, Tenants


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_tenant_takes_the_shared_limits_unless_it_has_its_own(file, encoding):
    text = '"*": {storageMB: 1, pagesPerMinute: 60}\r\nno: {pagesPerMinute: 0100, storageMB: null}\r\n007:\r\n'
    tenants = Tenants(file(text, encoding))
    assert tenants.allowance("no") == Allowance(pagesPerMinute=100)
    assert tenants.allowance("007") == tenants.allowance("other") == Allowance(pagesPerMinute=60, storageMB=1)


def test_with_no_entry_a_tenant_has_no_limit_and_no_bucket(file):
    assert Tenants(file("{}")).allowance("any") == Tenants(None).allowance("any") == Allowance(prefixes=[])


def test_a_prefix_is_a_folder_and_not_the_start_of_a_name(file):
    assert Tenants(file("a: {prefixes: [s3://b/team, s3://c/]}")).allowance("a").prefixes == ["s3://b/team/", "s3://c/"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "or hold just {}"),
        ("pagesPerMinute: 5", "each tenant's limits"),
        ("a: {pagesPerMinte: 5}", "a.pagesPerMinte: unknown field"),
        ("a: {pagesPerMinute: true}", "valid integer"),
        ("a: {pagesPerMinute: 1,000}", "a.000: unknown field"),
        ("a: {pagesPerMinute: 1.000}", "a.pagesPerMinute"),
        ("a: {storageMB: 5GB}", "valid number"),
        ("a:\n  storageMB:\n", "valid number"),
        ("a: {policies: []}", "at least 1"),
        ("a: {prefixes: [s3://b/*]}", "no wildcard"),
        ("a: {}\na: {}", "a appears twice"),
        ("a b: {}", "cannot name a tenant"),
        ("*: {}", "not valid YAML"),
    ],
)
def test_a_mistake_in_the_tenants_file_is_named(file, text, cause):
    with pytest.raises(errors.OcrError) as refusal:
        Tenants(file(text))
    assert cause in refusal.value.message


def test_a_keys_file_may_have_a_bom_comments_and_several_keys_for_a_tenant(file):
    keys = KeyFile(file("a:one\r\n\r\n# b:old\r\n a : two:2  # rotated in May\r\nb:three", "utf-8-sig"))
    assert [keys.tenant_of(key) for key in ("one", "two:2", "three", "old", "on")] == ["a", "a", "b", None, None]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("a:hunter2", "utf-16", "save it as UTF-8"),
        ('a:"hunter2"', "utf-8", "line 1 is not tenant:key"),
        ("a:hunter2\nb:hunter2", "utf-8", "line 2 repeats"),
        ("# a:hunter2", "utf-8", "holds no key"),
    ],
)
def test_a_mistake_in_the_keys_file_is_named_without_the_key(file, text, encoding, cause):
    with pytest.raises(errors.OcrError, match=cause) as refusal:
        KeyFile(file(text, encoding))
    assert "hunter2" not in refusal.value.message


@given(st.integers(1, 1000), st.lists(st.integers(1, 3000), min_size=1, max_size=30))
def test_a_caller_who_waits_as_told_is_let_in_and_keeps_to_the_rate(per_minute, documents):
    debt, now = PageDebt(), 0
    for pages in documents:
        if seconds := debt.wait(pages, per_minute, now):
            assert debt.wait(pages, per_minute, now + seconds - 1)
            now += seconds
        assert debt.wait(pages, per_minute, now) == 0
        debt = debt.plus(pages, per_minute, now)
    assert sum(documents) - max(documents[-1], per_minute) <= now * per_minute / 60 + 1e-6
