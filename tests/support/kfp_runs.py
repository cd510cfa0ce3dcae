"""A run on the stand-in backend, whose replies are shaped as those in tests/captured are.

Only the `tasks` of a backend without ML Metadata are from upstream's run.proto, and not captured.
"""

import base64
import gzip
import io
import json
import time
import uuid
import zlib
from typing import NamedTuple
from urllib.parse import urlparse

import minio
import yaml

from examples.sandbox import storage

_OPEN = ("Pending", "Running")
_LARGEST_WORKFLOW = 2**20
# What Argo's executor adds to the log of a pod that failed.
_ARGO_ENDING = """\
time=2026-03-01T10:00:00.000Z level=INFO msg="sub-process exited" argo=true error="exit status 1"
Error: exit status 1
"""


def now(shift=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + shift))


def compiled(*labels, file="job.py", folder="test-0301100000"):
    """The YAML of unconnected steps, with the parts of Elyra's that tell which node each is."""
    tasks, components, executors, settings = {}, {}, {}, {}
    for index, label in enumerate(labels):
        key = f"run-a-file-{index + 1}"
        archive = f"{file.rpartition('.')[0]}-id-{label}.tar.gz"
        options = f"--cos-directory '{folder}' --cos-dependencies-archive '{archive}'"
        tasks[key] = {"taskInfo": {"name": label}, "componentRef": {"name": key}}
        components[key] = {"executorLabel": key}
        executors[key] = {"container": {"args": [f"bootstrapper.py {options} --file '{file}'"]}}
        settings[key] = {"podMetadata": {"annotations": {"elyra/node-file-name": file}}}
    spec = {
        "root": {"dag": {"tasks": tasks}},
        "components": components,
        "deploymentSpec": {"executors": executors},
    }
    platform = {"platforms": {"kubernetes": {"deploymentSpec": {"executors": settings}}}}
    return yaml.safe_dump_all([spec, platform], sort_keys=False)


class _Attempt(NamedTuple):
    phase: str
    message: str
    log: object
    started: str
    changed: str


