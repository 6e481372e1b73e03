"""An ingress that serves gateways under a path prefix, taking them in turn."""

import http.server
import itertools

from tests.support import service

PREFIX = "/tools/ocr"
_HOP_BY_HOP = ("connection", "content-length", "transfer-encoding", "date")


class Proxy(service.Site):
    def __init__(self, *gateways):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.gateways = itertools.cycle(gateways)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith(PREFIX + "/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        client = next(self.server.gateways).http
        answer = client.request(self.command, self.path.removeprefix(PREFIX), content=body, headers=dict(self.headers))
        self.send_response(answer.status_code)
        for name, value in answer.headers.items():
            if name not in _HOP_BY_HOP:
                self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(answer.content)

    do_POST = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
