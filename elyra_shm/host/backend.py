"""Reading from a Kubeflow Pipelines backend, with a runtime configuration's own login."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar
from urllib.parse import quote as in_url

from elyra_shm.deadline import within
from elyra_shm.errors import Absent, UserError, quote
from elyra_shm.formats.shapes import Json, dig, records, text
from elyra_shm.host.versions import current_host

_ANSWER_SECONDS = 10
_NEWEST_FIRST = {"sort_by": "created_at desc", "page_size": 5}

T = TypeVar("T")


@dataclass(unsafe_hash=True)
class KfpBackend:
    """Each fault of the backend is a UserError of one line, and Absent for a 404."""

    endpoint: str
    runtime: Any = field(compare=False)
    _problem: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, runtime: Any) -> "KfpBackend":
        backend = cls(runtime.metadata["api_endpoint"].rstrip("/"), runtime)
        if runtime.schema_name != "kfp" or current_host().uses_kfp_v1:
            backend._problem = "Only Kubeflow Pipelines v2 can be asked how a step ended."
        return backend

    def health(self) -> object:
        # Not through kfp.Client, whose model of this reply drops the version.
        return self._get("apis/v2beta1/healthz").json()

    def names_of(self, description: str) -> list[str]:
        wanted = {"key": "description", "operation": "IS_SUBSTRING", "stringValue": description}
        options = {"filter": json.dumps({"predicates": [wanted]}), **_NEWEST_FIRST}
        found = self._ask(lambda: self._client.list_pipelines(**options).to_dict())
        return [text(each, "display_name") for each in records(found, "pipelines")]

    def runs_in(self, experiment: str) -> list[Json]:
        def ask() -> list[Json]:
            try:
                found = self._client.get_experiment(experiment_name=experiment)
            except ValueError:  # there is none
                return []
            runs = self._client.list_runs(experiment_id=found.experiment_id, **_NEWEST_FIRST)
            return records(runs.to_dict(), "runs")

        return self._ask(ask)

    def run(self, run_id: str) -> Json:
        return dict(self._ask(lambda: self._client.get_run(run_id).to_dict()))

    def workflow(self, run_id: str) -> Json:
        def ask() -> Json:
            reply = self._get(f"apis/v1beta1/runs/{in_url(run_id, safe='')}").json()
            stored = dig(reply, "pipeline_runtime")
            manifest = text(stored, "workflow_manifest") or text(stored, "pipeline_manifest")
            return dict(json.loads(manifest or "{}"))

        return self._ask(ask)

    def spec(self, pipeline_id: str, version_id: str) -> Json:
        version = self._ask(lambda: self._client.get_pipeline_version(pipeline_id, version_id))
        return dict(version.pipeline_spec or {})

    def log(self, run_id: str, namespace: str, pod: str) -> Iterator[bytes]:
        route = f"apis/v1alpha1/runs/{in_url(run_id, safe='')}/nodes/{in_url(pod, safe='')}/log"
        try:
            reply = self._ask(lambda: self._get(route))
        except Absent:  # Kubeflow's UI server does not forward that route, and has its own
            query = {"podname": pod, "podnamespace": namespace, "runid": run_id}
            reply = self._ask(lambda: self._get("k8s/pod/logs", **query))
        with reply:
            yield from reply.iter_content(2**16)

    def _ask(self, question: Callable[[], T]) -> T:
        if self._problem:  # or each pipeline in a folder would wait for it again
            raise UserError(self._problem)
        from elyra.pipeline.kfp.kfp_authentication import AuthenticationError
        from kfp_server_api import ApiException
        from urllib3.exceptions import HTTPError

        subject = f"The KFP backend of runtime configuration {quote(self.runtime.display_name)}"
        try:
            return within(_ANSWER_SECONDS, question)
        # Never the error's own text, which may quote a token. Those of requests are OSErrors.
        except (AuthenticationError, ApiException, HTTPError, OSError, ValueError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            status = status or getattr(error, "status", None)
            if status == 404:
                raise Absent(f"{subject} does not have it (404).") from None
            if status in (401, 403) or isinstance(error, AuthenticationError):
                raise UserError(f"{subject} refused its login. Check its credentials.") from None
            if status or isinstance(error, ValueError):
                raise UserError(f"{subject} gave an error ({status or 'no JSON'}).") from None
            how = f"gave {error}" if isinstance(error, TimeoutError) else "cannot be reached"
            self._problem = f"{subject} {how}. Check its API endpoint."
            raise UserError(self._problem) from None

    @cached_property
    def _login(self) -> Json:
        from elyra.pipeline.kfp.kfp_authentication import KFPAuthenticator

        settings = self.runtime.metadata
        login: Json = KFPAuthenticator().authenticate(
            self.endpoint,
            auth_type_str=settings.get("auth_type"),
            runtime_config_name=self.runtime.name,
            auth_parm_1=settings.get("api_username"),
            auth_parm_2=settings.get("api_password"),
        )
        return login

    @cached_property
    def _client(self) -> Any:
        import kfp

        backend = self

        class Client(kfp.Client):  # type: ignore[misc]
            def get_kfp_healthz(self) -> object:  # its own logs tracebacks for 25 s on a refusal
                return SimpleNamespace(multi_user=dig(backend.health(), "multi_user"))

        names = ("cookies", "credentials", "existing_token", "ssl_ca_cert")
        login = {name: self._login.get(name) for name in names}
        return Client(self.endpoint, namespace=self.runtime.metadata.get("user_namespace"), **login)

    def _get(self, route: str, **query: str) -> Any:
        import requests
        from kubernetes.client import Configuration

        login = self._login
        token = login.get("existing_token")
        if login.get("credentials"):
            login["credentials"].refresh_api_key_hook(holder := Configuration())
            token = holder.api_key["authorization"]
        reply = requests.get(
            f"{self.endpoint}/{route}",
            params=query,
            headers={"Cookie": login.get("cookies"), "Authorization": token and f"Bearer {token}"},
            verify=login.get("ssl_ca_cert") or True,
            timeout=_ANSWER_SECONDS + 1,
            stream=True,
        )
        reply.raise_for_status()
        return reply
