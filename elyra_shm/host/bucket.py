"""Reading a runtime configuration's bucket. Elyra's own client would create a missing one."""

import os
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlparse

import certifi
import urllib3
from minio import Minio
from minio.credentials.providers import IamAwsProvider, StaticProvider
from minio.error import MinioException, S3Error

from elyra_shm.deadline import within
from elyra_shm.errors import UserError, printable, quote
from elyra_shm.usage.reports import BadReport

_ANSWER_SECONDS = 10
_WRONG_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "AccessDenied")

T = TypeVar("T")


class RuntimeBucket:
    """A runtime configuration's bucket. Each fault of the storage is a UserError of one line."""

    def __init__(self, runtime: Any) -> None:
        settings = runtime.metadata
        self._subject = f"The object storage of runtime configuration {quote(runtime.display_name)}"
        self._name = settings["cos_bucket"]
        self._problem: str | None = None
        pool = urllib3.PoolManager(
            timeout=_ANSWER_SECONDS + 1,
            retries=urllib3.Retry(1),
            maxsize=8,
            ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
        )
        try:
            url = urlparse(settings["cos_endpoint"])
            self._minio = Minio(
                endpoint=url.netloc,
                secure=url.scheme == "https",
                credentials=_credentials(settings),
                http_client=pool,
            )
        except (KeyError, ValueError):
            raise UserError(f"{self._subject} lacks a valid endpoint or credentials.") from None

    def first_keys(self, prefix: str, count: int) -> list[str]:
        def ask() -> list[str]:
            found = self._minio.list_objects(bucket_name=self._name, prefix=prefix)
            return [str(each.object_name) for each in islice(found, count)]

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
                return reply.read(count), age.total_seconds()

        return self._ask(ask)

    def _ask(self, question: Callable[[], T]) -> T:
        if not self._problem:  # or each step of each pipeline would wait for it again
            try:
                return within(_ANSWER_SECONDS, question)
            # Minio raises ValueError for a bad bucket name, and for a refused web identity.
            except (MinioException, urllib3.exceptions.HTTPError, OSError, ValueError) as error:
                self._problem = f"{self._subject} {self._explain(error)}"
        raise UserError(self._problem)

    def _explain(self, error: Exception) -> str:
        # Never the error's own text, which may quote the access key.
        code = _code(getattr(error, "reason", error))
        if isinstance(error, TimeoutError):
            return f"gave {error}. Check its endpoint."
        if isinstance(error, urllib3.exceptions.HTTPError):
            return f"cannot be reached ({code}). Check its endpoint."
        if code == "NoSuchBucket":
            return f"has no bucket {quote(self._name)}. Check its name, or run the pipeline first."
        if code in _WRONG_CREDENTIALS:
            return f"refused its credentials ({code}). Check its username and password."
        return f"cannot be read ({code}). Check its endpoint, bucket and credentials."


def _credentials(settings: dict[str, str]) -> IamAwsProvider | StaticProvider:
    if settings.get("cos_auth_type") != "AWS_IAM_ROLES_FOR_SERVICE_ACCOUNTS":
        return StaticProvider(settings["cos_username"], settings["cos_password"])
    if not os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE"):  # Minio would ask the machine's own role
        raise ValueError("no web identity")
    return IamAwsProvider()


def _code(error: object) -> str:
    return printable(str(error.code)[:60]) if isinstance(error, S3Error) else type(error).__name__
