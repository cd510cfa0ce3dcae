"""Turning a user's file into text and back: UTF-8, UTF-16 or UTF-32, with or without a BOM."""

import codecs
import json

_BIG_ENDIAN_MARKS = (codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def encoding_of(start: bytes) -> str:
    """Return the codec for a file that starts with these bytes. Four are enough.

    The codec drops a byte order mark.
    """
    return json.detect_encoding(start)


def decode(data: bytes, errors: str = "strict") -> str:
    """Return a file's text, without its byte order mark. `errors` is as for `bytes.decode`.

    >>> decode("size".encode("utf-16"))
    'size'
    """
    return data.decode(encoding_of(data), errors)


def encode_like(text: str, original: bytes) -> bytes:
    """Encode text as the original file is encoded, with its byte order mark if it has one."""
    encoding = encoding_of(original)
    if original.startswith(_BIG_ENDIAN_MARKS):
        # Python would write a little-endian mark.
        return f"\ufeff{text}".encode(f"{encoding}-be")
    return text.encode(encoding)
