"""The Fleet tab, the API reference, and the page as an ingress serves it."""

import re
import threading

from playwright.sync_api import expect

from tests.browser import proxy
from tests.support import marked, service
from tests.support.jobs import Jobs
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer


def test_the_fleet_tab_follows_the_models_and_the_tenants_own_jobs(visitor, engine, gateway, tenant):
    gate = threading.Event()
    engine.script = lambda call: Answer(gate=gate if call.number > 1 else None)
    others = Jobs(gateway, service.key_of("single"))
    others.ended(others.submit(marked.pdf([1])))
    models, jobs = visitor.tab.locator("#models"), visitor.tab.locator("#jobs")
    visitor.tab.get_by_role("link", name="Fleet").click()
    expect(jobs).to_contain_text("No jobs")

    job = Jobs(gateway, service.key_of(tenant)).submit(marked.pdf([2, 3]))
    expect(models.get_by_role("row", name=re.compile(r"LightOnOCR-3-0.8B Ready 1 2 of \d+ slots"))).to_be_visible()
    expect(jobs.locator("tbody tr")).to_have_text([re.compile(f"{job}.*Running")])
    gate.set()
    expect(jobs.locator("tbody tr")).to_have_text([re.compile(f"{job}.*Succeeded2 of 2")])


def test_older_jobs_can_be_reached(visitor, gateway, tenant):
    oldest, *_ = (Jobs(gateway, service.key_of(tenant)).submit(marked.pdf([None])) for _ in range(21))
    rows = visitor.tab.locator("#jobs tbody tr")
    visitor.tab.get_by_role("link", name="Fleet").click()
    visitor.button("Older").click()
    expect(rows).to_have_text([re.compile(oldest)])
    visitor.button("Newer").click()
    expect(rows).to_have_count(20)


def test_the_api_reference_needs_no_key_and_no_other_server_and_has_every_route(stranger, gateway):
    paths = gateway.http.get("/openapi.json").json()["paths"]
    tab = stranger.tab
    tab.goto(f"{gateway.url}/docs")
    expect(tab.locator("main h3 code")).to_have_count(sum(map(len, paths.values())))
    assert set(tab.locator("main h3 code").all_inner_texts()) == set(paths)
    expect(tab.get_by_role("row", name="allow_partial").first).to_contain_text("Answer 200 even if")
    dangling = "links => links.filter(link => !document.getElementById(link.hash.slice(1))).map(link => link.hash)"
    assert tab.locator("a[href^='#']").evaluate_all(dangling) == []
    assert all(url.startswith(gateway.url) for _, url in stranger.requests)


def test_the_page_works_under_a_path_prefix_with_requests_spread_over_replicas(
    stranger, gateway, serve_arguments, tenant
):
    with (
        Gateway(*serve_arguments, "--data-dir", gateway.folder / "data", "--no-job-worker") as second,
        proxy.Proxy(gateway, second) as ingress,
    ):
        base = f"{ingress.url}{proxy.PREFIX}/"
        stranger.arrive(base, service.key_of(tenant))
        stranger.read(marked.pdf([1, 2, 3]))
        for number in (1, 2, 3):
            stranger.go_to(number)
            expect(stranger.text).to_contain_text(marked.text_of(number))
            assert marked.number_in(stranger.sheet()) == number
        assert stranger.download("pdf")[1].startswith(b"%PDF")
        assert stranger.posts("/v1/files") == 1

        stranger.tab.goto(base + "docs")
        expect(stranger.tab.locator("pre").first).to_contain_text(f"curl {base}v1/ocr")
        assert all(url.startswith((base, "blob:")) for _, url in stranger.requests)
