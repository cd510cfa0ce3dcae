"""Starting a run that leaves out the steps that are kept."""

from collections.abc import Collection
from graphlib import TopologicalSorter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from elyra_shm.cluster.kept import copy_kept_outputs
from elyra_shm.errors import UserError
from elyra_shm.host.submission import Submission, current_submission
from elyra_shm.runs.plan import Plan


class CannotKeep(UserError):
    """The kept outputs could not be put in the new run's folder, so no run was started."""


def for_this_submit(client: Any) -> Any:
    """Return KFP's client, wrapped if this thread's submit keeps some steps."""
    submission = current_submission.get()
    if submission and submission.plan and submission.plan.kept:
        return _PartialRunClient(client, submission, submission.plan)
    return client


class _PartialRunClient:
    """KFP's client, but it uploads nothing, and starts its run from the compiled file itself.

    A partial run must never become a version of the pipeline, as a recurring run may follow those.
    """

    def __init__(self, client: Any, submission: Submission, plan: Plan) -> None:
        self._client = client
        self._submission = submission
        self._plan = plan
        self._compiled = Path()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def get_pipeline_id(self, name: str) -> str:
        return "unused"  # with none, Elyra would create the pipeline

    def upload_pipeline_version(self, pipeline_package_path: str, **_: object) -> SimpleNamespace:
        self._compiled = Path(pipeline_package_path)
        return SimpleNamespace(pipeline_version_id="unused")

    def run_pipeline(self, pipeline_id: str, version_id: str, **arguments: object) -> Any:
        self._copy_outputs()
        export = self._submission.export
        partial = export.folder / "partial.yaml"
        kept_tasks = {export.task_keys[key] for key in self._plan.kept}
        partial.write_text(without_tasks(self._compiled.read_text(), kept_tasks))
        run = self._client.run_pipeline(pipeline_package_path=str(partial), **arguments)
        self._submission.kept = self._plan.kept
        return run

    def _copy_outputs(self) -> None:
        folder = self._submission.run_folder
        if folder in ("", self._plan.earlier.receipt.folder):
            raise CannotKeep("No run was started, as Elyra gave it no new folder. Try again.")
        try:
            copy_kept_outputs(self._submission.bucket, self._plan, folder)
        except UserError as error:
            problem = f"No run was started, as a kept output could not be copied. {error}"
            raise CannotKeep(problem) from None


def without_tasks(compiled: str, keys: Collection[str]) -> str:
    """Return a compiled pipeline without these tasks. The others keep their order."""
    spec, *platforms = yaml.safe_load_all(compiled)
    dag = spec["root"]["dag"]
    parents = {key: task.pop("dependentTasks", []) for key, task in dag["tasks"].items()}
    waits_for: dict[str, set[str]] = {}
    for key in TopologicalSorter(parents).static_order():
        waits_for[key] = set()
        for parent in parents[key]:
            waits_for[key] |= waits_for[parent] if parent in keys else {parent}
    dag["tasks"] = {key: task for key, task in dag["tasks"].items() if key not in keys}
    for key, task in dag["tasks"].items():
        if waits_for[key]:
            task["dependentTasks"] = sorted(waits_for[key])
    return yaml.safe_dump_all([spec, *platforms])
