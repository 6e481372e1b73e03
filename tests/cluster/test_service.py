"""Keys, files and jobs, across the pods that share them."""

import json

from tests.cluster import kube, release


def upload(client, pdf):
    response = client.post("/v1/files", files={"file": ("invoice.pdf", pdf)}, data={"purpose": "ocr"})
    return response.raise_for_status().json()["id"]


def test_a_request_needs_a_key_and_a_new_key_works_with_no_restart(fleet):
    gateways = fleet.ready_pods(release.GATEWAYS)
    keys = fleet.secret("ocrfleet-api-keys", "keys")
    new_key = "added-while-the-gateways-run-0123456789"

    def status(client, authorization):
        return client.get("/v1/models", headers={"Authorization": authorization}).status_code

    with fleet.client() as client:
        assert status(client, "") == status(client, f"Bearer {new_key}") == 401

    fleet.patch("secret", "ocrfleet-api-keys", {"stringData": {"keys": f"{keys}billing:{new_key}\n"}})

    for pod in gateways:
        with fleet.forward(pod, 8080) as url, fleet.client(url) as client:
            kube.eventually(lambda: status(client, f"Bearer {new_key}") == 200, "the new key to work")
        assert fleet.get("pod", pod)["status"]["containerStatuses"][0]["restartCount"] == 0
    fleet.patch("secret", "ocrfleet-api-keys", {"stringData": {"keys": keys}})


def test_the_charts_limits_are_the_gateways(fleet):
    fleet.serve(release.embedded_model("limits"))

    def refusal(route, **request):
        with fleet.client() as client:
            return client.post(route, **request).json()["message"]

    def by_url(url):
        return {"document": {"type": "document_url", "document_url": url}}

    assert "20 MB" in refusal("/v1/plan", files={"file": ("a.pdf", bytes(21 * 2**20))})
    assert "1 MB" in refusal("/v1/files", files={"file": ("a.pdf", bytes(2 * 2**20))}, data={"purpose": "ocr"})
    # The listed host is fetched, and turns out to hold no document.
    assert "PDF" in refusal("/v1/plan", json=by_url("http://ocrfleet/healthz"))
    assert "fetch-hosts" in refusal("/v1/plan", json=by_url("http://ocrfleet-metrics:9090/healthz"))


def test_a_file_uploaded_through_one_gateway_is_read_through_the_other(fleet):
    fleet.serve(release.embedded_model("files"))
    first, second = fleet.ready_pods(release.GATEWAYS)
    pdf, (number,) = release.fresh_document()

    with fleet.forward(first, 8080) as url, fleet.client(url) as client:
        file_id = upload(client, pdf)
    with fleet.forward(second, 8080) as url, fleet.client(url) as client:
        result = client.post("/v1/ocr", json={"document": {"type": "file", "file_id": file_id}}).raise_for_status()

    assert number in result.json()["pages"][0]["markdown"]


def test_a_job_wakes_the_model_and_runs_on_the_worker(fleet):
    fleet.serve(release.embedded_model("jobs"))
    (uploaded, uploaded_numbers), (inline, inline_numbers) = release.fresh_document(3), release.fresh_document(2)

    with fleet.client() as client:
        sources = [{"type": "file", "file_id": upload(client, uploaded)}, release.inline(inline)]
        job = f"/v1/jobs/{client.post('/v1/jobs', json={'documents': sources}).raise_for_status().json()['id']}"
        kube.eventually(lambda: client.get(job).json()["status"] not in ("queued", "running"), "the job to end")

        assert client.get(job).json()["status"] == "succeeded"
        results = [json.loads(line)["result"] for line in client.get(f"{job}/results").text.splitlines()]

    texts = sorted([page["markdown"].split()[-1] for page in result["pages"]] for result in results)
    assert texts == [uploaded_numbers, inline_numbers]


def test_documents_are_read_while_the_database_is_down_and_files_work_again_after(fleet):
    fleet.serve(release.embedded_model("inline"))

    with fleet.client() as client:
        with fleet.without("statefulset/ocrfleet-postgresql"):
            fleet.read()
            assert client.get("/v1/files").status_code == 503

        kube.eventually(lambda: release.answers(client, "/v1/files"), "files to work again")
