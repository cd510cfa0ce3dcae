"""Requests to a KFP backend: logged in, bounded in time, and with each fault named."""

from __future__ import annotations  # urllib3 1.26 has no BaseHTTPResponse

import contextlib
import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from http import HTTPStatus
from urllib.parse import urlencode

import urllib3

from elyra_shm.deadline import within
from elyra_shm.errors import Absent, UserError, quote
from elyra_shm.formats.shapes import Json

ANSWER_SECONDS = 10

#: How long a backend that gave no answer is left alone, or each file of a folder would wait for it.
_REST_SECONDS = 5
_MOST_REPLY_BYTES = 256 * 2**20
_CHUNK_BYTES = 2**16
#: Once more, as the server may have closed a connection that we kept.
_RETRIES = urllib3.Retry(total=None, connect=0, read=1, other=0, redirect=5)


class Fault(Enum):
    """What went wrong with a request. Each value follows the backend's name in a sentence."""

    UNREACHABLE = "cannot be reached. Check its API endpoint."
    SILENT = "did not answer in time. Check its API endpoint."
    BROKE_OFF = "broke off its reply."
    CERTIFICATE = (
        "has a certificate that is not trusted here, or does not speak TLS. Check its API "
        "endpoint, or name the file of its certificate authority in KF_PIPELINES_SSL_SA_CERTS."
    )
    LOGIN = "refused its login. Check its credentials."
    FORBIDDEN = "does not allow this user to ask that (403). Check its user namespace."
    WEB_PAGE = (
        "answered with a web page, such as a login page. "
        "Check its authentication type and its API endpoint."
    )
    NOT_KFP = "does not answer as Kubeflow Pipelines v2 does. Check its API endpoint."
    ERROR = "gave an error ({status})."


class BackendError(UserError):
    """A request failed. The message never has the server's own text, which may quote a token."""

    def __init__(self, runtime_name: str, fault: Fault, status: int = 0) -> None:
        super().__init__(f"{subject_of(runtime_name)} {fault.value.format(status=status)}")
        self.fault = fault


@dataclass(frozen=True)
class Login:
    """What a request needs to be let in."""

    pool: urllib3.PoolManager
    #: Called for each request, as Kubernetes renews a service account's token.
    headers: Callable[[], Mapping[str, str]]
    #: The user's, which a multi-user backend needs for every list.
    namespace: str = ""


def subject_of(runtime_name: str) -> str:
    return f"The KFP backend of runtime configuration {quote(runtime_name)}"


class Connection:
    """Each fault is a BackendError, and a 404 is Absent. Threads may share one."""

    def __init__(self, endpoint: str, runtime_name: str, log_in: Callable[[], Login]) -> None:
        self.runtime_name = runtime_name
        self._endpoint = endpoint
        self._log_in = log_in
        self._login: Login | None = None
        self._logging_in = threading.Lock()
        self._rests_until = 0.0

    def namespace(self) -> str:
        return self._current_login().namespace

    def json(self, route: str, method: str = "GET", **query: str) -> Json:
        """Return a route's reply, which must be a JSON object."""
        body = bytearray()
        for chunk in self.stream(route, ANSWER_SECONDS, method, **query):
            body += chunk
            if len(body) > _MOST_REPLY_BYTES:
                raise self.error(Fault.NOT_KFP)
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise self.error(Fault.NOT_KFP)
        return reply

    def stream(
        self, route: str, seconds: float, method: str = "GET", **query: str
    ) -> Iterator[bytes]:
        """Yield a route's reply in pieces. It is given this long from its first byte on."""
        url = f"{self._endpoint}/{route}"
        if query:
            url += f"?{urlencode(query)}"
        with self._open(method, url) as reply, _cut_off_after(seconds, reply) as was_cut_off:
            try:
                yield from reply.stream(_CHUNK_BYTES)
            except (urllib3.exceptions.HTTPError, OSError):
                if not was_cut_off.is_set():
                    raise self.error(Fault.BROKE_OFF) from None
            if was_cut_off.is_set():
                raise self.error(Fault.SILENT)

    def error(self, fault: Fault, status: int = 0) -> BackendError:
        return BackendError(self.runtime_name, fault, status)

    def _open(self, method: str, url: str) -> urllib3.BaseHTTPResponse:
        """Return a reply that is no refusal. A login that may have expired is renewed once."""
        login = self._current_login()
        reply = self._send(login, method, url)
        if reply.status == HTTPStatus.UNAUTHORIZED or _is_login_page(reply):
            reply.close()
            reply = self._send(self._current_login(expired=login), method, url)
        if reply.status == HTTPStatus.OK and not _is_login_page(reply):
            return reply
        reply.close()
        if reply.status == HTTPStatus.NOT_FOUND:
            raise Absent(f"{subject_of(self.runtime_name)} does not have it (404).")
        faults: dict[int, Fault] = {
            HTTPStatus.OK: Fault.WEB_PAGE,
            HTTPStatus.UNAUTHORIZED: Fault.LOGIN,
            HTTPStatus.FORBIDDEN: Fault.FORBIDDEN,
        }
        raise self.error(faults.get(reply.status, Fault.ERROR), reply.status)

    def _current_login(self, expired: Login | None = None) -> Login:
        with self._logging_in:
            if self._login is None or self._login is expired:
                with self._faults_named():
                    self._login = within(ANSWER_SECONDS, self._log_in)
            return self._login

    def _send(self, login: Login, method: str, url: str) -> urllib3.BaseHTTPResponse:
        def send() -> urllib3.BaseHTTPResponse:
            return login.pool.request(
                method,
                url,
                headers=login.headers(),
                preload_content=False,
                retries=_RETRIES,
                timeout=ANSWER_SECONDS + 1,
            )

        with self._faults_named():
            return within(ANSWER_SECONDS, send)

    @contextlib.contextmanager
    def _faults_named(self) -> Iterator[None]:
        if time.monotonic() < self._rests_until:
            raise self.error(Fault.SILENT)
        try:
            yield
        except TimeoutError:
            self._rests_until = time.monotonic() + _REST_SECONDS
            raise self.error(Fault.SILENT) from None
        except UserError:
            raise
        except ValueError:  # a header that cannot be sent, such as a token with a line break
            raise self.error(Fault.LOGIN) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            is_tls = isinstance(getattr(error, "reason", error), urllib3.exceptions.SSLError)
            raise self.error(Fault.CERTIFICATE if is_tls else Fault.UNREACHABLE) from None


def _is_login_page(reply: urllib3.BaseHTTPResponse) -> bool:
    """Dex redirects to its page, and OpenShift's proxy shows its own with a 403."""
    is_page = reply.headers.get("Content-Type", "").startswith("text/html")
    return is_page and reply.status in (HTTPStatus.OK, HTTPStatus.FORBIDDEN)


@contextlib.contextmanager
def _cut_off_after(seconds: float, reply: urllib3.BaseHTTPResponse) -> Iterator[threading.Event]:
    """Shut a reply's socket at the deadline. A socket's own time-out never ends one that drips."""
    was_cut_off = threading.Event()
    with socket.socket(fileno=os.dup(reply.fileno())) as connection:

        def cut_off() -> None:
            was_cut_off.set()
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield was_cut_off
        finally:
            timer.cancel()
            timer.join()
