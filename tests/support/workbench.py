"""Real Elyra in its own processes: its command line and its JupyterLab server."""

import copy
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from examples.sandbox import add_kfp_runtime, add_metadata, private_jupyter

#: The environment under test. tests/hosts points this at other Elyras.
HOST_PYTHON = Path(os.environ.get("TEST_HOST_PYTHON", sys.executable))
TOKEN = "test-token"

# jsonschema spends two fifths of Elyra's start on an optional grammar for IRIs, which none of
# Elyra's or Jupyter's schemas has. The benchmarks and the docs' examples start in the usual way.
QUICK_START = "import sys; sys.modules['rfc3987_syntax'] = None; "

# Preludes, run before Elyra starts. Elyra finds processors through `entrypoints` alone.
_ARRANGE = """
import entrypoints
_all = entrypoints.get_group_all
_ours = lambda point: point.module_name.startswith("elyra_shm")
entrypoints.get_group_all = lambda *a, **k: {}
"""
STOCK = _ARRANGE.format("[point for point in _all(*a, **k) if not _ours(point)]")
OURS_FIRST = _ARRANGE.format("sorted(_all(*a, **k), key=_ours, reverse=True)")
OURS_LAST = _ARRANGE.format("sorted(_all(*a, **k), key=_ours)")

# A host that has every name that we check, and writes code in which we find no task.
LOSES_MOUNTS = """
import jinja2
_render = jinja2.Template.render
_change = ("set_display_name(", "set_display_name(name=")
jinja2.Template.render = lambda *a, **k: _render(*a, **k).replace(*_change)
"""

_COMPONENT = """
name: Count
inputs: [{name: memory, type: String, default: lots}]
implementation:
  container: {image: example/busybox, command: [echo, {inputValue: memory}]}
"""


class Workbench:
    def __init__(self, folder, s3, api_url=None, python=HOST_PYTHON):
        self.python = python
        self.home, self.root = folder / "home", folder / "root"
        self.root.mkdir()
        (self.root / "job.py").write_text("print('hello')\n")
        inherited = private_jupyter(self.home)
        self.env = {k: v for k, v in inherited.items() if not k.startswith("ELYRA_")}
        self.set_lab_setting("notification", fetchNews="false")
        endpoint = {"api_endpoint": api_url} if api_url else {}
        add_kfp_runtime(self.home, "kfp", s3, **endpoint)
        self.add_catalog("count.yaml", _COMPONENT, "KUBEFLOW_PIPELINES")

    def set_lab_setting(self, plugin, **values):
        folder = self.home / "config/lab/user-settings/@jupyterlab/apputils-extension"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{plugin}.jupyterlab-settings").write_text(json.dumps(values))

    def add_catalog(self, filename, definition, runtime_type):
        (self.home / filename).write_text(definition)
        options = {"runtime_type": runtime_type, "base_path": str(self.home), "paths": [filename]}
        name = Path(filename).stem
        add_metadata(self.home, "component-catalogs", name, "local-file-catalog", **options)

    def command(self, *args, prelude=""):
        start = f"{prelude}\nfrom elyra.cli.pipeline_app import pipeline\npipeline()"
        return [self.python, "-c", start, *map(str, args)]

    def run(self, command, env=None):
        """The finished process, with both streams in `stdout`."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=self.root, env=self.env | (env or {}), **streams)

    def cli(self, verb, document, *args, prelude="", env=None):
        (self.root / "test.pipeline").write_text(json.dumps(document))
        return self.elyra(verb, "test.pipeline", *args, prelude=prelude, env=env)

    def elyra(self, *args, prelude="", env=None):
        """The finished process of `elyra-pipeline`."""
        return self.run(self.command(*args, prelude=f"{QUICK_START}\n{prelude}"), env)

    def cli_export(self, document, *, runtime="kfp", suffix="yaml", **options):
        """The finished process, and the exported text or None."""
        output = self.root / f"out-{uuid.uuid4().hex}.{suffix}"
        args = ("--runtime-config", runtime, "--format", suffix, "--output", output)
        result = self.cli("export", document, *args, **options)
        return result, output.read_text() if output.exists() else None

    @contextmanager
    def serve(self, *options):
        command = [
            *(self.python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
            *("--port=0", f"--ServerApp.token={TOKEN}", "--ServerApp.base_url=/user/ada/"),
            *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.expose_app_in_browser=True",
            *options,
        ]
        log = self.home / f"server-{uuid.uuid4().hex}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, cwd=self.root, env=self.env, stdout=output, stderr=output
            )
        try:
            info = self.home / "runtime" / f"jpserver-{process.pid}.json"

            def started():
                assert process.poll() is None, log.read_text()
                with suppress(OSError, ValueError):  # not written, or not listening, yet
                    server = Server(self, json.loads(info.read_text())["url"])
                    return server.request("GET", "api/status").ok and server

            yield wait_for(started, seconds=180)
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


class Server:
    def __init__(self, workbench, url):
        self.workbench, self.url, self.root = workbench, url, workbench.root

    def request(self, method, path, **options):
        headers = {"Authorization": f"token {TOKEN}"}
        return requests.request(method, self.url + path, headers=headers, timeout=120, **options)

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.ok, reply.text
        return reply.json()

    def try_export(self, document, *, runtime="kfp", suffix="yaml", name="test", output=None):
        """The reply, and the exported text or None."""
        output = output or self.root / f"out-{uuid.uuid4().hex}.{suffix}"
        path = str(output.relative_to(self.root))
        body = {"export_format": suffix, "export_path": path, "overwrite": True}
        body["pipeline"] = _as_sent(document, runtime, name)
        reply = self.request("POST", "elyra/pipeline/export", json=body)
        return reply, output.read_text() if output.exists() else None

    def export(self, document, **options):
        reply, text = self.try_export(document, **options)
        assert reply.status_code == 201, reply.text
        return text

    def submit(self, document, runtime="kfp", name="test"):
        return self.request(
            "POST", "elyra/pipeline/schedule", json=_as_sent(document, runtime, name)
        )

    def issues(self, document, runtime="kfp"):
        reply = self.request("POST", "elyra/pipeline/validate", json=_as_sent(document, runtime))
        return our_issues(reply)

    def custom_op(self, runtime_type="KUBEFLOW_PIPELINES"):
        def find():
            palette = self.get(f"elyra/pipeline/components/{runtime_type}")
            ops = [kind["op"] for group in palette["categories"] for kind in group["node_types"]]
            return next((op for op in ops if op.startswith("local-file-catalog")), None)

        return wait_for(find)


def our_issues(reply):
    """(node, code, severity) of each issue about our property."""
    severities = {1: "error", 2: "warning", 4: "hint"}
    return [
        (issue["data"]["nodeName"], issue["type"], severities[issue["severity"]])
        for issue in reply.json()["issues"]
        if issue["data"] and issue["data"].get("propertyName") == "kubernetes_shared_mem_size"
    ]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.1)
    return result


def _as_sent(document, runtime, name="test"):
    """What the editor adds before it posts a pipeline."""
    document = copy.deepcopy(document)
    app_data = document["pipelines"][0]["app_data"]
    app_data.update(name=name, source=f"{name}.pipeline", runtime_config=runtime)
    return document
