"""The gateway in front of a real vLLM. The model is not LightOnOCR: it reads, but gives no boxes."""

import http.client
import json
import re

import httpx
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support import documents, programs

pytestmark = pytest.mark.timeout(900)


def picture(text):
    image = Image.new("L", (512, 256), 255)
    ImageDraw.Draw(image).multiline_text((30, 60), text, font=ImageFont.load_default(48), fill=0)
    return documents.image_file(image)


INVOICE = picture("Invoice 4217\nTotal: 98.50 EUR")


def metric(url, name):
    """Summed over its labels."""
    lines = re.findall(rf"^vllm:{name}\{{.*\}} (\S+)$", httpx.get(f"{url}/metrics", trust_env=False).text, re.MULTILINE)
    assert lines
    return sum(map(float, lines))


def test_a_launched_vllm_reads_an_image_through_the_gateway(launched):
    response = launched.read(INVOICE, max_escalations=0, confidence_scores_granularity="word")
    assert response.status_code == 200, response.text
    (page,) = response.json()["pages"]
    assert "4217" in page["markdown"]
    assert "98.50" in page["markdown"]
    assert (page["route"]["model"], page["route"]["resource"]) == ("LightOnOCR-3-0.8B", "small")
    # vLLM sends many tokens in each event, and each word must still get its own probability.
    words = page["confidence_scores"]["word_confidence_scores"]
    assert [word["text"].strip() for word in words] == page["markdown"].split()
    assert len({word["confidence"] for word in words}) > 1


def test_the_command_line_reads_through_it_as_a_backend(vllm_url, tmp_path):
    (tmp_path / "invoice.png").write_bytes(INVOICE)
    options = ["--backend", f"LightOnOCR-2-1B={vllm_url}/v1", "--max-escalations", 0]
    done = programs.ocrfleet("read", tmp_path / "invoice.png", *options)
    assert done.returncode == 0, done.stderr
    assert "4217" in done.stdout


@pytest.mark.parametrize("stream", [False, True])
def test_vllm_aborts_a_page_when_the_caller_hangs_up(launched, vllm_url, stream):
    def counts():
        return [metric(vllm_url, name) for name in ("request_success_total", "generation_tokens_total")]

    # Long enough to be still in the writing when the caller leaves.
    page = documents.image_file(documents.scan(documents.prose(70, seed=stream), size=(420, 280), dpi=100))
    finished, tokens = counts()
    caller = http.client.HTTPConnection(launched.url.removeprefix("http://"))
    body = {"document": programs.inline(page), "mode": "plain", "stream": stream}
    caller.request("POST", "/v1/ocr", json.dumps(body), {"Content-Type": "application/json"})
    programs.eventually(lambda: counts()[1] > tokens, seconds=300)
    caller.close()
    programs.eventually(lambda: metric(vllm_url, "num_requests_running") == 0, seconds=300)
    # vLLM counts a request that runs to its end, and not one whose connection closed.
    assert counts()[0] == finished


def test_a_web_page_may_not_call_the_engine(vllm_url):
    headers = {"Origin": "http://site.invalid", "Access-Control-Request-Method": "POST"}
    response = httpx.options(f"{vllm_url}/v1/chat/completions", headers=headers, trust_env=False)
    assert "access-control-allow-origin" not in response.headers
