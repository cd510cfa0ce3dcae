"""The Jupyter server extension: the routes that the labextension asks."""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from jupyter_server.utils import url_path_join

    from elyra_shm.server.check import CheckHandler
    from elyra_shm.server.handler import Shared
    from elyra_shm.server.measure import MeasurementHandler, StartHandler
    from elyra_shm.server.usage import UsageHandler

    base = url_path_join(server.web_app.settings["base_url"], "elyra-shm")
    shared = {"shared": Shared()}
    routes = [
        (f"{base}/check", CheckHandler),
        (f"{base}/measurements", StartHandler),
        (f"{base}/measurements/([0-9a-f]+)", MeasurementHandler),
        (f"{base}/usage", UsageHandler),
    ]
    server.web_app.add_handlers(".*$", [(*route, shared) for route in routes])
