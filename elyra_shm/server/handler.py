"""What our routes share: a bounded request that holds a pipeline, and plain errors."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from jupyter_server.base.handlers import APIHandler
from tornado import web

from elyra_shm.errors import BadContent, UserError
from elyra_shm.formats import json_text
from elyra_shm.formats.nodes import has_pipelines
from elyra_shm.formats.shapes import Json, dig, text
from elyra_shm.server.large_requests import LARGE_REQUEST_BYTES, LargeRequests
from elyra_shm.server.measurements import Measurements

MAX_REQUEST_BYTES = 16 * 2**20  # a node takes about 2 kB
MAX_REQUEST_VALUES = 1_200_000  # and has about 80


@dataclass
class Shared:
    """What one server's requests share."""

    #: Not the server's own threads, which exports that wait for S3 can use up. There are enough
    #: for other pipelines while the checks of one wait for the scan of a large file.
    threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(8))
    measurements: Measurements = field(default_factory=Measurements)
    large_requests: LargeRequests = field(default_factory=LargeRequests)


@web.stream_request_body
class Handler(APIHandler):
    def initialize(self, shared: Shared) -> None:
        self.shared = shared
        self._body = bytearray()
        self._is_large = False

    def on_finish(self) -> None:
        if self._is_large:
            # Not yet, but once the request's objects are gone.
            asyncio.get_running_loop().call_soon(self.shared.large_requests.end)
        super().on_finish()

    def data_received(self, chunk: bytes) -> None:
        # The excess is read and dropped, so that the client is still there for our answer.
        if self.current_user and len(self._body) <= MAX_REQUEST_BYTES:
            self._body += chunk

    @property
    def root(self) -> Path:
        return Path(self.settings["server_root_dir"]).expanduser()

    async def pipeline_request(self) -> tuple[Json, Path]:
        """Return the request's body, with `pipeline` and `path`, and the folder of that path."""
        if len(self._body) > MAX_REQUEST_BYTES:
            self.refuse(413, f"The pipeline is larger than {MAX_REQUEST_BYTES >> 20} MiB.")
        if len(self._body) > LARGE_REQUEST_BYTES:
            self._is_large = True
            self.shared.large_requests.begin()
        try:
            body = await asyncio.wrap_future(self.shared.threads.submit(_parse, self._body))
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

    async def reply_large(self, content: object) -> None:
        """Like `reply`, but slower, and other requests are answered meanwhile."""
        pieces = json.JSONEncoder().iterencode(content)
        self.finish(await asyncio.wrap_future(self.shared.threads.submit("".join, pieces)))

    def refuse(self, status: int, message: str) -> NoReturn:
        self.set_status(status)
        raise web.Finish(json.dumps({"message": message}))


def _parse(body: bytearray) -> Any:
    # No other thread runs while Python parses a list, so its length must be bounded.
    if sum(map(body.count, b",[{")) > MAX_REQUEST_VALUES:
        raise BadContent(f"it has more than {MAX_REQUEST_VALUES:,} values.")
    return json_text.parse(bytes(body))
