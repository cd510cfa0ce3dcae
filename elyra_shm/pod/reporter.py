"""Storing the watcher's report in the runtime's bucket."""

from __future__ import annotations

import io
import json
import os
import re
import threading
import time
from typing import Any
from urllib.parse import urlparse

from elyra_shm.pod.outcome import REPORT_FORMAT, REPORT_VERSION, is_full

_LAST_UPLOAD_SECONDS = 4  # the step's shell waits 6 s for us


class Reporter:
    """Stores one run's report again and again, in a thread, so that S3 never delays a sample."""

    def __init__(self, step: dict[str, Any]) -> None:
        started = time.time()
        self._step = step
        run = os.environ.get("ELYRA_RUN_NAME", "unknown")[:200]
        attempt = (os.environ.get("KFP_POD_NAME") or os.uname().nodename)[:200]
        self._names = {
            "format": REPORT_FORMAT,
            "version": REPORT_VERSION,
            "run": run,
            "attempt": attempt,
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        }
        self._key = report_key(step["folder"], started, run, attempt)
        self._latest: dict[str, Any] = {}
        self._due = threading.Event()
        self._problem: str | None = "no answer"
        self._thread = threading.Thread(target=self._keep_storing, daemon=True)
        self._thread.start()

    def update(self, facts: dict[str, Any]) -> None:
        """Store the facts if they are news, or if it is time to show that the step still lives."""
        last = self._latest
        if not last or _is_news(facts, last) or facts["seconds"] >= last["next_seconds"]:
            wait = min(max(facts["seconds"] / 10, 5), 60)
            self._send(facts, round(facts["seconds"] + wait, 1))

    def finish(self, facts: dict[str, Any]) -> str | None:
        """Store the last report. Return why that failed, or None."""
        self._send(facts, None)
        self._thread.join(_LAST_UPLOAD_SECONDS)
        return self._problem

    def _send(self, facts: dict[str, Any], next_seconds: float | None) -> None:
        self._latest = {**self._names, **facts, "next_seconds": next_seconds}
        self._due.set()

    def _keep_storing(self) -> None:
        client = None
        while self._due.wait():
            self._due.clear()
            report = self._latest
            data = json.dumps(report, separators=(",", ":")).encode()
            try:
                client = client or _storage_client(self._step["endpoint"])
                client.put_object(
                    bucket_name=self._step["bucket"],
                    object_name=self._key,
                    data=io.BytesIO(data),
                    length=len(data),
                    content_type="application/json",
                )
                problem = None
            except Exception as error:  # only its name, as its text may quote a credential
                problem = type(error).__name__
            if report["next_seconds"] is None:
                self._problem = problem
                return


def report_key(folder: str, started: float, run: str, attempt: str) -> str:
    """Return a report's key. S3 lists keys in order, so a countdown puts the newest first."""
    names = (re.sub(r"[^A-Za-z0-9.-]+", "-", name)[-80:] for name in (run, attempt))
    return f"{folder}{10**13 - int(started * 1000):013}_{'_'.join(names)}.json"


def _is_news(facts: dict[str, Any], last: dict[str, Any]) -> bool:
    """Whether a reader would be misled by the last report, were we killed now."""

    def ram_is_short(report: dict[str, Any]) -> bool:
        return is_full(report["ram_bytes"], report["ram_limit_bytes"] or 0)

    states = ("outcome", "maybe_refused_bytes", "stood_still", "ended_as_hung")
    return (
        any(facts[name] != last[name] for name in states)
        or any(facts[name] > 1.1 * last[name] for name in ("peak_bytes", "ram_peak_bytes"))
        or ram_is_short(facts) > ram_is_short(last)
    )


def _storage_client(endpoint: str) -> Any:
    """Return a client with the credentials that Elyra's bootstrapper would choose."""
    import certifi
    import minio
    import urllib3
    from minio.credentials import providers

    credentials: Any
    if {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} <= set(os.environ):
        credentials = providers.EnvAWSProvider()
    elif {"AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"} <= set(os.environ):
        credentials = providers.IamAwsProvider()
    else:
        raise PermissionError
    # Minio's own pool waits five minutes for an answer, six times over.
    pool = urllib3.PoolManager(
        timeout=10,
        retries=urllib3.Retry(2, backoff_factor=0.2, status_forcelist=[500, 502, 503, 504]),
        cert_reqs="CERT_REQUIRED",
        ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
    )
    url = urlparse(endpoint)
    secure = url.scheme == "https"
    return minio.Minio(
        endpoint=url.netloc, secure=secure, credentials=credentials, http_client=pool
    )
