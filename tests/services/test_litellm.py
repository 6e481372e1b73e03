"""LiteLLM's OCR call, over sockets."""

import json

from tests.services import litellm_client
from tests.support import manual, marked, service
from tests.support.programs import Gateway, inline
from tests.support.scripted_engine import ScriptedEngine

CALLS = """
import json, os

def call(model, base, key=os.environ["OCRFLEET_API_KEY"], **options):
    document = json.loads(os.environ["DOCUMENT"])
    try:
        answer = litellm.ocr(model=f"mistral/{model}", document=document, api_base=base, api_key=key, **options)
    except Exception as error:
        return error.status_code
    return [answer.usage_info.pages_processed, {page.index: page.markdown for page in answer.pages}]

base = os.environ["OCRFLEET_GATEWAY"]
print(json.dumps([call("mistral-ocr-latest", base), call("fast", base + "/v1", pages=[1]), call("fast", base, "no")]))
"""


def test_litellm_reads_with_either_base_url_and_as_the_manual_shows(tmp_path):
    pdf = marked.pdf([1, 2])
    (tmp_path / "report.pdf").write_bytes(pdf)
    [example] = [code for code in manual.examples("mistral.md", "python") if "litellm" in code]
    keys = service.keys_file(tmp_path, "ours")
    with ScriptedEngine() as engine, Gateway("--backend", engine.url, "--api-keys", keys) as gateway:
        env = {"OCRFLEET_GATEWAY": gateway.url, "OCRFLEET_API_KEY": service.key_of("ours")}
        printed = litellm_client.run(example + CALLS, tmp_path, DOCUMENT=json.dumps(inline(pdf)), **env).splitlines()
    first, second = marked.text_of(1), marked.text_of(2)
    assert printed[0] == first
    assert json.loads(printed[-1]) == [[2, {"0": first, "1": second}], [1, {"1": second}], 401]
