"""Every URL here leads to a server that the test has started on loopback."""

import gzip
import threading

import pytest
import yarl

from ocrfleet_gateway import errors
from ocrfleet_gateway.service import fetch
from ocrfleet_gateway.settings import ServiceSettings
from tests.support import service

LIMIT = 100_000


@pytest.fixture
def site():
    with service.Site() as site:
        site.pages["/report.pdf"] = b"the report"
        yield site


@pytest.fixture
def unlisted():
    with service.Site() as site:
        yield site
        assert site.requests == []


@pytest.fixture
def get(site, tmp_path):
    async def get(url, **settings):
        async with fetch.Fetcher(ServiceSettings(**{"fetch_hosts": site.host, **settings}), LIMIT) as fetcher:
            try:
                return await fetcher.fetch(url, tmp_path / "file"), (tmp_path / "file").read_bytes()
            except errors.OcrError as error:
                assert "secret" not in error.message
                return error.code, error.message

    return get


async def test_no_host_is_allowed_by_default_and_the_refusal_says_how_to_add_one(get, unlisted):
    code, message = await get(f"{unlisted.url}/a.pdf?token=secret", fetch_hosts="")
    assert (code, f"add {unlisted.host} to --fetch-hosts" in message) == ("host_not_allowed", True)


async def test_a_host_is_allowed_on_the_listed_port_alone(get, unlisted):
    assert (await get(unlisted.url))[0] == "host_not_allowed"
    assert (await get(unlisted.url, fetch_hosts="127.0.0.1"))[0] == "host_not_allowed"


async def test_a_listed_host_in_the_user_name_does_not_count(get, site, unlisted):
    assert (await get(f"http://{site.host}@{unlisted.host}/"))[0] == "host_not_allowed"


def test_a_wildcard_covers_subdomains_and_no_look_alike(unlisted):
    host = fetch.Host.parse(f"*.Docs.localhost:{unlisted.server_port}")
    names = [
        "a.docs.localhost",
        "a.b.DOCS.localhost",
        "docs.localhost",
        "mydocs.localhost",
        "a.docs.localhost.localhost",
    ]
    assert [host.covers(yarl.URL(unlisted.url).with_host(name)) for name in names] == [True, True, False, False, False]


@pytest.mark.parametrize("entry", ["*", "http://localhost", "localhost/docs", "*localhost", "localhost:x"])
def test_an_entry_that_is_no_host_stops_the_start(entry):
    with pytest.raises(errors.InvalidOptionsError, match="--fetch-hosts takes names"):
        fetch.Fetcher(ServiceSettings(fetch_hosts=entry), LIMIT)


async def test_other_schemes_and_plain_text_are_no_urls(get, site, tmp_path):
    for url in (f"ftp://{site.host}/report.pdf", tmp_path.as_uri(), "report.pdf", "", "http://", "http://[", "\ud800"):
        assert (await get(url))[0] == "invalid_url"


async def test_each_redirect_is_checked_again(get, site, unlisted):
    site.pages["/moved"] = lambda request: request.answer(302, Location="report.pdf", Set_Cookie="tenant=one")
    site.pages["/away"] = lambda request: request.answer(307, Location=f"{unlisted.url}/?secret")
    site.pages["/round"] = lambda request: request.answer(301, Location="/round")
    assert await get(f"{site.url}/moved") == ("report.pdf", b"the report")
    assert "Cookie" not in site.requests[-1].headers
    assert (await get(f"{site.url}/away"))[0] == "host_not_allowed"
    assert "redirected more than 5 times" in (await get(f"{site.url}/round"))[1]


async def test_a_signed_query_is_sent_as_written_and_a_typed_name_is_encoded(get, site):
    await get(f"{site.url}/report.pdf?key=a%2Fb%3D%7E")
    await get(f"{site.url}/l'état 2.pdf\n")
    assert [request.path for request in site.requests] == ["/report.pdf?key=a%2Fb%3D%7E", "/l'%C3%A9tat%202.pdf"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (lambda request: request.answer(404), "fetch_failed"),
        (lambda request: request.answer(503), "fetch_unavailable"),
        (lambda request: request.answer(200, b"cut short", Content_Length=50), "fetch_unavailable"),
        (lambda request: request.answer(200, Content_Length=LIMIT + 1), "file_too_large"),
        (lambda request: request.answer(200, bytes(LIMIT + 1), Content_Length=None), "file_too_large"),
        (lambda request: request.answer(200, gzip.compress(bytes(10**7)), Content_Encoding="gzip"), "file_too_large"),
    ],
)
async def test_what_is_not_a_whole_document_within_the_limit_is_refused(get, site, answer, code):
    site.pages["/secret"] = answer
    assert (await get(f"{site.url}/secret"))[0] == code


async def test_a_host_that_stalls_is_given_up_on(get, site):
    given_up = threading.Event()
    site.pages["/slow"] = lambda request: (request.answer(200, b"%PDF", Content_Length=50), given_up.wait())
    code, message = await get(f"{site.url}/slow", fetch_timeout=0.1)
    given_up.set()
    assert (code, "took more than 0.1 s" in message) == ("fetch_unavailable", True)


async def test_a_site_with_a_long_header_is_fetched_from(get, site):
    site.pages["/a.pdf"] = lambda request: request.answer(200, b"the report", Content_Security_Policy="x" * 12_000)
    assert await get(f"{site.url}/a.pdf") == ("a.pdf", b"the report")
