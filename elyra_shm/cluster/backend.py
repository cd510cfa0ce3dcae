"""Asking a Kubeflow Pipelines v2 backend about runs."""

import functools
import json
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from elyra_shm.cluster.connection import Connection, Fault
from elyra_shm.cluster.spec_tasks import Submitted
from elyra_shm.cluster.v2_run import has_tasks, run_of, tasks_in_reply
from elyra_shm.cluster.workflow import nodes_in, with_workflow
from elyra_shm.errors import Absent, BadContent
from elyra_shm.formats import yaml_text
from elyra_shm.formats.shapes import Json, mapping, records, text
from elyra_shm.runs.attempt import Run
from elyra_shm.runs.state import State

_REMEMBERED_RUNS = 32
_NO_WORKFLOW = (
    "The KFP backend does not give the run's workflow, which alone tells why a step failed."
)
_NO_NODES = "Argo keeps the states of this run's steps where the KFP backend cannot read them."
_NO_SPEC = "The KFP backend no longer has the run's pipeline, so its steps are not known."


class Backend:
    """Each fault is a BackendError of one line, and the next request tries afresh."""

    def __init__(self, connection: Connection, runs_page: str) -> None:
        """`runs_page` is the address of a run's page, up to its id."""
        self._connection = connection
        self._runs_page = runs_page
        self._has_v1_routes = True
        self._ended: dict[tuple[str, str, int], Run] = {}
        self._version = functools.lru_cache(_REMEMBERED_RUNS)(self._fetch_version)

    def health(self) -> Json:
        return self._connection.json("apis/v2beta1/healthz")

    def namespace(self) -> str:
        """Return the namespace in which experiments are looked for. It may be empty."""
        return self._connection.namespace()

    def link(self, run_id: str) -> str:
        return self._runs_page + _in_url(run_id)

    def run(self, run_id: str) -> Run:
        """Return a run with its tasks, or raise Absent."""
        reply = self._connection.json(f"apis/v2beta1/runs/{_in_url(run_id)}", view="FULL")
        run = self._run_of(reply)
        # Not by its id alone, as Retry opens a run again under that.
        ending = (run.id, run.finished, len(records(reply, "state_history")))
        if known := self._ended.get(ending):
            return known
        run = self._with_tasks(run, reply)
        if run.finished:
            recent = list(self._ended.items())[-_REMEMBERED_RUNS:]
            self._ended = dict([*recent, (ending, run)])
        return run

    def runs_in(self, experiment: str, most: int = 20) -> list[Run]:
        """Return the newest runs of an experiment, newest first and without their tasks."""
        scope = {"namespace": self.namespace()} if self.namespace() else {}
        is_named = {"key": "display_name", "operation": "EQUALS", "stringValue": experiment}
        found = self._list("experiments", filter=json.dumps({"predicates": [is_named]}), **scope)
        if not found:
            return []
        runs = self._list(
            "runs",
            experiment_id=text(found[0], "experiment_id"),
            sort_by="created_at desc",
            page_size=str(most),
            **scope,
        )
        return [self._run_of(each) for each in runs]

    def terminate(self, run_id: str) -> None:
        self._connection.json(f"apis/v2beta1/runs/{_in_url(run_id)}:terminate", "POST")

    def log(self, run: Run, pod: str, seconds: float) -> Iterator[bytes]:
        """Yield what the log route gives. That may end with an error, as JSON."""
        route = f"apis/v1alpha1/runs/{_in_url(run.id)}/nodes/{_in_url(pod)}/log"
        return self._connection.stream(route, seconds)

    def log_from_ui(self, run: Run, pod: str, seconds: float) -> Iterator[bytes]:
        """Yield a pod's log from Kubeflow's UI server, which does not forward the log route."""
        query = {"podname": pod, "podnamespace": run.namespace or self.namespace(), "runid": run.id}
        return self._connection.stream("k8s/pod/logs", seconds, "GET", **query)

    def _list(self, kind: str, **query: str) -> list[Json]:
        try:
            return records(self._connection.json(f"apis/v2beta1/{kind}", **query), kind)
        except Absent:  # an empty list is no 404
            raise self._connection.error(Fault.NOT_KFP) from None

    def _run_of(self, reply: Json) -> Run:
        if not text(reply, "run_id"):
            raise self._connection.error(Fault.NOT_KFP)
        return run_of(reply, self.link(reply["run_id"]))

    def _with_tasks(self, run: Run, reply: Json) -> Run:
        v1_reply = self._v1_reply(run.id)
        workflow = _workflow_in(v1_reply)
        run = replace(run, namespace=text(workflow, "metadata", "namespace"))
        submitted = self._submitted(reply, v1_reply)
        if not submitted.tasks:
            return replace(run, notes=(_NO_SPEC,))

        nodes = nodes_in(workflow)
        if workflow and nodes is not None:
            return with_workflow(run, workflow, nodes, submitted)
        if has_tasks(reply):
            return replace(run, tasks=tasks_in_reply(reply, run, submitted))
        if workflow:
            return replace(
                run, tasks=submitted.with_progress([], State.UNKNOWN), notes=(_NO_NODES,)
            )
        tasks = tasks_in_reply(reply, run, submitted)
        has_failed = any(task.state is State.FAILED for task in tasks)
        return replace(run, tasks=tasks, notes=(_NO_WORKFLOW,) if has_failed else ())

    def _v1_reply(self, run_id: str) -> Json:
        if self._has_v1_routes:
            try:
                return self._connection.json(f"apis/v1beta1/runs/{_in_url(run_id)}")
            except Absent:
                # The run may have been deleted just now, which tells nothing of the routes.
                self._connection.json(f"apis/v2beta1/runs/{_in_url(run_id)}")
                self._has_v1_routes = False
        return {}

    def _submitted(self, reply: Json, v1_reply: Json) -> Submitted:
        """Return a run's tasks from whichever reply has its spec, or else from its version."""
        if manifest := text(v1_reply, "run", "pipeline_spec", "pipeline_manifest"):
            return _submitted_in_yaml(manifest)
        if spec := mapping(reply, "pipeline_spec"):
            return _submitted_in_json(spec)
        version = mapping(reply, "pipeline_version_reference")
        return self._version(text(version, "pipeline_id"), text(version, "pipeline_version_id"))

    def _fetch_version(self, pipeline_id: str, version_id: str) -> Submitted:
        route = f"apis/v2beta1/pipelines/{_in_url(pipeline_id)}/versions/{_in_url(version_id)}"
        try:
            return _submitted_in_json(mapping(self._connection.json(route), "pipeline_spec"))
        except Absent:
            return Submitted({}, {})


def _workflow_in(v1_reply: Json) -> Json:
    """Return the workflow as Argo last reported it, or else as it was made."""
    stored = mapping(v1_reply, "pipeline_runtime")
    manifest = text(stored, "workflow_manifest") or text(stored, "pipeline_manifest")
    try:
        return mapping(json.loads(manifest))
    except (ValueError, RecursionError):
        return {}


@functools.lru_cache(8)  # a run under way is asked for every few seconds
def _submitted_in_yaml(manifest: str) -> Submitted:
    try:
        documents = yaml_text.load(manifest)
    except BadContent:
        documents = []
    spec = documents[0] if documents else None
    platform = documents[1] if len(documents) > 1 else None
    return Submitted(mapping(spec), mapping(platform))


def _submitted_in_json(spec: Json) -> Submitted:
    """A spec that has a platform document is wrapped together with it."""
    return Submitted(mapping(spec, "pipeline_spec") or spec, mapping(spec, "platform_spec"))


def _in_url(name: str) -> str:
    return quote(name, safe="", errors="replace")
