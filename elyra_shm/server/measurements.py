"""The measurements that the server runs for the editor. They outlive the page that began them."""

import os
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from elyra_shm.cluster.digest import digests_of
from elyra_shm.errors import UserError, quote
from elyra_shm.formats.nodes import nodes_of
from elyra_shm.measure.jobs import Job, node_job
from elyra_shm.measure.measurer import Measurement, Measurer
from elyra_shm.measure.room import room_warning
from elyra_shm.measure.run import LocalRun
from elyra_shm.measure.summary import last_output, summary_of
from elyra_shm.runs.new_values import new_values
from elyra_shm.runs.words import ago
from elyra_shm.server import replies
from elyra_shm.server.charts import chart_of
from elyra_shm.server.cures import apply_actions
from elyra_shm.server.question import Question
from elyra_shm.server.replies import Card, Chart, Line
from elyra_shm.settings import SharedMemory
from elyra_shm.size import CONTAINER_DEFAULT, Size
from elyra_shm.step import Step
from elyra_shm.units import format_bytes

MOST_RUNNING = 4
_MOST_KEPT = 32


@dataclass(frozen=True)
class Subject:
    """What is measured. The paths are from the server's root."""

    pipeline: str
    node_id: str
    #: That of the node's file.
    path: str


class _Cancelled(Exception):
    pass


class NodeMeasurement(threading.Thread):
    """One run of a node's file. A daemon: when the server ends, the job is ended too."""

    def __init__(self, question: Question, step: Step, job: Job) -> None:
        super().__init__(daemon=True)
        self.id = uuid.uuid4().hex
        self.subject = Subject(question.path, step.id, question.path_of(step))
        #: The node as it was measured. The result goes when the node is no longer so.
        self.digest = question.digests.get(step.id)
        self.is_running = True
        self.is_cancelled = False
        self._is_stopping = False
        self._question = question
        self._measurer = Measurer(job, self._on_progress)
        self._result: Measurement | None = None
        self._ended = ""
        self._status = ["Starting."]
        self._warning = room_warning(step, question.settings)
        self._curve: Sequence[int] = ()

    def cancel(self) -> None:
        self.is_cancelled = True
        self._is_stopping = True

    def stop(self) -> None:
        """End the job, and advise from what it has used so far."""
        self._is_stopping = True
        self._measurer.stop()

    def shown_for(self, step: Step, settings: SharedMemory) -> replies.Measurement:
        """Return how it goes, or what it means for the step as that is now."""
        is_running = self.is_running  # read once, as the job may end meanwhile
        if is_running:
            card = Card("Measuring on this machine", self._status_lines(), _chart(self._curve))
        else:
            card = self._result_card(step, settings)
        can_stop = is_running and not self._is_stopping
        return replies.Measurement(self.id, is_running, can_stop, card)

    def run(self) -> None:
        try:
            self._result = self._measurer.measure()
            self._status = []
        except _Cancelled:
            self._status = ["Cancelled."]
        except UserError as error:
            self._status = [str(error)]
        except Exception:
            self._status = ["Measuring failed. The server's log says why."]
            raise
        finally:
            self._end()

    def _end(self) -> None:
        question = self._question
        digests = digests_of(question.document, question.folder, root=question.root)
        digest = digests.get(self.subject.node_id)
        has_changed = self._result and digest != self.digest
        self._warning = "The file changed while it ran. Measure again." if has_changed else None
        self.digest = digest
        self._ended = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self.is_running = False

    def _on_progress(self, run: LocalRun) -> None:
        if self.is_cancelled:
            raise _Cancelled
        doing = "Stopping after" if self._is_stopping else "Running for"
        status = [f"{doing} {run.seconds:.0f} s; peak so far {format_bytes(run.curve.peak)}."]
        if run.paused:
            status.append("It is paused for a moment, so that its queues fill.")
        self._status = status
        self._curve = tuple(run.curve.points)

    def _status_lines(self) -> list[Line]:
        lines = [Line(text) for text in self._status]
        if self._warning:
            lines.append(Line(self._warning, "warning"))
        return lines

    def _result_card(self, step: Step, settings: SharedMemory) -> Card:
        heading = f"Measured on this machine, {ago(self._ended)}"
        result = self._result
        if not result:
            return Card(heading, self._status_lines())
        summary = summary_of(result, step, settings)
        lines = [Line(text) for text in summary.lines]
        lines += [Line(text, "advice") for text in summary.advice_lines]
        curve = result.basis.use.curve
        without_ram = new_values(result.advice, step, settings, ram=False)
        return Card(
            heading,
            lines + self._status_lines(),
            chart=_chart(curve, result.advice.size) if any(curve) else None,
            quoted="\n".join(last_output(result.basis)),
            actions=apply_actions(step, summary.apply, without_ram),
        )


class Measurements:
    """The latest measurements. Use it from the server's event loop only."""

    def __init__(self) -> None:
        #: Newest first.
        self.latest: tuple[NodeMeasurement, ...] = ()

    @property
    def running(self) -> list[NodeMeasurement]:
        return [each for each in self.latest if each.is_running]

    def start(self, measurement: NodeMeasurement) -> None:
        oldest = [each for each in self.latest if not each.is_running][_MOST_KEPT:]
        self.latest = (measurement, *(each for each in self.latest if each not in oldest))
        measurement.start()

    def rename(self, old_path: str, new_path: str) -> None:
        for each in self.latest:
            if each.subject.pipeline == old_path:
                each.subject = replace(each.subject, pipeline=new_path)


def prepare_measurement(question: Question) -> NodeMeasurement:
    """Return a measurement of the node that is asked for, not yet started, or raise UserError."""
    for node, step in zip(nodes_of(question.document), question.steps, strict=True):
        if node.id == question.node:
            _require_inside_root(question, node.filename)
            return NodeMeasurement(
                question, step, node_job(question.document, node, question.folder)
            )
    raise UserError("The pipeline has no such node.")


def measurement_of(
    subject: Subject, question: Question, latest: Sequence[NodeMeasurement]
) -> NodeMeasurement | None:
    """Return the measurement to show for a node: one that is running, or that still holds."""
    own = [each for each in latest if each.subject == subject]
    for each in own:
        if each.is_running:
            return each
    holding = [each for each in own if each.digest == question.digests.get(subject.node_id)]
    # One that was cancelled gives way to an earlier result.
    return min(holding, key=lambda each: each.is_cancelled, default=None)


def _chart(curve: Sequence[int], need: Size | None = None) -> Chart:
    return chart_of(curve, room=CONTAINER_DEFAULT, room_label="64 MiB", need=need)


def _require_inside_root(question: Question, filename: str) -> None:
    try:
        file = Path(os.path.realpath(question.folder / filename))
    except ValueError:  # a null character, or half of a surrogate pair
        message = f"No file can be named {quote(filename)}. Pick the node's file again."
        raise UserError(message) from None
    if not file.is_relative_to(question.root.resolve()):
        raise UserError("The file is outside the server's root. Use `elyra-shm measure`.")
