"""What our routes share: a bounded request that holds a pipeline, and plain errors."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from jupyter_server.base.handlers import APIHandler
from tornado import web

from elyra_shm.errors import BadContent, UserError
from elyra_shm.formats import json_text
from elyra_shm.formats.nodes import has_pipelines
from elyra_shm.formats.shapes import Json, dig, text
from elyra_shm.server.measurements import Measurements

MAX_REQUEST_BYTES = 16 * 2**20  # a node takes about 2 kB


@dataclass
class Shared:
    """What one server's requests share."""

    #: Not the server's own threads, which exports that wait for S3 can use up. There are enough
    #: for other pipelines while the checks of one wait for the scan of a large file.
    threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(8))
    measurements: Measurements = field(default_factory=Measurements)


class Handler(APIHandler):
    def initialize(self, shared: Shared) -> None:
        self.shared = shared

    @property
    def root(self) -> Path:
        return Path(self.settings["server_root_dir"]).expanduser()

    async def pipeline_request(self) -> tuple[Json, Path]:
        """Return the request's body, with `pipeline` and `path`, and the folder of that path."""
        if len(self.request.body) > MAX_REQUEST_BYTES:
            self.refuse(413, f"The pipeline is larger than {MAX_REQUEST_BYTES >> 20} MiB.")
        try:
            parsing = self.shared.threads.submit(json_text.parse, self.request.body)
            body = await asyncio.wrap_future(parsing)
        except BadContent as error:
            self.refuse(400, f"The pipeline cannot be read: {error}")
        if not has_pipelines(dig(body, "pipeline")):
            self.refuse(400, "The request holds no pipeline.")
        path = Path(text(body, "path").lstrip("/"))
        if ".." in path.parts:
            self.refuse(403, "The path is outside the server's root.")
        return body, self.root / path.parent

    @contextmanager
    def user_errors(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.refuse(422, str(error))

    def reply(self, content: object) -> None:
        self.finish(json.dumps(content))

    def refuse(self, status: int, message: str) -> NoReturn:
        self.set_status(status)
        raise web.Finish(json.dumps({"message": message}))
