"""What our routes share: a bounded request that holds a pipeline, threads, and plain errors."""

import json
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, TypeVar

from jupyter_server.base.handlers import APIHandler
from tornado import web
from tornado.ioloop import IOLoop

from elyra_shm.errors import BadContent, UserError
from elyra_shm.formats import json_text
from elyra_shm.formats.nodes import has_pipelines
from elyra_shm.formats.shapes import Json, dig, text
from elyra_shm.server.measurements import Measurements
from elyra_shm.server.question import Question
from elyra_shm.server.readings import Readings
from elyra_shm.units import MIB

MAX_REQUEST_BYTES = 16 * MIB  # a node takes about 2 kB
# Enough for other pipelines, while those of one wait for a large file or a silent cluster.
_THREADS = 8

Result = TypeVar("Result")


@dataclass
class Shared:
    """What one server's requests share."""

    #: Not the server's own threads, which exports that wait for S3 can use up.
    file_threads: Executor = field(default_factory=lambda: ThreadPoolExecutor(_THREADS))
    #: A slow cluster must not take the threads that answer as the user types.
    cluster_threads: Executor = field(default_factory=lambda: ThreadPoolExecutor(_THREADS))
    measurements: Measurements = field(default_factory=Measurements)
    readings: Readings = field(default_factory=Readings)


class Handler(APIHandler):
    def initialize(self, shared: Shared) -> None:
        self.shared = shared

    async def in_thread(
        self, work: Callable[[], Result], threads: Executor | None = None
    ) -> Result:
        """Do work off the event loop. A UserError ends the request with its message."""
        try:
            return await IOLoop.current().run_in_executor(threads or self.shared.file_threads, work)
        except UserError as error:
            self.refuse(422, str(error))

    async def read_body(self) -> Json:
        if len(self.request.body) > MAX_REQUEST_BYTES:
            self.refuse(413, f"The pipeline is larger than {MAX_REQUEST_BYTES // MIB} MiB.")
        threads = self.shared.file_threads
        try:
            body = await IOLoop.current().run_in_executor(
                threads, json_text.parse, self.request.body
            )
        except BadContent as error:
            self.refuse(400, f"The pipeline cannot be read: {error}")
        if not isinstance(body, dict):
            self.refuse(400, "The request is no JSON object.")
        return body

    async def read_question(self) -> Question:
        body = await self.read_body()
        if not has_pipelines(dig(body, "pipeline")):
            self.refuse(400, "The request holds no pipeline.")
        return Question(
            body["pipeline"],
            root=Path(self.settings["server_root_dir"]).expanduser(),
            path=self.path_in(body, "path"),
            runtime_config=text(body, "runtime_config") or None,
            is_local=bool(body.get("is_local")),
            node=text(body, "node"),
        )

    def path_in(self, body: Json, key: str) -> str:
        """Return a path of the request, which is from the server's root."""
        path = text(body, key).lstrip("/")
        if ".." in Path(path).parts:
            self.refuse(403, "The path is outside the server's root.")
        return path

    async def reply(self, content: object) -> None:
        """Send one of the types in replies.py, or plain JSON."""
        await self.finish(await self.in_thread(lambda: json.dumps(content, default=vars)))

    def refuse(self, status: int, message: str) -> NoReturn:
        self.set_status(status)
        raise web.Finish(json.dumps({"message": message}))
