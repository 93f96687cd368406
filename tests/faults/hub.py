"""A model hub on the loopback address, which can break off its downloads."""

import hashlib
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import orjson

_COMMIT = "1" * 40


class Hub(ThreadingHTTPServer):
    """Serves one folder under every model name."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        self.url = f"http://127.0.0.1:{self.server_port}"
        # The file whose download ends half-way.
        self.broken = None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        if "/tree/" in path:
            entries = [{"type": "file", "path": n, "size": len(d), "oid": _tag(d)} for n, d in files.items()]
            self._send(orjson.dumps(entries))
        elif model := re.match(r"/api/models/([^/]+/[^/]+)", path):
            self._send(
                orjson.dumps({"id": model[1], "sha": _COMMIT, "siblings": [{"rfilename": n} for n in files]})
            )
        elif (name := path.rpartition("/")[2]) in files:
            self._send(files[name], cut=name == self.server.broken)
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def _send(self, body, cut=False):
        self.send_response(200)
        self.send_header("X-Repo-Commit", _COMMIT)
        self.send_header("ETag", f'"{_tag(body)}"')
        body = body[: len(body) // 2] if cut and self.command == "GET" else body
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _tag(data):
    return hashlib.sha1(data).hexdigest()
