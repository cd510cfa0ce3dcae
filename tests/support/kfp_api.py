"""A stand-in for the Kubeflow Pipelines API server, which the real kfp.Client talks to."""

import email
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# Replies to what Elyra asks on submit, with the fields of both API versions.
_CREATED = {"id": "1", "pipeline_id": "1", "experiment_id": "1", "run_id": "1", "run": {"id": "1"}}
_VERSIONS = {"pipeline_versions": [{"pipeline_version_id": "1"}]}


class KfpApi(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/pipeline"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.health = {"tag_name": "2.5.0"}  # None never answers
        self.health_requests = []
        self.uploads = []
        self.has_login_page = False


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if path == "/" and self.server.has_login_page:
            return self._redirect("/dex/auth/local/login")
        if not path.endswith("/healthz"):
            return self._reply(_VERSIONS if path.endswith("/versions") else {})
        self.server.health_requests.append(dict(self.headers))
        if self.server.health is None:
            return threading.Event().wait(60)
        return self._reply(self.server.health)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/login"):
            return self._redirect("/home", {"Set-Cookie": "session=granted; Path=/"})
        if "/upload" in self.path:
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            part = email.message_from_bytes(head + body).get_payload(0)
            self.server.uploads.append(_unpacked(part.get_payload(decode=True)).decode())
        return self._reply(_CREATED)

    def _redirect(self, path, headers=()):
        self.send_response(303)
        for name, value in {"Location": path, "Content-Length": "0", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()

    def _reply(self, content):
        body = json.dumps(content).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def _unpacked(upload):
    if not upload.startswith(b"\x1f\x8b"):
        return upload
    with tarfile.open(fileobj=io.BytesIO(upload)) as archive:  # from Elyra 3
        return archive.extractfile("pipeline.yaml").read()
