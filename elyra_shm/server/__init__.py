"""The Jupyter server extension: the routes that the labextension asks."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from jupyter_server.utils import url_path_join

    from elyra_shm.server.check import CheckHandler
    from elyra_shm.server.measure import StartHandler, TaskHandler

    base = url_path_join(server.web_app.settings["base_url"], "elyra-shm")
    # Not the server's own threads, which exports that wait for S3 can use up.
    threads = ThreadPoolExecutor(2, "elyra-shm")
    routes = [
        (f"{base}/check", CheckHandler, {"threads": threads}),
        (f"{base}/measurements", StartHandler),
        (f"{base}/measurements/([0-9a-f]+)", TaskHandler),
    ]
    server.web_app.add_handlers(".*$", routes)
