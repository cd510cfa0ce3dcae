"""Reading the runs of the .pipeline that `usage`, `explain` or `run` is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elyra_shm.cluster.digest import digests_of
from elyra_shm.formats.files import open_pipeline
from elyra_shm.formats.nodes import steps_of
from elyra_shm.formats.shapes import Json
from elyra_shm.hints.scan import with_code_uses
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.runs import words
from elyra_shm.runs.history import Facts, histories_of
from elyra_shm.runs.rows import Row
from elyra_shm.runs.whose import Whose
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step


@dataclass(frozen=True)
class FileRuns:
    """A file, what the cluster told of it, and the rows that are to be shown."""

    #: None for a run that was named with no file.
    path: Path | None
    steps: Sequence[Step]
    facts: Facts
    rows: Sequence[Row]

    @property
    def notes(self) -> list[str]:
        """Sentences on whose runs these are, and on each source that could not be read."""
        facts = self.facts
        notes = [facts.backend_problem, *(facts.run.notes if facts.run else ())]
        if facts.whose and any(row.verdict for row in self.rows):
            notes.append(words.WHOSE.get(facts.whose))
        if self.is_partly_another_job:
            notes.append("That run had other steps than this file, which are left out here.")
        return [note for note in notes if note]

    @property
    def is_partly_another_job(self) -> bool:
        """Whether the run is another file's, and not all of its steps are this file's."""
        run = self.facts.run
        if not run or self.facts.whose != Whose.SAME_JOB:
            return False
        lasts = [row.history.last for row in self.rows]
        if not all(last and last.run == run.id for last in lasts):
            return True
        return len(run.tasks) > len(self.steps)


def read_file_runs(
    path: Path,
    runtimes: Runtimes,
    runtime_config: str | None,
    settings: SharedMemory,
    *,
    nodes: Sequence[str] = (),
    run_id: str | None = None,
) -> FileRuns:
    """Ask the cluster about a file. With `nodes`, only the rows of these names are kept."""
    from elyra_shm.cluster.reading import read_cluster  # it needs Minio, which comes with Elyra

    file = open_pipeline(path)
    document = file.source.document
    chosen = dict.fromkeys(map(file.find, nodes))
    cluster = runtimes.cluster_of(runtimes.choose(document, runtime_config))
    facts = read_cluster(cluster, path, document, run_id=run_id)
    runs = file_runs(path, document, facts, settings)
    if not nodes:
        return runs
    return FileRuns(path, runs.steps, facts, [runs.rows[index] for index in chosen])


def file_runs(path: Path, document: Json, facts: Facts, settings: SharedMemory) -> FileRuns:
    """Return a row for each of a file's nodes, then for each task that is none of them."""
    steps = with_code_uses(steps_of(document), path.parent)
    histories = histories_of(facts, steps, digests_of(document, path.parent))
    return FileRuns(path, steps, facts, [Row(history, settings) for history in histories])
