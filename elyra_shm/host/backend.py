"""Asking a Kubeflow Pipelines backend whether it knows emptyDir mounts."""

import logging
import queue
import threading
from dataclasses import dataclass
from typing import Any

import requests

from elyra_shm.errors import printable, quote
from elyra_shm.formats.shapes import dig, text
from elyra_shm.installed import release

_EMPTY_DIR_SINCE = (2, 3)
_PATIENCE_SECONDS = 4

_log = logging.getLogger("elyra_shm")


@dataclass(frozen=True)
class Backend:
    """What a backend's reply shows."""

    #: Whether it can mount an emptyDir; None if its reply does not tell.
    can_mount: bool | None
    #: Its version, or why that could not be had.
    detail: str

    @property
    def problem(self) -> str | None:
        """Why it cannot run a sized task. A backend of unknown version gets its chance."""
        if self.can_mount is not False:
            return None
        return (
            f"The Kubeflow Pipelines backend is version {quote(self.detail)}, and shared memory "
            "needs 2.3 or later: each sized step would fail to start. Upgrade the backend, or set "
            "shared memory to off."
        )


def ask_backend(runtime_config: str) -> Backend:
    """Ask the backend of a runtime configuration what it is, and wait a few seconds at most."""
    answers: queue.Queue[Backend] = queue.Queue()

    def ask() -> None:
        try:
            answers.put(_read(_health(runtime_config)))
        except Exception as error:  # it fails again on submit, where Elyra explains it
            answers.put(Backend(None, f"Asking for it failed: {printable(str(error))[:300]}"))

    # A thread, because logging in has no time-out and a reply can trickle.
    threading.Thread(target=ask, daemon=True).start()
    try:
        backend = answers.get(timeout=_PATIENCE_SECONDS)
    except queue.Empty:
        backend = Backend(None, f"It did not answer within {_PATIENCE_SECONDS} s")
    if backend.can_mount is None:
        _log.warning("elyra-shm cannot tell the KFP backend's version. %s.", backend.detail)
    return backend


def _read(health: object) -> Backend:
    version = text(health, "tag_name") or text(health, "apiServerTagName")
    # Open Data Hub always says "unknown". This key came with KFP 2.14, in that fork too.
    if dig(health, "pipeline_store") is not None:
        return Backend(True, version if release(version) else "2.14 or later")
    if release(version):
        return Backend(release(version) >= _EMPTY_DIR_SINCE, version)
    return Backend(None, f"It calls it {quote(version)}" if version else "Its reply has none")


def _health(runtime_config: str) -> object:
    from elyra.metadata.manager import MetadataManager
    from elyra.pipeline.kfp.kfp_authentication import KFPAuthenticator

    settings = MetadataManager(schemaspace="runtimes").get(runtime_config).metadata
    endpoint = settings["api_endpoint"].rstrip("/")
    login = KFPAuthenticator().authenticate(
        endpoint,
        auth_type_str=settings.get("auth_type"),
        runtime_config_name=runtime_config,
        auth_parm_1=settings.get("api_username"),
        auth_parm_2=settings.get("api_password"),
    )
    # Not through kfp.Client, whose model of this reply drops the version.
    reply = requests.get(
        f"{endpoint}/apis/v2beta1/healthz",
        headers=_headers(login),
        verify=login.get("ssl_ca_cert") or True,
        timeout=_PATIENCE_SECONDS,
    )
    reply.raise_for_status()
    return reply.json()


def _headers(login: dict[str, Any]) -> dict[str, str]:
    headers = {"Cookie": login["cookies"]} if login.get("cookies") else {}
    token = login.get("existing_token")
    if login.get("credentials"):
        from kubernetes.client import Configuration

        holder = Configuration()
        login["credentials"].refresh_api_key_hook(holder)
        token = holder.api_key["authorization"]
    return headers | ({"Authorization": f"Bearer {token}"} if token else {})