class StandInRun:
    """Where a method takes a `step`, that is a task's label or its key."""

    def __init__(self, api, name, compiled, is_uploaded, parameters):
        self.id = str(uuid.uuid4())
        self.name = f"{name}-0301100000"
        self.experiment = name.lower()
        self.namespace = api.namespace
        self.compiled = compiled
        self.spec, *platform = yaml.load_all(compiled, yaml.CSafeLoader)
        self.platform = platform[0] if platform else {}
        self.tasks = self.spec["root"]["dag"]["tasks"]
        #: None for a run that was started from its spec.
        self.version = str(uuid.uuid4()) if is_uploaded else None
        self.parameters = parameters
        self.created = now()
        self.finished = None
        #: Replaces parts of the workflow's status, as {"offloadNodeStatusVersion": "x"} does.
        self.status = {}
        self._api = api
        self._name = f"wf-{self.id[:5]}"
        self._history = [("PENDING", self.created), ("RUNNING", self.created)]
        self._attempts = {}  # by task key; replaced whole, as the server's threads read it
        self._is_refused = False

    @property
    def state(self):
        return self._history[-1][0]

    @property
    def labels(self):
        return sorted(task["taskInfo"]["name"] for task in self.tasks.values())

    def set(self, step, phase, message="", log="", *, retry=False):
        """Give a step's pod Argo's phase, or "Cached". With `retry`, as one more attempt.

        `log` is text, a function that yields bytes, or None for a pod that is gone.
        """
        key = self._key(step)
        earlier = self._attempts.get(key, [])
        started = now()
        if earlier and not retry:
            *earlier, replaced = earlier
            started = replaced.started
        attempt = _Attempt(phase, message, log, started, now())
        self._attempts = self._attempts | {key: [*earlier, attempt]}
        if self._api.kind == "open-data-hub" and isinstance(log, str) and phase not in _OPEN:
            self._store(f"{self._log_key(key)}-{len(earlier)}", log.encode())

    def pod(self, step):
        """The name of a step's last pod, or of the first that it will have."""
        key = self._key(step)
        return self._pod_name(key, max(len(self._attempts.get(key, [])) - 1, 0))

    def finish(self):
        """End the run. Steps that were never set are omitted, as after a failure."""
        has_failed = any(attempts[-1].phase == "Failed" for attempts in self._attempts.values())
        self._end("FAILED" if has_failed else "SUCCEEDED")

    def terminate(self):
        """Stop it, as the Terminate button does."""
        self._history.append(("CANCELING", now()))
        for key, attempts in self._attempts.items():
            if attempts[-1].phase in _OPEN:
                self.set(key, "Failed", "Step exceeded its deadline", attempts[-1].log)
        self._end("FAILED")

    def refuse(self, message):
        """End it as Argo does a workflow that it cannot start."""
        self._is_refused = True
        self.status = {"phase": "Error", "message": message}
        self._end("FAILED")

    def reopen(self):
        """Start its failed steps again under the same id, as the Retry button does."""
        self._attempts = {k: a for k, a in self._attempts.items() if a[-1].phase != "Failed"}
        self.finished = None
        self._history.append(("RUNNING", now()))

    def v2(self, full=False):
        history = list(self._history)
        reply = {
            "run_id": self.id,
            "display_name": self.name,
            "experiment_id": self.experiment,
            "state": history[-1][0],
            "state_history": [{"state": state, "update_time": at} for state, at in history],
            "created_at": self.created,
            "finished_at": self.finished or "1970-01-01T00:00:00Z",
            "runtime_config": {"parameters": self.parameters},
        }
        if self.version:
            version = {"pipeline_id": self.experiment, "pipeline_version_id": self.version}
            reply["pipeline_version_reference"] = version
        else:
            reply |= self.stored_version()
        if self._api.has_ml_metadata:
            reply["run_details"] = {"task_details": [_detail(node) for node in self._nodes()]}
        elif full:
            reply["tasks"] = [self._new_task(key) for key in self._attempts]
        return reply

    def v1(self):
        stored = {"workflow_manifest": json.dumps(self._workflow())}
        run = {"id": self.id, "pipeline_spec": {"pipeline_manifest": self.compiled}}
        return {"run": run, "pipeline_runtime": stored}

    def stored_version(self):
        both = {"pipeline_spec": self.spec, "platform_spec": self.platform}
        return {"pipeline_spec": both if self.platform else self.spec}

    def log(self, pod):
        """What the log route has. Only a multi-user backend reads it from the pod itself."""
        attempt = next(
            (
                attempt
                for key, attempts in self._attempts.items()
                for index, attempt in enumerate(attempts)
                if self._pod_name(key, index) == pod
            ),
            None,
        )
        kind = self._api.kind
        if not attempt or kind == "open-data-hub":
            return None
        if kind == "single-user":
            return None if attempt.phase in _OPEN else attempt.log
        if attempt.phase == "Failed" and isinstance(attempt.log, str):
            return f"{attempt.log.rstrip()}\n{_ARGO_ENDING}"
        return attempt.log

    def container(self, key):
        label = self.spec["components"][self.tasks[key]["componentRef"]["name"]]["executorLabel"]
        return self.spec["deploymentSpec"]["executors"][label]["container"]

    def _key(self, step):
        if step in self.tasks:
            return step
        [key] = [key for key, task in self.tasks.items() if task["taskInfo"]["name"] == step]
        return key

    def _end(self, state):
        self.finished = now()
        self._history.append((state, self.finished))

    def _workflow(self):
        nodes = {node["id"]: node for node in self._nodes()}
        spec = {"arguments": self.spec["deploymentSpec"]}  # for its size only
        if [state for state, _ in self._history[-2:]] == ["CANCELING", "FAILED"]:
            spec["activeDeadlineSeconds"] = 0
        status = {"phase": self.state.title(), "nodes": nodes}
        if len(written := json.dumps(nodes)) > _LARGEST_WORKFLOW:
            status["compressedNodes"] = base64.b64encode(
                gzip.compress(written.encode(), 1)
            ).decode()
            del status["nodes"]
        metadata = {"name": self._name, "namespace": self.namespace}
        return {"metadata": metadata, "spec": spec, "status": status | self.status}

    def _nodes(self):
        if self._is_refused:
            return []
        return [node for key in self.tasks for node in self._nodes_of(key)]

    def _nodes_of(self, key):
        attempts = self._attempts.get(key)
        name = f"{self._root()}.{key}"
        if not attempts and not self.finished:
            return []
        if not attempts:
            omitted = _Attempt("Omitted", "omitted: depends condition not met", "", "", "")
            return [
                self._node(f"{name}-driver", "Skipped", "driver", omitted),
                self._node(name, "Skipped", "executor", omitted),
            ]
        last = attempts[-1]
        phase = {"Cached": "Succeeded", "Pending": "Running"}.get(last.phase, last.phase)
        outer = last._replace(phase=phase, message="")
        driver = outer._replace(phase="Succeeded")
        nodes = self._tried(f"{name}-driver", "Pod", "driver", [driver], driver)
        patch = self._patch(key)  # Argo repeats it in every node, which is most of their size
        nodes += self._tried(name, "DAG", "executor", [outer], outer)
        executor = f"{nodes[-1]['name']}.executor"
        if last.phase == "Cached":
            skipped = last._replace(phase="Skipped", message="when 'true != true' evaluated false")
            return [*nodes, self._node(executor, "Skipped", "impl", skipped)]
        pods = self._tried(executor, "Pod", "impl", attempts, outer)
        return [node | patch for node in nodes + pods]

    def _root(self):
        return f"{self._name}(0).root(0)" if self._retries_all() else f"{self._name}.root"

    def _retries_all(self):
        """Upstream's defaults put every node under a Retry node."""
        return self._api.kind != "open-data-hub"

    def _tried(self, name, kind, template, attempts, outer):
        if len(attempts) == 1 and not self._retries_all():
            return [self._node(name, kind, template, attempts[0])]
        nodes = [self._node(f"{name}({i})", kind, template, a) for i, a in enumerate(attempts)]
        return [self._node(name, "Retry", template, outer), *nodes]

    def _node(self, name, kind, template, attempt):
        return {
            "id": f"{self._name}-{zlib.crc32(name.encode())}",
            "name": name,
            "displayName": name.rpartition(".")[2],
            "type": kind,
            "templateName": f"system-container-{template}",
            "phase": attempt.phase,
            "message": attempt.message,
            "startedAt": attempt.started,
            "finishedAt": None if attempt.phase in _OPEN else attempt.changed,
        }

    def _pod_name(self, key, index):
        name = f"{self._root()}.{key}(0).executor({index})"
        if not self._retries_all():
            is_retried = len(self._attempts.get(key, [])) > 1
            name = f"{self._root()}.{key}.executor" + (f"({index})" if is_retried else "")
        return f"{self._name}-system-container-impl-{zlib.crc32(name.encode())}"

    def _log_key(self, key):
        return f"{self.experiment}/{self.id}/{key}/0/executor-logs"

    def _log_address(self, key):
        if self._api.kind == "open-data-hub":
            return f"s3://{storage('')['cos_bucket']}/{self._log_key(key)}"
        return f"minio://mlpipeline/v2/artifacts/{self._log_key(key)}"

    def _patch(self, key):
        logs = {"executor-logs": {"artifacts": [{"uri": self._log_address(key)}]}}
        given = _compact({"outputs": {"artifacts": logs}})
        main = self.container(key) | {
            "command": ["/kfp-launcher/launch", "--executor_input", given]
        }
        patch = {"name": "pod-spec-patch", "value": _compact({"containers": [main]})}
        return {"inputs": {"parameters": [patch]}, "outputs": {"parameters": [patch]}}

    def _new_task(self, key):
        attempts = self._attempts[key]
        last = attempts[-1]
        log = {"uri": f"{self._log_address(key)}-{len(attempts) - 1}"}
        pods = [{"name": f"{self._name}-driver", "type": "DRIVER"}]
        if last.phase not in ("Cached", "Pending"):  # the launcher adds its own
            pods.append({"name": self.pod(key), "type": "EXECUTOR"})
        return {
            "name": key,
            "display_name": self.tasks[key]["taskInfo"]["name"],
            "task_id": key,
            "scope_path": f"root.{key}",
            "type": "RUNTIME",
            "state": last.phase.replace("Pending", "Running").upper(),
            "status_metadata": {"message": last.message},
            "pods": pods,
            "create_time": last.started,
            "end_time": last.changed,
            "outputs": {"artifacts": [{"artifact_key": "executor-logs", "artifacts": [log]}]},
        }

    def _store(self, key, data):
        settings = storage(self._api.s3)
        login = settings["cos_username"], settings["cos_password"]
        client = minio.Minio(urlparse(self._api.s3).netloc, *login, secure=False)
        if not client.bucket_exists(settings["cos_bucket"]):
            client.make_bucket(settings["cos_bucket"])
        client.put_object(settings["cos_bucket"], key, io.BytesIO(data), len(data))


def _detail(node):
    detail = {"display_name": node["displayName"]}
    if node["phase"] == "Omitted":
        return detail
    times = {"start_time": node["startedAt"], "end_time": node["finishedAt"]}
    return detail | times | {"state": node["phase"].upper()}


def _compact(value):
    return json.dumps(value, separators=(",", ":"))
