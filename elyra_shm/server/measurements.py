"""The measurements that the server runs for the editor. They outlive the page that began them."""

import functools
import hashlib
import threading
import uuid
from pathlib import Path

from elyra_shm.advice.rule import ram_to_store, size_to_store
from elyra_shm.errors import UserError
from elyra_shm.formats.nodes import Node
from elyra_shm.formats.shapes import Json
from elyra_shm.measure.inputs import environment_of
from elyra_shm.measure.jobs import Job
from elyra_shm.measure.measurer import Measurement, Measurer
from elyra_shm.measure.room import room_warning
from elyra_shm.measure.run import LocalRun
from elyra_shm.measure.summary import summary
from elyra_shm.settings import SharedMemory, load_settings
from elyra_shm.step import Step
from elyra_shm.units import format_bytes

MOST_RUNNING = 4
_MOST_KEPT = 32


class _Cancelled(Exception):
    pass


class NodeMeasurement(threading.Thread):
    """One run of a node's file. A daemon: when the server ends, the job is ended too."""

    def __init__(self, job: Job, step: Step, root: Path, path: str) -> None:
        super().__init__(daemon=True)
        self.id, self.step = uuid.uuid4().hex, step
        #: The node's file, from the server's root.
        self.path = path
        self.running = True
        self._file, self._environment = root / path, job.environment
        self._content = _digest(self._file)
        self._measurer = Measurer(job, self._watch)
        self._result: Measurement | None = None
        self._cancelled = self._stopping = False
        self._lines, self._remarks = ["Starting."], list[str]()
        self._points: list[int] = []

    def cancel(self) -> None:
        self._cancelled = self._stopping = True

    def stop(self) -> None:
        """End the job, and advise from what it has used so far."""
        self._stopping = True
        self._measurer.stop()

    def holds_for(self, document: Json, node: Node) -> bool:
        """Whether the node's file and variables are still those that were measured."""
        try:
            environment = environment_of(document, node, {})
        except UserError:
            return False
        return environment == self._environment and _digest(self._file) == self._content

    def to_json(self, step: Step, settings: SharedMemory) -> Json:
        """Return how it goes, or what it means for the step as that is now."""
        result = None if self.running else self._result
        state = {
            "id": self.id,
            "path": self.path,
            "running": self.running and not result,
            "stopping": self._stopping,
            "lines": (summary(result, step, settings) if result else self._lines) + self._remarks,
            "points": self._points,
        }
        if not result:
            return state
        size = size_to_store(result.advice, step, settings)
        return state | {
            "points": list(result.evidence.curve),
            "output": result.to_json()["output"],
            "recommended_bytes": result.advice.size and result.advice.size.bytes,
            "advice": size and {"bytes": size.bytes, "text": size.quantity},
            "apply": {"size": size and size.quantity} | ram_to_store(result.advice, step),
        }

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
            before, self._content = self._content, _digest(self._file)
            changed = self._result and before != self._content
            self._remarks = ["The file changed while it ran. Measure again."] if changed else []
            self._lines, self.running = [ending], False

    def _watch(self, run: LocalRun) -> None:
        if self._cancelled:
            raise _Cancelled
        doing = "Stopping after" if self._stopping else "Running for"
        self._lines = [f"{doing} {run.seconds:.0f} s; peak so far {format_bytes(run.curve.peak)}."]
        if run.paused:
            self._lines = [*self._lines, "It is paused for a moment, so that its queues fill."]
        self._points = list(run.curve.points)


class Measurements:
    """Each node's latest measurement. Use it from the server's event loop only."""

    def __init__(self) -> None:
        # Not by the pipeline's path, which a rename changes.
        self._by_node: dict[tuple[str, str], NodeMeasurement] = {}

    @property
    def running(self) -> list[NodeMeasurement]:
        return [each for each in self._by_node.values() if each.running]

    def by_id(self, wanted: str) -> NodeMeasurement | None:
        return next((each for each in self._by_node.values() if each.id == wanted), None)

    def of_node(self, document: Json, node: Node, path: str) -> NodeMeasurement | None:
        """Return the measurement of a node that has this file, if it is running or still holds."""
        found = self._by_node.get((node.id, path))
        return found if found and (found.running or found.holds_for(document, node)) else None

    def start(self, measurement: NodeMeasurement) -> None:
        key = measurement.step.id, measurement.path
        self._by_node.pop(key, None)
        ended = [each for each, other in self._by_node.items() if not other.running]
        for oldest in ended[:-_MOST_KEPT]:
            del self._by_node[oldest]
        self._by_node[key] = measurement
        measurement.start()


def _digest(file: Path) -> bytes | None:
    """Return a hash of the file, as saving it unchanged must not cost a long run's result."""
    try:
        status = file.stat()
        return _read_digest(file, status.st_mtime_ns, status.st_size)
    except OSError:
        return None


@functools.lru_cache(2 * _MOST_KEPT)
def _read_digest(file: Path, *_version: int) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()
