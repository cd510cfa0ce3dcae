"""The measurements that the server runs for the editor. They outlive the page that began them."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from elyra_shm.advice.words import offers
from elyra_shm.errors import UserError
from elyra_shm.formats.shapes import Json
from elyra_shm.measure.jobs import Job
from elyra_shm.measure.measurer import Measurement, Measurer
from elyra_shm.measure.room import room_warning
from elyra_shm.measure.run import LocalRun
from elyra_shm.measure.summary import summary
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.size import Size
from elyra_shm.step import Step
from elyra_shm.units import format_bytes

#: Returns the digest of a node as it is at that moment.
Digest = Callable[[], str | None]

MOST_RUNNING = 4
_MOST_KEPT = 32


class _Cancelled(Exception):
    pass


class NodeMeasurement(threading.Thread):
    """One run of a node's file. A daemon: when the server ends, the job is ended too."""

    def __init__(self, job: Job, step: Step, pipeline: str, path: str, digest: Digest) -> None:
        """`pipeline` and `path`, that of the node's file, are from the server's root."""
        super().__init__(daemon=True)
        self.id, self.step, self.pipeline, self.path = uuid.uuid4().hex, step, pipeline, path
        self.running, self.cancelled = True, False
        self.digest, self._read_digest = digest(), digest
        self._ended: str | None = None
        self._measurer = Measurer(job, self._watch)
        self._result: Measurement | None = None
        self._stopping = False
        self._lines, self._remarks = ["Starting."], list[str]()
        self._points: list[int] = []

    def cancel(self) -> None:
        self.cancelled = self._stopping = True

    def stop(self) -> None:
        """End the job, and advise from what it has used so far."""
        self._stopping = True
        self._measurer.stop()

    def to_json(self, step: Step, settings: SharedMemory) -> Json:
        """Return how it goes, or what it means for the step as that is now."""
        result = None if self.running else self._result
        state = {
            "id": self.id,
            "path": self.path,
            "running": self.running and not result,
            "ended": self._ended,
            "stopping": self._stopping,
            "lines": (summary(result, step, settings) if result else self._lines) + self._remarks,
            "points": self._points,
        }
        if not result:
            return state
        offered = offers(result.advice, step, settings)
        size = Size.parse(offered["apply"]["size"])
        return (
            state
            | offered
            | {
                "points": list(result.evidence.curve),
                "output": result.to_json()["output"],
                "recommended_bytes": result.advice.size and result.advice.size.bytes,
                "advice": size and {"bytes": size.bytes, "text": offered["apply"]["size"]},
            }
        )

    def run(self) -> None:
        ending = "Measuring failed. The server's log says why."
        try:
            self._remarks = list(filter(None, [room_warning(self.step, load_settings())]))
            self._result = self._measurer.measure()
        except _Cancelled:
            ending = "Cancelled."
        except UserError as error:
            ending = str(error)
        finally:
            before, self.digest = self.digest, self._read_digest()
            self._remarks = []
            if self._result and before != self.digest:
                self._remarks = ["The file changed while it ran. Measure again."]
                self._result.advice = replace(self._result.advice, last=None)  # so it trims nothing
            self._ended = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            self._lines, self.running = [ending], False

    def _watch(self, run: LocalRun) -> None:
        if self.cancelled:
            raise _Cancelled
        doing = "Stopping after" if self._stopping else "Running for"
        self._lines = [f"{doing} {run.seconds:.0f} s; peak so far {format_bytes(run.curve.peak)}."]
        if run.paused:
            self._lines = [*self._lines, "It is paused for a moment, so that its queues fill."]
        self._points = list(run.curve.points)


class Measurements:
    """The latest measurements, newest first. Use it from the server's event loop only."""

    def __init__(self) -> None:
        self._all: list[NodeMeasurement] = []

    @property
    def running(self) -> list[NodeMeasurement]:
        return [each for each in reversed(self._all) if each.running]

    def by_id(self, wanted: str) -> NodeMeasurement | None:
        return next((each for each in self._all if each.id == wanted), None)

    def of_node(
        self, pipeline: str, node_id: str, path: str, digest: Digest
    ) -> NodeMeasurement | None:
        """Return the measurement of a node that has this file, if it is running or still holds."""
        own = [m for m in self._all if (m.pipeline, m.step.id, m.path) == (pipeline, node_id, path)]
        now = digest() if any(not each.running for each in own) else None
        held = [each for each in own if each.running or each.digest == now]
        # One that was cancelled gives way to an earlier result.
        return min(held, key=lambda each: each.cancelled and not each.running, default=None)

    def start(self, measurement: NodeMeasurement) -> None:
        oldest = [each for each in self._all if not each.running][_MOST_KEPT:]
        self._all = [measurement, *(each for each in self._all if each not in oldest)]
        measurement.start()
