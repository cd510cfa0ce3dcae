"""Measuring from the editor: POST measurements, then GET, DELETE or POST measurements/ID."""

import os
from functools import partial
from pathlib import Path

from jupyter_server.auth.decorator import authorized
from tornado import web

from elyra_shm.advice.identity import digest_in
from elyra_shm.errors import quote
from elyra_shm.formats.nodes import nodes_of, steps_of
from elyra_shm.formats.shapes import text
from elyra_shm.measure.jobs import node_job
from elyra_shm.server.handler import Handler
from elyra_shm.server.measurements import MOST_RUNNING, NodeMeasurement
from elyra_shm.settings import load_settings


def path_from_root(file: Path, root: Path) -> str:
    """Return a file's path as JupyterLab names it."""
    return Path(os.path.relpath(file, root)).as_posix()


class StartHandler(Handler):
    # It runs the user's code, so it takes what starting a kernel and running code in it take.
    @web.authenticated
    @authorized(action="write", resource="kernels")
    @authorized(action="execute", resource="kernels")
    async def post(self) -> None:
        body, folder = await self.pipeline_request()
        document = body["pipeline"]
        nodes = zip(nodes_of(document), steps_of(document), strict=True)
        found = next((pair for pair in nodes if pair[0].id == body.get("node")), None)
        if found is None:
            self.refuse(404, "The pipeline has no such node.")
        node, step = found
        self._require_inside_root(folder, node.filename)
        path = path_from_root(folder / node.filename, self.root)
        pipeline, digest = text(body, "path"), partial(digest_in, document, node, folder, self.root)
        measurement = self.shared.measurements.of_node(pipeline, node.id, path, digest)
        if not measurement or not measurement.running:
            with self.user_errors():
                job = node_job(document, node, folder)
            if len(self.shared.measurements.running) >= MOST_RUNNING:
                self.refuse(429, f"{MOST_RUNNING} measurements are running. Wait, or cancel one.")
            measurement = NodeMeasurement(job, step, pipeline, path, digest)
            self.shared.measurements.start(measurement)
        self.reply({"id": measurement.id})

    def _require_inside_root(self, folder: Path, filename: str) -> None:
        try:
            file = Path(os.path.realpath(folder / filename))
        except ValueError:  # a null character, or half of a surrogate pair
            self.refuse(422, f"No file can be named {quote(filename)}. Pick the node's file again.")
        if not file.is_relative_to(self.root.resolve()):
            self.refuse(403, "The file is outside the server's root. Use `elyra-shm measure`.")


class MeasurementHandler(Handler):
    @web.authenticated
    @authorized(action="read", resource="kernels")
    async def get(self, key: str) -> None:
        measurement = self._find(key)
        with self.user_errors():
            self.reply(measurement.to_json(measurement.step, load_settings()))

    @web.authenticated
    @authorized(action="write", resource="kernels")
    async def post(self, key: str) -> None:
        """Stop and advise."""
        self._find(key).stop()
        self.reply({})

    @web.authenticated
    @authorized(action="write", resource="kernels")
    async def delete(self, key: str) -> None:
        self._find(key).cancel()
        self.reply({})

    def _find(self, key: str) -> NodeMeasurement:
        found = self.shared.measurements.by_id(key)
        return found or self.refuse(404, "The server no longer knows this measurement.")
