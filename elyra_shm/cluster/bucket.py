"""A runtime configuration's bucket. Elyra's own client would create a missing one."""

import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import TypeVar
from urllib.parse import urlparse
from xml.etree.ElementTree import ParseError

import certifi
import urllib3
from minio import Minio
from minio.commonconfig import CopySource
from minio.credentials.providers import IamAwsProvider, StaticProvider
from minio.error import MinioException, S3Error

from elyra_shm.deadline import within
from elyra_shm.errors import Absent, UserError, printable, quote

ANSWER_SECONDS = 10
#: How many requests the callers make at once.
CONNECTIONS = 8

_COPY_SECONDS = 3600  # the storage answers only when it has copied the object, or a part of it
_WRONG_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "AccessDenied")
_NOT_TO_BE_HAD = ("NoSuchKey", "NoSuchBucket", "AccessDenied", "InvalidObjectState")
# Minio raises ValueError for a bad name or a refused web identity, and ParseError for a web page.
_FAULTS = (MinioException, urllib3.exceptions.HTTPError, OSError, ValueError, ParseError)

T = TypeVar("T")


class NoBucket(UserError):
    """The bucket does not exist, as before a runtime's first run."""


@dataclass(frozen=True)
class Stored:
    """An object in a listing."""

    key: str
    size: int
    #: It changes whenever the content does.
    etag: str
    #: In seconds since 1970, by the storage's clock.
    modified: float


class Bucket:
    """Each fault of the storage is a UserError of one line."""

    def __init__(self, settings: Mapping[str, str], runtime_name: str) -> None:
        """Take the `metadata` of an Elyra runtime configuration, and its name for messages."""
        self.name = settings["cos_bucket"]
        self._settings = settings
        self._subject = f"The object storage of runtime configuration {quote(runtime_name)}"
        try:
            self._minio = self._client(ANSWER_SECONDS + 1)
        except (KeyError, ValueError):
            raise UserError(f"{self._subject} lacks a valid endpoint or credentials.") from None

    def listing(self, prefix: str, most: int) -> list[Stored]:
        """Return the first objects whose keys start with the prefix, in the order of their keys."""

        def ask() -> list[Stored]:
            found = self._minio.list_objects(bucket_name=self.name, prefix=prefix, recursive=True)
            return [
                Stored(
                    str(each.object_name),
                    each.size or 0,
                    each.etag or "",
                    each.last_modified.timestamp() if each.last_modified else 0,
                )
                for each in islice(found, most)
            ]

        return self._ask(ask)

    def read(self, key: str, most_bytes: int, offset: int = 0) -> tuple[bytes, float]:
        """Return an object's bytes from the offset on, and its age in seconds, or raise Absent."""

        def ask() -> tuple[bytes, float]:
            try:
                reply = self._minio.get_object(
                    bucket_name=self.name, object_name=key, offset=offset
                )
            except (S3Error, ValueError) as error:  # it has just expired, or its key is odd
                if isinstance(error, S3Error) and error.code not in _NOT_TO_BE_HAD:
                    raise
                raise Absent(f"it cannot be read ({_code(error)})") from None
            with reply:
                # Both by the storage's clock, so that ours and the pod's do not matter.
                now = parsedate_to_datetime(reply.headers.getlist("Date")[0])
                written = parsedate_to_datetime(reply.headers["Last-Modified"])
                return reply.read(most_bytes), (now - written).total_seconds()

        return self._ask(ask)

    def write_json(self, key: str, content: bytes, seconds: float) -> None:
        """Store an object, and wait no longer than this."""

        def ask() -> None:
            self._minio.put_object(
                bucket_name=self.name,
                object_name=key,
                data=io.BytesIO(content),
                length=len(content),
                content_type="application/json",
            )

        self._ask(ask, seconds)

    def copy(self, source: Stored, key: str) -> None:
        """Have the storage copy an object, if it is still as listed. Minio splits a large one."""
        origin = CopySource(bucket_name=self.name, object_name=source.key, match_etag=source.etag)

        def ask() -> None:
            client = self._client(_COPY_SECONDS)
            client.copy_object(bucket_name=self.name, object_name=key, source=origin)

        self._ask(ask, _COPY_SECONDS)

    def _client(self, timeout: float) -> Minio:
        url = urlparse(self._settings["cos_endpoint"])
        pool = urllib3.PoolManager(
            timeout=timeout,
            retries=urllib3.Retry(1),
            maxsize=CONNECTIONS,
            ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
        )
        return Minio(
            endpoint=url.netloc,
            secure=url.scheme == "https",
            credentials=_credentials(self._settings),
            http_client=pool,
        )

    def _ask(self, question: Callable[[], T], seconds: float | None = None) -> T:
        try:
            return within(seconds or ANSWER_SECONDS, question)
        except Absent:
            raise
        except _FAULTS as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> UserError:
        # Never the error's own text, which may quote the access key.
        code = _code(getattr(error, "reason", error))
        if code == "NoSuchBucket":
            return NoBucket(
                f"{self._subject} has no bucket {quote(self.name)}. "
                "Check its name, or run the pipeline first."
            )
        if isinstance(error, TimeoutError):
            problem = f"gave {error}. Check its endpoint."
        elif isinstance(error, urllib3.exceptions.HTTPError):
            problem = f"cannot be reached ({code}). Check its endpoint."
        elif code in _WRONG_CREDENTIALS:
            problem = f"refused its credentials ({code}). Check its username and password."
        else:
            problem = f"gave an error ({code}). Check its endpoint, bucket and credentials."
        return UserError(f"{self._subject} {problem}")


def _credentials(settings: Mapping[str, str]) -> IamAwsProvider | StaticProvider:
    if settings.get("cos_auth_type") != "AWS_IAM_ROLES_FOR_SERVICE_ACCOUNTS":
        return StaticProvider(settings["cos_username"], settings["cos_password"])
    if not os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE"):  # Minio would ask the machine's own role
        raise ValueError("no web identity")
    return IamAwsProvider()


def _code(error: object) -> str:
    if isinstance(error, S3Error):
        return printable(str(error.code)[:60])
    return type(error).__name__
