"""Schemathesis sends what the OpenAPI schema allows, and what it does not, to every route."""

import hypothesis
import schemathesis
from hypothesis import strategies as st
from schemathesis import checks
from schemathesis.specs.openapi import checks as openapi_checks

from tests.support import marked, service
from tests.support.programs import inline

CHECKS = [
    checks.not_a_server_error,
    openapi_checks.status_code_conformance,
    openapi_checks.content_type_conformance,
    openapi_checks.response_schema_conformance,
]
EXAMPLES = 16
PDF = marked.pdf([1])
# Blank, so that no job calls the engine after this test has ended.
DOCUMENTS = [inline(marked.pdf([None]))]
REAL = {"document": inline(PDF), "file": PDF}


def fuzz(operation, gateway):
    """The statuses that it met."""
    headers, ids, statuses = service.as_tenant("fuzz"), {}, set()
    if "{file_id}" in operation.path:
        ids["file_id"] = service.upload(gateway, PDF, "fuzz").json()["id"]
    if "{job_id}" in operation.path:
        ids["job_id"] = gateway.http.post("/v1/jobs", json={"documents": DOCUMENTS}, headers=headers).json()["id"]

    @hypothesis.settings(
        max_examples=EXAMPLES, phases=[hypothesis.Phase.generate], suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]), st.booleans())
    def call(case, invented):
        # An invented document or id is refused at the door, so half of the cases get a real one.
        if not invented and isinstance(case.body, dict):
            case.body |= {name: real for name, real in REAL.items() if name in case.body}
            if operation.path == "/v1/jobs":
                case.body["documents"] = DOCUMENTS
        if not invented and ids:
            case.path_parameters.update(ids)
        # URLs have tests of their own, on servers that those start.
        if "://" not in repr(case.body).replace(repr(PDF), ""):
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

    call()
    return statuses


def test_no_answer_is_a_5xx_or_outside_the_schema(gateway):
    schema = schemathesis.openapi.from_url(f"{gateway.url}/openapi.json")
    met = {found.ok().label: fuzz(found.ok(), gateway) for found in schema.get_all_operations()}
    for route in (
        "POST /v1/ocr",
        "POST /v1/plan",
        "POST /v1/files",
        "GET /v1/files/{file_id}/content",
        "POST /v1/jobs",
        "GET /v1/jobs/{job_id}",
    ):
        assert 200 in met[route] and len(met[route]) > 1, route
