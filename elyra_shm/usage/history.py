"""Each step's recent runs on the cluster, with the advice that follows from them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from elyra_shm.advice.rule import Advice, advise
from elyra_shm.formats.nodes import defaults_of, nodes_of, primary_app_data
from elyra_shm.formats.shapes import Json, text
from elyra_shm.step import Step
from elyra_shm.usage.reports import Bucket, ClusterRun, recent_runs, reports_folder

_STEPS_AT_ONCE = 8


@dataclass(frozen=True)
class History:
    """What the cluster has reported of one step."""

    step: Step
    is_custom: bool
    #: Newest first: a run, or a sentence on a report that could not be used.
    found: Sequence[ClusterRun | str] = ()

    @property
    def runs(self) -> list[ClusterRun]:
        return [each for each in self.found if isinstance(each, ClusterRun)]

    @property
    def skipped(self) -> list[str]:
        return [each for each in self.found if isinstance(each, str)]

    @property
    def advice(self) -> Advice:
        # With cgroup v2 the kernel kills the watcher along with the job, so such a run is lost.
        evidence = [
            replace(run.evidence, outcome="out-of-ram")
            if run.evidence.outcome == "lost" and run.ram_was_short
            else run.evidence
            for run in reversed(self.runs)
        ]
        advice = advise(evidence)
        # What could not be read may be the newest run.
        newest_is_unread = self.found and isinstance(self.found[0], str)
        return replace(advice, at_least=True) if newest_is_unread else advice

    def to_json(self) -> Json:
        """Return the step as in schemas/usage.json."""
        advice = self.advice
        return {
            "name": self.step.name,
            "id": self.step.id,
            "recommended_bytes": advice.size and advice.size.bytes,
            "recommended_ram_bytes": advice.ram,
            "runs": [
                {
                    "run": run.name,
                    "started": run.started,
                    "outcome": run.evidence.outcome,
                    "size_bytes": run.evidence.room,
                    "peak_bytes": run.evidence.peak,
                    "ram_peak_bytes": run.evidence.ram_peak,
                }
                for run in self.runs
            ],
        }


def histories(bucket: Bucket, document: Json, file: str, steps: Sequence[Step]) -> list[History]:
    """Return the history of each of these steps of a pipeline, which is saved as `file`."""
    generic = {node.id for node in nodes_of(document) if node.is_generic}
    # Elyra prefers the prefix in its older place.
    prefix = text(primary_app_data(document), "properties", "cos_object_prefix") or text(
        defaults_of(document), "cos_object_prefix"
    )

    def history(step: Step) -> History:
        if step.id not in generic:
            return History(step, is_custom=True)
        return History(step, False, recent_runs(bucket, reports_folder(prefix, file, step.id)))

    with ThreadPoolExecutor(_STEPS_AT_ONCE) as threads:
        return list(threads.map(history, steps))
