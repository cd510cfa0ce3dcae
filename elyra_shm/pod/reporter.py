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

from elyra_shm.pod.outcome import REPORT_FORMAT, REPORT_VERSION, is_ram_short

_LAST_UPLOAD_SECONDS = 4  # the step's shell waits 6 s for us
# A report is stored again when the step is a tenth older, within these bounds.
_SHORTEST_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 60
_NOTABLE_GROWTH = 1.1
_LONGEST_NAME = 200  # as in the schema
_LONGEST_NAME_IN_KEY = 80
_COUNTDOWN_FROM = 10**13  # milliseconds since 1970


class Reporter:
    """Stores one run's report again and again, in a thread, so that S3 never delays a sample."""

    def __init__(self, step: dict[str, Any]) -> None:
        started = time.time()
        self._step = step
        run = os.environ.get("ELYRA_RUN_NAME", "unknown")[:_LONGEST_NAME]
        attempt = (os.environ.get("KFP_POD_NAME") or os.uname().nodename)[:_LONGEST_NAME]
        self._names = {
            "format": REPORT_FORMAT,
            "version": REPORT_VERSION,
            "run": run,
            "attempt": attempt,
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        }
        self._key = report_key(step["folder"], started, run, attempt)
        self._latest: dict[str, Any] = {}
        self._client: Any = None
        self._due = threading.Event()
        self._problem: str | None = "no answer"
        self._thread = threading.Thread(target=self._keep_storing, daemon=True)
        self._thread.start()

    def update(self, facts: dict[str, Any]) -> None:
        """Store the facts if they are news, or if it is time to show that the step still lives."""
        last = self._latest
        seconds = facts["seconds"]
        is_due = not last or seconds >= last["next_seconds"]
        if is_due or _is_news(facts, last):
            wait = min(max(seconds / 10, _SHORTEST_WAIT_SECONDS), _LONGEST_WAIT_SECONDS)
            self._send(facts, round(seconds + wait, 1))

    def finish(self, facts: dict[str, Any]) -> str | None:
        """Store the last report. Return why that failed, or None."""
        self._send(facts, None)
        self._thread.join(_LAST_UPLOAD_SECONDS)
        return self._problem

    def _send(self, facts: dict[str, Any], next_seconds: float | None) -> None:
        self._latest = {**self._names, **facts, "next_seconds": next_seconds}
        self._due.set()

    def _keep_storing(self) -> None:
        while self._due.wait():
            self._due.clear()
            report = self._latest
            problem = self._store(report)
            is_last = report["next_seconds"] is None
            if is_last:
                self._problem = problem
                return

    def _store(self, report: dict[str, Any]) -> str | None:
        """Store a report. Return why that failed, or None."""
        data = json.dumps(report, separators=(",", ":")).encode()
        try:
            self._client = self._client or _storage_client(self._step["endpoint"])
            self._client.put_object(
                bucket_name=self._step["bucket"],
                object_name=self._key,
                data=io.BytesIO(data),
                length=len(data),
                content_type="application/json",
            )
        except Exception as error:
            return type(error).__name__  # only its name, as its text may quote a credential
        return None


def report_key(folder: str, started: float, run: str, attempt: str) -> str:
    """Return a report's key. S3 lists keys in order, so a countdown puts the newest first."""
    countdown = _COUNTDOWN_FROM - int(started * 1000)
    return f"{folder}{countdown:013}_{_for_key(run)}_{_for_key(attempt)}.json"


def _for_key(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]+", "-", name)[-_LONGEST_NAME_IN_KEY:]


def _is_news(facts: dict[str, Any], last: dict[str, Any]) -> bool:
    """Return whether a reader would be misled by the last report, were we killed now."""
    states = ("outcome", "maybe_refused_bytes", "stood_still", "ended_as_hung")
    has_changed = any(facts[name] != last[name] for name in states)
    peaks = ("peak_bytes", "ram_peak_bytes")
    has_grown = any(facts[name] > _NOTABLE_GROWTH * last[name] for name in peaks)
    has_neared_limit = is_ram_short(facts) and not is_ram_short(last)
    return has_changed or has_grown or has_neared_limit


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
