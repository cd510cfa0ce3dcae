"""Reading a runtime configuration's bucket, with Elyra's own storage client."""

import logging
import threading
from collections.abc import Callable
from concurrent import futures
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any, TypeVar

import urllib3
from elyra.util.cos import CosClient
from minio.error import S3Error

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.usage.reports import BadReport

_ANSWER_SECONDS = 10
_WRONG_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch")

T = TypeVar("T")


class RuntimeBucket:
    """A runtime configuration's bucket. Every failure is a UserError of one line."""

    def __init__(self, runtime: Any) -> None:
        self._runtime = runtime
        self._name = runtime.metadata["cos_bucket"]
        silent = logging.Logger(__name__, logging.CRITICAL)  # Elyra logs each error's traceback
        self._minio = self._ask(lambda: _ReadingClient(runtime, log=silent).minio)

    def first_keys(self, prefix: str, count: int) -> list[str]:
        # The public list_objects always asks for a thousand keys.
        def ask() -> list[str]:
            found = self._minio._list_objects(
                bucket_name=self._name, prefix=prefix, max_keys=count, encoding_type="url"
            )
            return [each.object_name for each in islice(found, count)]

        return self._ask(ask)

    def read(self, key: str, count: int) -> tuple[bytes, float]:
        def ask() -> tuple[bytes, float]:
            try:
                reply = self._minio.get_object(bucket_name=self._name, object_name=key)
            except (S3Error, ValueError) as error:  # it has just expired, or its key is odd
                raise BadReport(f"it cannot be read ({_code(error)})") from None
            with reply:
                # Both by the storage's clock, so that ours and the pod's do not matter.
                now, written = (reply.headers.getlist(n)[0] for n in ("Date", "Last-Modified"))
                age = parsedate_to_datetime(now) - parsedate_to_datetime(written)
                return reply.read(count, decode_content=False), age.total_seconds()

        return self._ask(ask)

    def _ask(self, question: Callable[[], T]) -> T:
        """Wait in another thread, as a socket's time-out bounds neither DNS nor a slow reply."""
        answer: futures.Future[T] = futures.Future()

        def work() -> None:
            try:
                answer.set_result(question())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            return answer.result(_ANSWER_SECONDS)
        except BadReport:
            raise
        except Exception as error:  # Minio, urllib3 and Elyra each have many kinds
            raise UserError(
                f"The object storage of runtime configuration {quote(self._runtime.name)} "
                f"{self._explain(error)}"
            ) from None

    def _explain(self, error: Exception) -> str:
        # Never the error's own text, which may quote the access key.
        if isinstance(error, futures.TimeoutError):
            return f"gave no answer in {_ANSWER_SECONDS} s. Check its endpoint."
        if isinstance(error, urllib3.exceptions.HTTPError):
            return (
                f"cannot be reached ({_code(getattr(error, 'reason', error))}). Check its endpoint."
            )
        if isinstance(error, _NoBucket) or _code(error) == "NoSuchBucket":
            return f"has no bucket {quote(self._name)}. Check its name, or run the pipeline first."
        if _code(error) in (*_WRONG_CREDENTIALS, "AccessDenied"):
            return f"refused its credentials ({_code(error)}). Check its username and password."
        return f"cannot be read ({_code(error)}). Check its endpoint, bucket and credentials."


class _NoBucket(Exception):
    pass


class _ReadingClient(CosClient):  # type: ignore[misc]
    """Elyra's client, which otherwise creates a missing bucket and waits half an hour."""

    @property
    def client(self) -> Any:
        return self.minio

    @client.setter
    def client(self, minio: Any) -> None:
        def make_bucket(*_: object, **__: object) -> None:
            raise _NoBucket

        minio.make_bucket = make_bucket
        minio._http.connection_pool_kw.update(timeout=_ANSWER_SECONDS + 1, retries=urllib3.Retry(1))
        self.minio = minio


def _code(error: object) -> str:
    return printable(str(error.code)[:60]) if isinstance(error, S3Error) else type(error).__name__
