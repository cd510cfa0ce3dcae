"""A stand-in for the Kubeflow Pipelines API server, which the real kfp.Client talks to."""

import contextlib
import email
import io
import json
import re
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.kfp_runs import StandInRun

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
        #: Oldest first. Each submit adds one, which runs until the test finishes it.
        self.runs = []
        #: By name, each uploaded pipeline's description.
        self.descriptions = {}
        #: The path of each GET, and by a part of a path, the status to give. None is silence.
        self.requests, self.faults = [], {}

    def add_run(self, name, compiled):
        """A run of compiled YAML, as Elyra would have started it under this name."""
        self.runs.append(
            StandInRun(f"{name}-0301100000", name.lower(), compiled, str(len(self.runs)))
        )
        return self.runs[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, query = self._address()
        self.server.requests.append(path)
        if path == "/" and self.server.has_login_page:
            return self._redirect("/dex/auth/local/login")
        for part, status in self.server.faults.items():
            if part in path:
                return self._reply({}, status) if status else threading.Event().wait(60)
        if not path.endswith("/healthz"):
            return self._read(path, query)
        self.server.health_requests.append(dict(self.headers))
        if self.server.health is None:
            return threading.Event().wait(60)
        return self._reply(self.server.health)

    def do_POST(self):
        path, query = self._address()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if path.endswith("/login"):
            return self._redirect("/home", {"Set-Cookie": "session=granted; Path=/"})
        if "/upload" in path:
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            part = email.message_from_bytes(head + body).get_payload(0)
            self.server.uploads.append(_unpacked(part.get_payload(decode=True)).decode())
            self.server.descriptions[query.get("name")] = query.get("description", "")
        if path.endswith("v2beta1/runs"):
            name = json.loads(body)["display_name"].rpartition("-")[0]
            return self._reply(self.server.add_run(name, self.server.uploads[-1]).v2())
        return self._reply(_CREATED)

    def _address(self):
        address = urlsplit(self.path)
        return address.path, dict(parse_qsl(address.query))

    def _read(self, path, query):
        runs = self.server.runs[::-1]
        wanted = json.loads(query.get("filter") or "{}").get("predicates", [{}])[0]
        value = wanted.get("stringValue")
        if path.endswith("v2beta1/pipelines") and wanted.get("key") == "description":
            names = [name for name, text in self.server.descriptions.items() if value in text]
            return self._reply({"pipelines": [{"display_name": name} for name in names[::-1]]})
        if path.endswith("v2beta1/experiments") and any(run.experiment == value for run in runs):
            return self._reply({"experiments": [{"experiment_id": value, "display_name": value}]})
        if path.endswith("v2beta1/runs"):
            found = [run.v2() for run in runs if run.experiment == query["experiment_id"]]
            return self._reply({"runs": found[: int(query["page_size"])]})
        if version := re.search("/versions/(.+)", path):
            return self._reply({"pipeline_spec": self.server.runs[int(version[1])].spec})
        if not (match := re.search("/runs/([^/]+)(?:/nodes/(.+)/log)?|/k8s/pod/logs", path)):
            return self._reply(_VERSIONS if path.endswith("/versions") else {})
        run = next((run for run in runs if run.id == (match[1] or query["runid"])), None)
        if not run:
            return self._reply({}, 404)
        if pod := match[2] or query.get("podname"):
            return self._stream(run.logs.get(pod))
        manifest = {"pipeline_runtime": {"workflow_manifest": json.dumps(run.workflow())}}
        return self._reply(run.v2() if "v2beta1" in path else manifest)

    def _stream(self, log):
        self.send_response(200)
        self.end_headers()
        log = '{"error_message":"Failed to read logs: pod not found"}' if log is None else log
        with contextlib.suppress(ConnectionError):
            self.wfile.writelines(log() if callable(log) else [log.encode()])

    def _redirect(self, path, headers=()):
        self.send_response(303)
        for name, value in {"Location": path, "Content-Length": "0", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()

    def _reply(self, content, status=200):
        body = json.dumps(content).encode()
        self.send_response(status)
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
