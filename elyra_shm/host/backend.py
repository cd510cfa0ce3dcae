"""Asking a Kubeflow Pipelines backend whether it knows emptyDir mounts."""

from __future__ import annotations

import contextlib
import queue
import threading
from typing import Any

import requests

from elyra_shm.errors import quote
from elyra_shm.files.shapes import text
from elyra_shm.installed import release

_EMPTY_DIR_SINCE = (2, 3)
_PATIENCE_SECONDS = 4


def problem(backend_version: str | None) -> str | None:
    """Why a backend cannot run a task with a mount. One of unknown version gets its chance."""
    known = release(backend_version or "")
    if not known or known >= _EMPTY_DIR_SINCE:
        return None
    return (
        f"The Kubeflow Pipelines backend is version {quote(backend_version)}, and shared memory "
        "needs 2.3 or later: each sized step would fail to start. Upgrade the backend, or set "
        "shared memory to off."
    )


def version(runtime_config: str) -> str | None:
    """What the backend of a runtime configuration says it is; None if it does not say in time."""
    from elyra.metadata.manager import MetadataManager

    settings = MetadataManager(schemaspace="runtimes").get(runtime_config).metadata
    answers: queue.Queue[str | None] = queue.Queue()

    def ask() -> None:
        answer = None
        # Whatever fails here fails again on submit, where Elyra explains it.
        with contextlib.suppress(Exception):
            answer = _ask(runtime_config, settings)
        answers.put(answer)

    # A thread, because logging in has no time-out and a reply can trickle.
    threading.Thread(target=ask, daemon=True).start()
    try:
        return answers.get(timeout=_PATIENCE_SECONDS)
    except queue.Empty:
        return None


def _ask(runtime_config: str, settings: dict[str, Any]) -> str | None:
    from elyra.pipeline.kfp.kfp_authentication import KFPAuthenticator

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
    ).json()
    return text(reply, "tag_name") or text(reply, "apiServerTagName") or None


def _headers(login: dict[str, Any]) -> dict[str, str]:
    headers = {"Cookie": login["cookies"]} if login.get("cookies") else {}
    token = login.get("existing_token")
    if login.get("credentials"):
        from kubernetes.client import Configuration

        holder = Configuration()
        login["credentials"].refresh_api_key_hook(holder)
        token = holder.api_key["authorization"]
    return headers | ({"Authorization": f"Bearer {token}"} if token else {})
