"""The reply to a check: all that the editor shows of a pipeline as it is now."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from elyra_shm.cluster.kept import plan_of
from elyra_shm.errors import UserError
from elyra_shm.formats.nodes import KEY, Node, defaults_of, nodes_of
from elyra_shm.runs import rows as runs
from elyra_shm.runs.state import DONE, State
from elyra_shm.server import row, summary
from elyra_shm.server.alerts import alert_of
from elyra_shm.server.cures import cure_of, offer_of
from elyra_shm.server.field import field_of
from elyra_shm.server.last_run import last_run_of
from elyra_shm.server.measurements import NodeMeasurement, Subject, measurement_of
from elyra_shm.server.nodes import Judged, judge
from elyra_shm.server.own_runs import has_failed
from elyra_shm.server.question import Question
from elyra_shm.server.reading import Reading, rows_of
from elyra_shm.server.replies import Alert, Field, OtherMeasurement, Report, Resume, Row
from elyra_shm.server.wording import listed
from elyra_shm.step import Step, read_given_size


def report_of(
    question: Question, reading: Reading | None, measurements: Sequence[NodeMeasurement]
) -> Report:
    """Return the report, from the cluster's last reading. This reads only the nodes' files."""
    settings = question.settings
    run_rows = rows_of(question, reading.facts) if reading else []
    run_of = {each.step.id: each for each in run_rows if each.history.is_node}
    nodes = [judge(step, settings, run_of.get(step.id)) for step in question.steps]
    rows = _rows(question, nodes, reading, measurements)
    shown = [each.measurement for each in rows if each.measurement]
    shown_ids = {each.id for each in shown}
    return Report(
        default=_default_field(question),
        rows=rows,
        toolbar=summary.toolbar_of(
            nodes,
            run_failed=reading is not None and _newest_has_failed(reading, run_rows),
            is_measuring=any(each.is_running for each in shown),
        ),
        summary=summary.summary_of(nodes, settings),
        tags=summary.tags_of(nodes),
        warnings=summary.warnings_of(nodes),
        offer=offer_of([node.need for node in nodes if node.need]),
        resume=_resume(question, reading) if reading else None,
        alerts=list(filter(None, _alerts(question, reading, run_rows))) if reading else [],
        other_measurements=[
            OtherMeasurement(each.id, each.subject.path)
            for each in measurements
            if each.is_running and each.id not in shown_ids
        ],
        has_read_runs=reading is not None,
    )


def _rows(
    question: Question,
    nodes: Sequence[Judged],
    reading: Reading | None,
    measurements: Sequence[NodeMeasurement],
) -> list[Row]:
    """Return a row for each node, the most urgent first."""
    settings = question.settings
    names = Counter(node.step.name for node in nodes)
    ids = Counter(node.step.id for node in nodes)

    def row_of(node: Judged, stored: Node) -> Row:
        step = node.step
        place = row.place_of(stored)
        path = question.path_of(step)
        field = field_of(node, stored.parameters.get(KEY), settings)
        if ids[step.id] > 1:  # the editor could not tell which of them to store it in
            field = replace(field, new_text=None)
        measured = measurement_of(Subject(question.path, step.id, path), question, measurements)
        return Row(
            id=step.id,
            name=step.name,
            place=place,
            has_namesake=names[step.name] > 1,
            path=path,
            field=field,
            size=row.size_cell(node, settings),
            ram=row.ram_cell(node),
            tags=[row.tag_of(finding) for finding in node.findings],
            details=row.details_of(node, place, settings),
            cure=cure_of([node.need]) if node.need else None,
            is_urgent=row.urgency_of(node) <= row.Urgency.WARNING,
            last_run=last_run_of(node.run, reading.facts.run) if node.run and reading else None,
            measurement=measured.shown_for(step, settings) if measured else None,
        )

    pairs = list(zip(nodes, nodes_of(question.document), strict=True))
    pairs.sort(key=lambda pair: row.urgency_of(pair[0]))
    return [row_of(node, stored) for node, stored in pairs]


def _default_field(question: Question) -> Field:
    """Return the default's field, which reads like that of a node whose RAM is not known."""
    stored = defaults_of(question.document).get(KEY)
    step = Step("", own=read_given_size(stored, "node"))
    return field_of(judge(step, question.settings), stored, question.settings)


def _newest_has_failed(reading: Reading, rows: Sequence[runs.Row]) -> bool:
    """Whether the file's own newest run has failed, or one of its steps has."""
    if not reading.newest:
        return False
    if reading.facts.run and reading.facts.run.state == State.FAILED:
        return True
    failed = [each.history.last for each in rows if has_failed(each)]
    return any(attempt and attempt.run == reading.newest.id for attempt in failed)


def _alerts(
    question: Question, reading: Reading, rows: Sequence[runs.Row]
) -> Iterator[Alert | None]:
    if not reading.newest:
        return
    name = question.file.name
    yield alert_of(name, reading.newest.id, reading.facts.run, rows)
    passed = {each.step.id for each in rows if each.state in DONE}
    for run_id, facts in reading.overtaken.items():
        yield alert_of(name, run_id, facts.run, rows_of(question, facts), passed)


def _resume(question: Question, reading: Reading) -> Resume | None:
    # Its receipt lies under the name that the file had, where a submit does not look.
    if not reading.failed_run or not reading.reply.runtime or reading.file != question.file:
        return None
    try:
        plan = plan_of(question.document, question.digests, reading.failed_run)
    except UserError:  # the links form a circle, which Elyra reports
        return None
    names = [decision.step.name for decision in plan.kept.values()]
    if not names or plan.has_nothing_to_run:
        return None
    steps = "step" if len(names) == 1 else f"{len(names)} steps"
    label = f"Leave out the {steps} that passed"
    return Resume(plan.run, reading.reply.runtime, label, listed(names))
