"""Reading from the cluster all that the editor shows of a pipeline's runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from elyra_shm.cluster.cluster import Cluster
from elyra_shm.cluster.kept import read_earlier
from elyra_shm.cluster.reading import read_cluster
from elyra_shm.errors import Absent, UserError, quote
from elyra_shm.host.runtimes import Runtimes
from elyra_shm.runs import words
from elyra_shm.runs.history import MOST_RUNS, Facts, histories_of
from elyra_shm.runs.plan import Earlier
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.runs.whose import Whose
from elyra_shm.server.own_runs import has_failed, newest_own_run, own_run
from elyra_shm.server.question import Question
from elyra_shm.server.replies import Line, OwnRun, Runs, Runtime, Tone

# A step that hangs fails only when someone stops its run.
_RESUMABLE = (State.FAILED, State.STOPPED)


@dataclass(frozen=True)
class Reading:
    """What the cluster told. Every check uses it, until the editor asks for a new one."""

    #: The file whose runs these are. After a rename, that is its former path for a while.
    file: Path
    reply: Runs
    facts: Facts = field(default_factory=Facts)
    #: None unless the runs are the file's own.
    newest: OwnRun | None = None
    #: By id, its earlier runs that were still under way when the newest was submitted.
    overtaken: Mapping[str, Facts] = field(default_factory=dict)
    #: The ids of those that had ended by then, which need not be asked about again.
    settled: frozenset[str] = frozenset()
    #: The newest run, if one can go on from it.
    failed_run: Earlier | None = None
    #: Kept so as to log in only once, with the runtime configuration that it was made from.
    cluster: Cluster | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


def read_runs(question: Question, last: Reading | None) -> Reading:
    """Return a new reading. What cannot be read is told in its notes."""
    runtimes = Runtimes()
    choices: list[Runtime] = []
    try:
        fitting = runtimes.that_fit(question.document)
        choices = [Runtime(each.name, each.display_name) for each in fitting]
        runtime = runtimes.choose(question.document, question.runtime_config, "display_name")
    except UserError as error:
        note = Line(f"Last runs: {error}", "hint")
        return Reading(question.file, Runs(None, choices, [note], own=[]))
    reply = Runs(runtime.name, choices, notes=[], own=[])
    if not last or last.metadata != runtime.metadata:
        last = Reading(question.file, reply)
    try:
        cluster = last.cluster or runtimes.cluster_of(runtime)
    except UserError as error:
        note = Line(f"Last runs: {error}", "warning")
        return Reading(question.file, replace(reply, notes=[note]))

    reading = _read(question, cluster, last)
    older = [own_run(facts.run) for facts in reading.overtaken.values() if facts.run]
    own = [reading.newest, *older] if reading.newest else []
    notes = [*_notes(reading.facts), *_unmatched_failures(rows_of(question, reading.facts))]
    reply = replace(reply, notes=notes, own=own)
    return replace(reading, reply=reply, cluster=cluster, metadata=runtime.metadata)


def rows_of(question: Question, facts: Facts) -> list[Row]:
    """Return what the facts say of each step as it is now."""
    has_runs = facts.run or facts.run_ids
    digests = question.digests if has_runs else {}  # making them looks at every dependency
    histories = histories_of(facts, question.steps, digests)
    return [Row(history, question.settings) for history in histories]


def _read(question: Question, cluster: Cluster, last: Reading) -> Reading:
    def read(file: Path, earlier: Facts | None, run_id: str | None = None) -> Facts:
        document = question.document
        facts = read_cluster(
            cluster, file, document, run_id=run_id, root=question.root, earlier=earlier
        )
        return _with_last_known(facts, earlier) if earlier else facts

    file = question.file
    facts = read(file, last.facts if last.file == file else None)
    # Runs go by the file's path, so a renamed file has none until it is submitted again.
    was_renamed = last.file != file and last.newest and not last.file.exists()
    if was_renamed and facts.whose != Whose.OWN:
        file = last.file
        facts = read(file, last.facts)
    newest = newest_own_run(facts, rows_of(question, facts), question.settings)
    if not newest:
        return Reading(file, last.reply, facts)

    overtaken = {}
    settled = set(last.settled)
    for run_id in _runs_before(facts, newest.id):
        known = last.overtaken.get(run_id)
        if known and known.run and known.run.finished:
            overtaken[run_id] = known
        elif known or (run_id not in settled and _was_overtaken(cluster, facts, run_id)):
            overtaken[run_id] = read(file, known, run_id)
        elif not facts.backend_problem:
            settled.add(run_id)
    failed_run = _failed_run(cluster, facts)
    return Reading(file, last.reply, facts, newest, overtaken, frozenset(settled), failed_run)


def _with_last_known(facts: Facts, earlier: Facts) -> Facts:
    """Keep what a source last told while it does not answer, so that a run is still followed."""
    if facts.bucket_problem and not facts.has_no_bucket:
        return replace(earlier, bucket_problem=facts.bucket_problem, has_no_bucket=False)
    if facts.backend_problem and earlier.run and earlier.run.id in facts.run_ids[:1]:
        return replace(facts, run=earlier.run, logs=earlier.logs, log_problems=earlier.log_problems)
    return facts


def _runs_before(facts: Facts, newest_id: str) -> list[str]:
    """Return the ids of the earlier runs. Only a backend can tell whether they go on."""
    if not facts.run:
        return []
    return [receipt.run for receipt in facts.receipts[:MOST_RUNS] if receipt.run != newest_id]


def _was_overtaken(cluster: Cluster, facts: Facts, run_id: str) -> bool:
    """Whether a run had not ended when the one in view was submitted."""
    if facts.backend_problem or not facts.run:
        return False
    try:
        finished = cluster.backend.run(run_id).finished
    except (Absent, UserError):
        return False
    return not finished or finished >= facts.run.created


def _failed_run(cluster: Cluster, facts: Facts) -> Earlier | None:
    run = facts.run
    receipt = facts.receipt_of(run.id) if run else None
    if not run or not receipt or not run.finished or run.state not in _RESUMABLE:
        return None
    try:
        return read_earlier(cluster.bucket, receipt, run, facts.reports)
    except UserError:  # the Run dialog then has no box, and all steps run
        return None


def _notes(facts: Facts) -> Iterator[Line]:
    # Elyra makes the bucket at the first submit.
    if facts.bucket_problem and not facts.has_no_bucket:
        yield Line(f"Last runs: {facts.bucket_problem}", "warning")
    if facts.backend_problem:
        yield Line(facts.backend_problem, "hint")
    if facts.whose in words.WHOSE and (facts.run or facts.run_ids):
        yield Line(words.WHOSE[facts.whose], "hint")
    if facts.run:
        if facts.run.message:
            tone: Tone = "error" if facts.run.state == State.FAILED else "hint"
            yield Line(words.run_message(facts.run.message), tone)
        yield from (Line(note, "hint") for note in facts.run.notes)


def _unmatched_failures(rows: list[Row]) -> Iterator[Line]:
    """Tell of each failed task that has no row: its node is gone, or has a namesake."""
    for row in rows:
        if not row.history.is_node and has_failed(row):
            subject = f"The task {quote(row.step.name)}, which is matched to no node,"
            yield Line(words.sentence(f"{subject} {row.clause}"), "warning")
