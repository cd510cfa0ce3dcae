"""The Jupyter server extension: the routes that the labextension asks.

They are private, as both of their ends ship in one wheel.
"""

from importlib.util import find_spec
from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    if find_spec("elyra") is None:
        return  # there is no editor to ask, and the routes need packages that come with Elyra

    from jupyter_server.utils import url_path_join

    from elyra_shm.server.handler import Shared
    from elyra_shm.server.routes import ROUTES

    base = url_path_join(server.web_app.settings["base_url"], "elyra-shm")
    shared = {"shared": Shared()}
    handlers = [(f"{base}/{route}", handler, shared) for route, handler in ROUTES.items()]
    server.web_app.add_handlers(".*$", handlers)
