"""Measuring a node from the editor: POST measurements, then GET or DELETE measurements/ID."""

import threading
import time
import uuid
from typing import Any

from jupyter_server.auth.decorator import authorized
from tornado import web

from elyra_shm.errors import UserError
from elyra_shm.files.nodes import nodes_of
from elyra_shm.files.shapes import Json
from elyra_shm.need.local.jobs import Job, node_job
from elyra_shm.need.local.measurer import Measurer
from elyra_shm.need.local.run import Run
from elyra_shm.need.local.summary import summary
from elyra_shm.server.handler import Handler
from elyra_shm.size import CONTAINER_DEFAULT, format_bytes

_MOST_RUNNING = 4
_MOST_KEPT = 32
_ABANDONED_SECONDS = 600  # the page that could cancel it is gone


class _Cancelled(Exception):
    pass


class _Measurement(threading.Thread):
    """The thread that measures one job. If the server ends, the supervisor ends the job."""

    def __init__(self, job: Job) -> None:
        super().__init__(daemon=True)
        self.state: Json = {"running": True, "lines": ["Starting."], "points": []}
        self.cancelled = False
        self.last_asked = time.monotonic()
        self._job = job

    def run(self) -> None:
        ending: Json = {"lines": ["Measuring failed. The server's log says why."]}
        try:
            result = Measurer(self._job, self._watch).measure()
            size = result.advice.size
            size = size if size and size.bytes != CONTAINER_DEFAULT else None
            ending = {
                "lines": summary(result),
                "output": result.to_json()["output"],
                "advice": size and {"bytes": size.bytes, "text": size.quantity},
            }
        except _Cancelled:
            ending = {"lines": ["Cancelled."]}
        except UserError as error:
            ending = {"lines": [str(error)]}
        finally:
            self.state = self.state | ending | {"running": False}

    def _watch(self, run: Run) -> None:
        if self.cancelled or time.monotonic() - self.last_asked > _ABANDONED_SECONDS:
            raise _Cancelled
        line = f"Running for {run.seconds:.0f} s; peak so far {format_bytes(run.curve.peak)}."
        self.state = {"running": True, "lines": [line], "points": list(run.curve.points)}


class StartHandler(Handler):
    # It runs the user's code, so it takes what starting a kernel and running code in it take.
    @web.authenticated
    @authorized(action="write", resource="kernels")
    @authorized(action="execute", resource="kernels")
    async def post(self) -> None:
        body, folder = self.pipeline_request()
        node = next((n for n in nodes_of(body["pipeline"]) if n.id == body.get("node")), None)
        if node is None:
            self.refuse(404, "The pipeline has no such node.")
        if not (folder / node.filename).resolve().is_relative_to(self.root.resolve()):
            self.refuse(403, "The file is outside the server's root. Use `elyra-shm measure`.")
        with self.user_errors():
            job = node_job(body["pipeline"], node, folder)
        known = self.shared.measurements
        if sum(each.is_alive() for each in known.values()) >= _MOST_RUNNING:
            self.refuse(429, f"{_MOST_RUNNING} measurements are running. Wait, or cancel one.")
        for key in [key for key, each in known.items() if not each.is_alive()][:-_MOST_KEPT]:
            del known[key]
        known[key := uuid.uuid4().hex] = _Measurement(job)
        known[key].start()
        self.reply({"id": key})


class MeasurementHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="kernels")
    async def get(self, key: str) -> None:
        self._find(key).last_asked = time.monotonic()
        self.reply(self._find(key).state)

    @web.authenticated
    @authorized(action="write", resource="kernels")
    async def delete(self, key: str) -> None:
        self._find(key).cancelled = True
        self.reply({})

    def _find(self, key: str) -> Any:
        if key not in self.shared.measurements:
            self.refuse(404, "The server no longer knows this measurement.")
        return self.shared.measurements[key]
