"""Logging in to a runtime configuration's KFP backend, as Elyra does for a submit."""

import contextlib
import os
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import requests

from elyra_shm.cluster.backend import Backend
from elyra_shm.cluster.connection import BackendError, Connection, Fault, Login
from elyra_shm.errors import UserError
from elyra_shm.formats.shapes import Json
from elyra_shm.host.versions import current_host

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CLIENT_OPTIONS = ("cookies", "credentials", "existing_token", "ssl_ca_cert")


def is_kfp_v2(runtime: Any) -> bool:
    return runtime.schema_name == "kfp" and not current_host().uses_kfp_v1


def backend_of(runtime: Any) -> Backend:
    """Return a runtime configuration's backend. Nothing is asked until it is used."""
    endpoint = runtime.metadata["api_endpoint"].rstrip("/")
    public_endpoint = runtime.metadata.get("public_api_endpoint", endpoint).rstrip("/")
    route = "runs/" if current_host().distribution == "odh-elyra" else "#/runs/details/"
    connection = Connection(endpoint, runtime.display_name, lambda: _log_in(runtime, endpoint))
    return Backend(connection, f"{without_login(public_endpoint)}/{route}")


def without_login(address: str) -> str:
    """Return an address without any user and password, so that it can be shown.

    >>> without_login("https://bob:secret@kfp.example:8080/pipeline")
    'https://kfp.example:8080/pipeline'
    """
    parts = urlsplit(address)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _log_in(runtime: Any, endpoint: str) -> Login:
    """Take the connections and the headers of a kfp.Client, so that we get in wherever it does."""
    if not is_kfp_v2(runtime):
        raise UserError("Only Kubeflow Pipelines v2 can be asked how a step ended.")
    import kfp

    class Client(kfp.Client):  # type: ignore[misc]
        def get_kfp_healthz(self) -> object:
            """Ask nothing. KFP's own logs tracebacks for 25 s if it is refused."""
            return SimpleNamespace(multi_user=False)

    runtime = _as_stored_now(runtime)
    granted = _authenticate(runtime, endpoint)
    options = {name: granted.get(name) for name in _CLIENT_OPTIONS}
    warnings.filterwarnings("ignore", "This client only works with", FutureWarning)
    api = Client(endpoint, **options)._run_api.api_client

    def headers() -> dict[str, str]:
        found = dict(api.default_headers)
        if api.cookie:
            found["Cookie"] = api.cookie
        api.update_params_for_auth(found, [], ["Bearer"])
        return found

    namespace = runtime.metadata.get("user_namespace") or _own_namespace()
    return Login(api.rest_client.pool_manager, headers, namespace)


def _as_stored_now(runtime: Any) -> Any:
    """Read a runtime configuration again, as its user may have renewed the token in it."""
    from elyra.metadata.manager import MetadataManager

    with contextlib.suppress(Exception):  # Elyra's errors for a deleted or broken one share no base
        stored = MetadataManager(schemaspace="runtimes").get(runtime.name)
        if stored.metadata["api_endpoint"] == runtime.metadata["api_endpoint"]:
            return stored
    return runtime


def _authenticate(runtime: Any, endpoint: str) -> Json:
    from elyra.pipeline.kfp.kfp_authentication import AuthenticationError, KFPAuthenticator

    settings = runtime.metadata
    if settings.get("auth_type") == "NO_AUTHENTICATION":
        # Elyra would only look for a login page, and through the proxy that kfp.Client ignores.
        return {"ssl_ca_cert": os.environ.get("KF_PIPELINES_SSL_SA_CERTS")}
    try:
        granted: Json = KFPAuthenticator().authenticate(
            endpoint,
            auth_type_str=settings.get("auth_type"),
            runtime_config_name=runtime.name,
            auth_parm_1=settings.get("api_username"),
            auth_parm_2=settings.get("api_password"),
        )
    except AuthenticationError as error:
        raise BackendError(runtime.display_name, _fault_behind(error)) from None
    return granted


def _fault_behind(error: Exception) -> Fault:
    """Elyra calls whatever goes wrong during a login a failed authentication."""
    if isinstance(error.__context__, requests.exceptions.SSLError):
        return Fault.CERTIFICATE
    if isinstance(error.__context__, requests.RequestException):
        return Fault.UNREACHABLE
    return Fault.LOGIN


def _own_namespace() -> str:
    """Return the workbench's namespace, on which kfp.Client falls back too."""
    try:
        return _OWN_NAMESPACE.read_text().strip()
    except OSError:
        return ""
