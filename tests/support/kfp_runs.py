"""A run on the stand-in backend, with its Argo workflow shaped as KFP's compiler makes it.

The shape is read from kubeflow/pipelines (backend/src/v2/compiler/argocompiler and
test_data/compiled-workflows), and the statuses from argoproj/argo-workflows. Neither runs here.
"""

import json
import time
import uuid
import zlib

import yaml


def now(shift=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + shift))


class StandInRun:
    def __init__(self, name, experiment, compiled, version="1"):
        self.id, self.name, self.experiment = str(uuid.uuid4()), name, experiment
        self.version, self.compiled = version, compiled
        self.created, self.finished, self.state = now(), None, "RUNNING"
        self.spec, *rest = yaml.load_all(compiled, yaml.CSafeLoader)
        self._kubernetes = rest[0]["platforms"]["kubernetes"]["deploymentSpec"] if rest else {}
        self._workflow = f"wf-{self.id[:5]}"
        #: By task key, each attempt's phase and message. By pod name, its log.
        self._attempts, self.logs = {}, {}

    def set(self, label, phase, message="", log="", *, retry=False):
        """Give a step's pod Argo's phase, or "Cached". With `retry`, as one more attempt.

        `log` is text, a function that yields bytes, or None for a pod that is gone.
        """
        [key] = [key for key, task in self._tasks.items() if task["taskInfo"]["name"] == label]
        self._attempts[key] = [*self._attempts.get(key, []) * retry, (phase, message)]
        pod = self._pod(key, len(self._attempts[key]) - 1)
        self.logs[f"{self._workflow}-system-container-impl-{pod['id'].split('-')[-1]}"] = log

    def finish(self):
        """End the run. Steps that were never set are omitted, as after a failure."""
        failed = any(attempts[-1][0] == "Failed" for attempts in self._attempts.values())
        self.state, self.finished = "FAILED" if failed else "SUCCEEDED", now()

    def v2(self):
        states = {key: attempts[-1][0].upper() for key, attempts in self._attempts.items()}
        details = [
            {"display_name": key, "state": state.replace("CACHED", "SUCCEEDED")}
            for key, state in states.items()
        ]
        return {
            "run_id": self.id,
            "display_name": self.name,
            "experiment_id": self.experiment,
            "state": self.state,
            "created_at": self.created,
            "finished_at": self.finished or "1970-01-01T00:00:00Z",
            "pipeline_version_reference": {"pipeline_id": "1", "pipeline_version_id": self.version},
            "run_details": {"task_details": details},
        }

    def workflow(self):
        stored, dag, nodes = {}, [], []
        for key, task in self._tasks.items():
            label = self.spec["components"][task["componentRef"]["name"]]["executorLabel"]
            container = self.spec["deploymentSpec"]["executors"][label]["container"]
            stored[f"implementations-{key}"] = json.dumps(container)
            given = {"task": json.dumps(task)}
            given["container"] = f"{{{{workflow.parameters.implementations-{key}}}}}"
            if settings := self._kubernetes.get("executors", {}).get(label):
                stored[f"kubernetes-{key}"] = json.dumps(settings)
                given["kubernetes-config"] = f"{{{{workflow.parameters.kubernetes-{key}}}}}"
            dag.append({"name": f"{key}-driver", "arguments": _arguments(given)})
            dag.append({"name": key, "arguments": _arguments({"pod-spec-patch": ""})})
            nodes += self._nodes(key)
        return {
            "metadata": {"name": self._workflow, "namespace": "sandbox"},
            "spec": {
                "arguments": _arguments(stored),
                "templates": [{"name": "root", "dag": {"tasks": dag}}],
            },
            "status": {"nodes": {node["id"]: node for node in nodes}},
        }

    @property
    def _tasks(self):
        return self.spec["root"]["dag"]["tasks"]

    def _nodes(self, key):
        if not (attempts := self._attempts.get(key)):
            omitted = "omitted: depends condition not met"
            names = [f"{key}-driver", key] if self.finished else []
            return [self._node(name, "Skipped", "Omitted", omitted) for name in names]
        phase = attempts[-1][0].replace("Cached", "Succeeded").replace("Pending", "Running")
        nodes = [self._node(f"{key}-driver", "Pod", "Succeeded"), self._node(key, "DAG", phase)]
        if attempts[-1][0] == "Cached":
            reason = "when 'true != true' evaluated false"
            return [*nodes, self._node(f"{key}.executor", "Skipped", "Skipped", reason)]
        nodes += [self._node(f"{key}.executor", "Retry", phase)] * (len(attempts) > 1)
        return nodes + [self._pod(key, index) for index in range(len(attempts))]

    def _pod(self, key, index):
        suffix = f"({index})" if len(self._attempts[key]) > 1 else ""
        node = self._node(f"{key}.executor{suffix}", "Pod", *self._attempts[key][index])
        return node | {"templateName": "system-container-impl"}

    def _node(self, path, kind, phase, message=""):
        name = f"{self._workflow}.root.{path}"
        return {
            "id": f"{self._workflow}-{zlib.crc32(name.encode())}",
            "name": name,
            "type": kind,
            "phase": phase,
            "message": message,
            "startedAt": self.created,
        }


def _arguments(values):
    return {"parameters": [{"name": name, "value": value} for name, value in values.items()]}
