"""Whether sizes will get through in this environment, part by part."""

import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from jupyter_core.paths import jupyter_config_path, jupyter_path

from elyra_shm.formats.shapes import dig
from elyra_shm.host.backend_version import ask_backend
from elyra_shm.host.hook import runtime_problem
from elyra_shm.host.trial import active_runtimes, runtime_of_config, trial_export_problem
from elyra_shm.host.versions import Host, current_host
from elyra_shm.installed import installed_version, kfp_kubernetes_problem, release
from elyra_shm.measure.room import free_room, private_shm_problem, room_warning
from elyra_shm.settings import InvalidSetting, load_settings
from elyra_shm.size import spelling
from elyra_shm.units import format_bytes

_OLDEST_JUPYTERLAB = (4, 4)
_REINSTALL = "Install elyra-shm from its wheel, or from source with Node 20 or later on PATH."


@dataclass(frozen=True)
class Check:
    """One result. An error stops sizes and a warning does not; the detail says the fix."""

    name: str
    status: Literal["ok", "warning", "error"]
    detail: str


def diagnose(runtime_config: str | None) -> Iterator[Check]:
    """Check each part. With a runtime configuration's name, ask its backend too."""
    if importlib.util.find_spec("elyra") is None:
        fix = "Install elyra-shm where Elyra is, or with its [elyra] or [odh] extra."
        yield Check("host", "error", f"Elyra is not installed in this environment. {fix}")
    else:
        try:
            yield from _elyra(current_host(), runtime_config)
        except ImportError as error:
            yield Check("host", "error", f"Elyra cannot be imported: {error}. Reinstall it.")
    yield _settings()
    if sys.platform == "linux":
        yield _measuring()


def _elyra(host: Host, runtime_config: str | None) -> Iterator[Check]:
    active = active_runtimes()
    yield _error_if("host", str(host), host.problem("any"))
    # A runtime that we do not serve on this host is only a warning, unless it is the one named.
    served = {"kfp"} if host.problem("airflow") else {"kfp", "airflow"}
    if runtime_config:
        needed = {runtime_of_config(runtime_config)}
    elif served & active:
        needed = served & active
    else:
        needed = {"kfp"}
    for runtime in sorted(needed | (active - {"local"})):
        yield _processor(runtime, "error" if runtime in needed else "warning")
    if "kfp" in needed and not host.uses_kfp_v1:
        version = installed_version("kfp-kubernetes")
        yield _error_if("kfp-kubernetes", version, kfp_kubernetes_problem())
        if runtime_config:
            yield _backend(runtime_config)
    yield _labextension()


def _processor(runtime: str, status_if_not: Literal["warning", "error"]) -> Check:
    name = f"{runtime} processor"
    if problem := runtime_problem(runtime):
        return Check(name, status_if_not, problem)
    if _settings().status != "ok":
        return Check(name, "warning", "No trial export was made, because of the settings.")
    maximum = load_settings().max_size
    if problem := trial_export_problem(runtime, spelling(maximum) if maximum else "1Gi"):
        return Check(name, status_if_not, problem)
    return Check(name, "ok", "a trial export holds its mount")


def _error_if(name: str, found: str | None, problem: str | None) -> Check:
    return Check(name, "error", problem) if problem else Check(name, "ok", found or "")


def _backend(runtime_config: str) -> Check:
    backend = ask_backend(runtime_config)
    if backend.can_mount is not None:
        return _error_if("backend", backend.detail, backend.problem)
    fix = "Ask its admin whether it is 2.3 or later (on Open Data Hub, v2.11.0)."
    why = backend.detail.removesuffix(".")
    detail = f"Its version is unknown, so submit goes ahead. {why}. {fix}"
    return Check("backend", "warning", detail)


def _labextension() -> Check:
    folders = [Path(path, "elyra-shm") for path in jupyter_path("labextensions")]
    found = next((folder for folder in folders if (folder / "package.json").exists()), None)
    server = _jupyter_config("jupyter_server_config")
    page = _jupyter_config("labconfig/page_config")
    if release(installed_version("jupyterlab") or "") < _OLDEST_JUPYTERLAB:
        problem = "It needs JupyterLab 4.4 or later."
    elif not found:
        problem = f"It is not installed. {_REINSTALL}"
    elif dig(page, "disabledExtensions", "elyra-shm"):
        problem = "It is disabled. Run `jupyter labextension enable elyra-shm`."
    elif not dig(server, "ServerApp", "jpserver_extensions", "elyra_shm.server"):
        problem = "Its routes are off. Run `jupyter server extension enable elyra_shm.server`."
    else:
        return Check("labextension", "ok", str(found))
    return Check("labextension", "warning", f"{problem} The plain field works without it.")


def _jupyter_config(section: str) -> object:
    from jupyter_server.services.config.manager import ConfigManager

    manager: Any = ConfigManager(read_config_path=jupyter_config_path())
    return manager.get(section)


def _measuring() -> Check:
    if warning := room_warning():
        return Check("measuring", "warning", warning)
    kind = "the shared" if private_shm_problem() else "a private"
    return Check("measuring", "ok", f"a job can use {format_bytes(free_room())} of {kind} /dev/shm")


def _settings() -> Check:
    try:
        settings = load_settings()
    except InvalidSetting as error:
        return Check("settings", "error", str(error))
    values = []
    for name, value in sorted(vars(settings).items()):
        shown = "not set" if value is None else value
        values.append(f"{name}: {shown}")
    found = ", ".join(values)
    if settings.enabled:
        return Check("settings", "ok", found)
    fix = "No mounts are emitted. Set enabled to true, unless the cluster injects its own."
    return Check("settings", "error", f"{found}. {fix}")
