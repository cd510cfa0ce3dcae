"""One submit to Kubeflow Pipelines v2, while it is in progress."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property

from elyra_shm.cluster.bucket import Bucket
from elyra_shm.host.export import Export
from elyra_shm.runs.plan import Decision, Plan


@dataclass(frozen=True)
class Options:
    """What `elyra-shm run` asks of a submit."""

    watch_all: bool = False
    plan: Plan | None = None
    on_started: Callable[[str], None] = lambda run_id: None


class Submission:
    def __init__(self, export: Export) -> None:
        self.export = export
        self.plan: Plan | None = None
        #: The steps that the run was in fact started without, by node id.
        self.kept: dict[str, Decision] = {}

    @cached_property
    def bucket(self) -> Bucket:
        return Bucket(self.export.runtime.metadata, self.export.runtime.display_name)

    @property
    def run_folder(self) -> str:
        """The run's folder in the bucket. It is empty if the run has none."""
        from elyra.util.cos import join_paths

        export = self.export
        if not (export.instance_id and export.pipeline.contains_generic_operations()):
            return ""
        return str(join_paths(export.folders.prefix, export.instance_id))


#: What this thread is submitting. Elyra hands no pipeline to the client that it makes.
current_submission: ContextVar[Submission | None] = ContextVar("current_submission", default=None)
