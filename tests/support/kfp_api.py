"""A stand-in for the Kubeflow Pipelines API server, which the real kfp.Client talks to."""

import contextlib
import email
import io
import json
import re
import tarfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import urllib3
import yaml

from elyra_shm.cluster.backend import Backend
from elyra_shm.cluster.connection import Connection, Login
from tests.support.kfp_runs import StandInRun

KINDS = ("single-user", "multi-user", "open-data-hub")

# The reply to what Elyra 3 creates on the v1 routes.
_CREATED = {"id": "1", "run": {"id": "1"}}
_NO_LOG = {"error_message": "BadRequestError: Failed to read logs", "error_details": "NoSuchKey"}


class KfpApi(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/pipeline"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.kind, self.s3 = "single-user", None
        #: The only one that a multi-user backend lets its user see.
        self.namespace = "sandbox"
        #: False is upstream since it removed ML Metadata: `tasks`, and no `task_details`.
        self.has_ml_metadata = True
        self.health = {"tag_name": "2.5.0"}  # None never answers
        self.health_requests = []
        self.has_login_page = False
        #: If set, a request without this bearer token gets a 401.
        self.token = None
        #: Each uploaded YAML, and by a pipeline's name, how many versions it has.
        self.uploads, self.versions = [], Counter()
        #: Oldest first. Each submit adds one, which runs until the test finishes it.
        self.runs = []
        #: Called with each submitted run, in a thread of its own.
        self.on_submit = None
        #: The path of each GET and of each POST.
        self.requests, self.posts = [], []
        #: By a part of a path, the status to give. None is silence, and 200 is a login page.
        self.faults = {}

    def become(self, kind, s3=None):
        """Answer as one of KINDS. Open Data Hub's launcher stores its logs in this S3."""
        assert kind in KINDS
        assert s3 or kind != "open-data-hub"
        self.kind, self.s3 = kind, s3
        self.health = {
            "tag_name": "unknown" if kind == "open-data-hub" else "2.17.0",
            "multi_user": kind == "multi-user",
            "pipeline_store": "database",
        }

    def add_run(self, name, compiled, *, is_uploaded=True, parameters=None):
        """A run of compiled YAML, as Elyra would have started it under this name."""
        run = StandInRun(self, name, compiled, is_uploaded, parameters or {})
        self.runs.append(run)
        return run

    def backend(self):
        """Our client of it, with no Elyra."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        login = Login(urllib3.PoolManager(maxsize=8), lambda: headers, self.namespace)
        return Backend(Connection(self.url, "dev", lambda: login), f"{self.url}/#/runs/details/")

    def handle_error(self, request, client_address):
        """A client that hangs up is no fault."""
        with contextlib.suppress(ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, query = self._address()
        api = self.server
        api.requests.append(path)
        if path == "/" and api.has_login_page:
            return self._redirect("/dex/auth/local/login")
        if self._is_refused(path):
            return None
        if path.endswith("/healthz"):
            api.health_requests.append(self.headers)
            return self._stay_silent() if api.health is None else self._reply(api.health)
        if found := re.search("/runs/([^/]+)(?:/nodes/(.+)/log)?$", path):
            return self._read_run(path, query, *found.groups())
        if path.endswith("/k8s/pod/logs"):
            return self._read_run(path, query, query["runid"], query["podname"])
        if path.endswith(("v2beta1/experiments", "v2beta1/runs")):
            return self._list(path, query)
        return self._read_pipelines(path, query)

    def do_POST(self):
        path, query = self._address()
        api = self.server
        api.posts.append(path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if path.endswith("/login"):
            return self._redirect("/home", {"Set-Cookie": "session=granted; Path=/"})
        if self._is_refused(path):
            return None
        if "/upload" in path:
            return self._upload(query, body)
        if path.endswith("v2beta1/experiments"):
            return self._reply(_experiment(json.loads(body)["display_name"]))
        if path.endswith("v2beta1/runs"):
            return self._start(json.loads(body))
        if found := re.search("/runs/(.+):terminate", path):
            self._run(found[1]).terminate()
            return self._reply({})
        return self._reply(_CREATED)

    def _address(self):
        address = urlsplit(self.path)
        return address.path, dict(parse_qsl(address.query))

    def _is_refused(self, path):
        api = self.server
        statuses = [status for part, status in dict(api.faults).items() if part in path]
        if (
            api.token
            and "/apis/" in path
            and self.headers["Authorization"] != f"Bearer {api.token}"
        ):
            statuses.append(401)
        if not statuses:
            return False
        if statuses[0] is None:
            self._stay_silent()
        elif statuses[0] == 200:
            self._send(b"<html><h1>Log in</h1></html>", 200, "text/html; charset=utf-8")
        else:
            self._reply({}, statuses[0])
        return True

    def _upload(self, query, body):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        part = email.message_from_bytes(head + body).get_payload(0)
        self.server.uploads.append(_unpacked(part.get_payload(decode=True)).decode())
        name = query.get("pipelineid") or query.get("name")
        self.server.versions[name] += 1
        version = str(len(self.server.uploads))
        self._reply(_CREATED | {"pipeline_id": name, "pipeline_version_id": version})

    def _start(self, request):
        api = self.server
        if spec := request.get("pipeline_spec"):
            documents = [spec.get("pipeline_spec", spec), spec.get("platform_spec")]
            compiled = yaml.safe_dump_all(filter(None, documents))
        else:
            version = request["pipeline_version_reference"]["pipeline_version_id"]
            compiled = api.uploads[int(version) - 1]
        parameters = request.get("runtime_config", {}).get("parameters")
        name = request["display_name"].rpartition("-")[0]
        run = api.add_run(name, compiled, is_uploaded=not spec, parameters=parameters)
        run.experiment = request["experiment_id"]
        self._reply(run.v2())
        if api.on_submit:
            threading.Thread(target=api.on_submit, args=[run], daemon=True).start()

    def _run(self, run_id):
        return next((run for run in self.server.runs if run.id == run_id), None)

    def _is_foreign(self, namespace):
        return self.server.kind == "multi-user" and namespace != self.server.namespace

    def _read_run(self, path, query, run_id, pod):
        run = self._run(run_id)
        if not run:
            return self._reply({}, 404)
        if self._is_foreign(run.namespace):
            return self._reply({}, 403)
        if not pod:
            is_full = query.get("view") == "FULL"
            return self._reply(run.v2(is_full) if "v2beta1" in path else run.v1())
        log = run.log(pod)
        if log is None and "/k8s/" in path:
            return self._reply({}, 500)
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        log = json.dumps(_NO_LOG) if log is None else log
        return self.wfile.writelines(log() if callable(log) else [log.encode()])

    def _list(self, path, query):
        if self._is_foreign(query.get("namespace")):
            return self._reply({}, 403 if "namespace" in query else 400)
        runs = [run for run in self.server.runs[::-1] if not self._is_foreign(run.namespace)]
        if path.endswith("experiments"):
            name = _wanted(query)
            exists = any(run.experiment == name for run in runs)
            return self._reply({"experiments": [_experiment(name)]} if exists else {})
        found = [run.v2() for run in runs if run.experiment == query["experiment_id"]]
        return self._reply({"runs": found[: int(query["page_size"])], "total_size": len(found)})

    def _read_pipelines(self, path, query):
        api = self.server
        if path.endswith("v2beta1/pipelines") and _wanted(query) in api.versions:
            return self._reply({"pipelines": [{"pipeline_id": _wanted(query)}]})
        if path.endswith("/versions"):
            newest = {"pipeline_version_id": str(len(api.uploads))}
            return self._reply({"pipeline_versions": [newest]})
        if found := re.search("/versions/(.+)", path):
            run = next((run for run in api.runs if run.version == found[1]), None)
            return self._reply(run.stored_version()) if run else self._reply({}, 404)
        return self._reply({})

    def _stay_silent(self):
        self.rfile.read()  # until the client hangs up

    def _redirect(self, path, headers=()):
        self.send_response(303)
        for name, value in {"Location": path, "Content-Length": "0", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()

    def _reply(self, content, status=200):
        self._send(json.dumps(content).encode(), status, "application/json")

    def _send(self, body, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def _experiment(name):
    return {"experiment_id": name, "display_name": name}


def _wanted(query):
    """The value that a list is filtered by."""
    return json.loads(query.get("filter") or "{}").get("predicates", [{}])[0].get("stringValue")


def _unpacked(upload):
    if not upload.startswith(b"\x1f\x8b"):
        return upload
    with tarfile.open(fileobj=io.BytesIO(upload)) as archive:  # from Elyra 3
        return archive.extractfile("pipeline.yaml").read()
