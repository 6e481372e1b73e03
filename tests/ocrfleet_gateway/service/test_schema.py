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


def fuzz(operation, gateway):
    """The statuses that it met."""
    file_id = service.upload(gateway, PDF, "fuzz").json()["id"]
    statuses = set()

    @hypothesis.settings(
        max_examples=EXAMPLES, phases=[hypothesis.Phase.generate], suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]), st.booleans())
    def call(case, invented):
        # An invented document or id is refused at the door, so half of the cases get a real one.
        if not invented and isinstance(case.body, dict):
            case.body |= {name: real for name, real in (("document", inline(PDF)), ("file", PDF)) if name in case.body}
        if not invented and "file_id" in (case.path_parameters or {}):
            case.path_parameters["file_id"] = file_id
        # URLs have tests of their own, on servers that those start.
        if "://" not in repr(case.body).replace(repr(PDF), ""):
            statuses.add(case.call_and_validate(headers=service.as_tenant("fuzz"), checks=CHECKS).status_code)

    call()
    return statuses


def test_no_answer_is_a_5xx_or_outside_the_schema(gateway):
    schema = schemathesis.openapi.from_url(f"{gateway.url}/openapi.json")
    met = {found.ok().label: fuzz(found.ok(), gateway) for found in schema.get_all_operations()}
    for route in ("POST /v1/ocr", "POST /v1/plan", "POST /v1/files", "GET /v1/files/{file_id}/content"):
        assert 200 in met[route] and len(met[route]) > 1, route
