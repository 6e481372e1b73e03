"""What a gateway is surrounded with in service: keys, tenants, a web server with documents, and a scraper."""

import http.server
import re
import threading

import httpx
from prometheus_client import parser


def key_of(tenant):
    return f"key-of-{tenant}-5f2b8c"


def keys_file(folder, *tenants):
    (folder / "keys").write_text("".join(f"{tenant}:{key_of(tenant)}\n" for tenant in tenants))
    return folder / "keys"


def as_tenant(tenant):
    return {"Authorization": f"Bearer {key_of(tenant)}"}


def upload(gateway, content, tenant, name="report.pdf", **fields):
    return gateway.http.post("/v1/files", files={"file": (name, content)}, data=fields, headers=as_tenant(tenant))


def read(gateway, document, tenant, **options):
    return gateway.http.post("/v1/ocr", json={"document": document, **options}, headers=as_tenant(tenant))


def refusal(response):
    return response.status_code, response.json().get("code")


def internal(gateway, path):
    return httpx.get(re.search(r"Metrics on (http://[\d.]+:\d+)", gateway.log)[1] + path, trust_env=False)


def metric(gateway, name, **labels):
    """The sum of the scraped samples that have these labels."""
    families = parser.text_string_to_metric_families(internal(gateway, "/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Site(http.server.ThreadingHTTPServer):
    """A web server on loopback. `pages` maps a path to bytes, or to a function that is given the request handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages, self.requests = {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Callers hang up on purpose."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        else:
            self.answer(404 if page is None else 200, page or b"")

    do_POST = do_GET  # noqa: N815

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
