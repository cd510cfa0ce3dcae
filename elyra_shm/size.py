"""Sizes: how they are read from people, Kubernetes and Docker, and how they are written."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from elyra_shm.errors import UserError, quote
from elyra_shm.units import GB, GIB, MB, MIB, format_bytes

#: What a container has at /dev/shm when nothing is mounted there.
CONTAINER_DEFAULT = 64 * MIB
SMALLEST = MB
LARGEST = 64 * 2**40

_LONGEST_TEXT = 100
_VALID_FORMS = "Use a size such as 512Mi, 2GB or 1.5 (GB), or auto, or off."
#: Elyra's field has always meant GB.
_DEFAULT_UNIT = "g"

# Kubernetes' own spelling, largest first.
_SUFFIXES = {
    "Ti": 2**40, "T": 10**12, "Gi": GIB, "G": GB, "Mi": MIB, "M": MB, "Ki": 2**10, "k": 10**3,
}  # fmt: skip
_TYPED_UNITS = {
    "b": 1,
    **{suffix.lower(): factor for suffix, factor in _SUFFIXES.items()},
    **{suffix.lower() + "b": factor for suffix, factor in _SUFFIXES.items()},
}
_KUBERNETES_UNITS: dict[str, int | Fraction] = {
    **_SUFFIXES,
    "": 1, "Pi": 2**50, "P": 10**15, "Ei": 2**60, "E": 10**18,
    "m": Fraction(1, 10**3), "u": Fraction(1, 10**6), "n": Fraction(1, 10**9),
}  # fmt: skip

_SPACE = re.compile(r"[\s\u200b\u2060\ufeff]+")
_TYPED = re.compile(r"(?P<number>[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?P<unit>[a-z]*)")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_KUBERNETES = re.compile(
    r"\+?(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)"
    r"(?:(?P<exponent>[eE][+-]?[0-9]{1,2})|(?P<unit>[a-zA-Z]*))"
)


class InvalidSize(UserError):
    """A value that is not a size. The message quotes it and shows valid forms."""


class Size:
    """An amount of shared memory, or `auto` (no limit), or `off` (no mount). Immutable.

    It takes text, a number of GB or another Size, and raises InvalidSize for anything else.

    >>> Size("1,5 GiB").quantity
    '1536Mi'
    >>> Size("512mb").bytes
    512000000
    >>> print(Size(2))
    2 GB (1.86 GiB)
    """

    __slots__ = ("_value",)
    _value: int | str

    def __init__(self, value: Size | str | float) -> None:
        meaning = value._value if isinstance(value, Size) else _read_typed(value, _DEFAULT_UNIT)
        if meaning is None:
            raise InvalidSize(f"{quote(value)} sets no size. {_VALID_FORMS}")
        self._value = meaning

    @staticmethod
    def parse(stored: object) -> Size | None:
        """Read any JSON value that a pipeline stores; None if it leaves the size unset.

        Raises InvalidSize for a value that is not a size.

        >>> Size.parse({"size": 512, "units": "Mi"})
        Size('512Mi')
        >>> Size.parse("") is None
        True
        """
        meaning = _read_typed(*_unwrap(stored))
        if meaning is None:
            return None
        return Size(meaning if isinstance(meaning, str) else f"{meaning}B")

    @property
    def bytes(self) -> int | None:
        """Whole bytes; None for `auto` and `off`."""
        return self._value if isinstance(self._value, int) else None

    @property
    def quantity(self) -> str | None:
        """The Kubernetes quantity, in the largest exact unit; None for `auto` and `off`."""
        if self.bytes is None:
            return None
        suffix = _largest_exact_suffix(self.bytes)
        return f"{self.bytes // _KUBERNETES_UNITS[suffix]}{suffix}"

    @property
    def is_auto(self) -> bool:
        return self._value == "auto"

    @property
    def is_off(self) -> bool:
        return self._value == "off"

    def __str__(self) -> str:
        if isinstance(self._value, str):
            return self._value
        binary = format_bytes(self._value)
        decimal = format_bytes(self._value, binary=False)
        return f"{binary} ({decimal})" if _is_binary(self._value) else f"{decimal} ({binary})"

    def __repr__(self) -> str:
        return f"Size({spelling(self)!r})"

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, Size) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)


def spelling(size: Size) -> str:
    """Return the text to type for a size. Bytes get a B, since a bare number means GB."""
    quantity = size.quantity
    if quantity is None:
        return str(size)
    return f"{quantity}B" if quantity.isdigit() else quantity


def lacks_unit(stored: object) -> bool:
    """Whether a valid stored value is a number that means GB only because nothing says else."""
    value, units = _unwrap(stored)
    ends_in_unit = _squeeze(str(value))[-1:].isalpha()
    return not ends_in_unit and _squeeze(str(units)) == _DEFAULT_UNIT


def round_up_to_mib(amount: int | Fraction) -> int:
    """Return the bytes of the smallest whole number of MiB that holds the amount."""
    return math.ceil(Fraction(amount, MIB)) * MIB


def format_exact_unit(count: int) -> str:
    """Like format_bytes, in the family of units that the amount was written in."""
    return format_bytes(count, binary=_is_binary(count))


def kubernetes_amount(quantity: object) -> Fraction | None:
    """Return the bytes that Kubernetes reads in a quantity; None if it refuses it."""
    text = str(quantity)
    match = _KUBERNETES.fullmatch(text) if len(text) <= _LONGEST_TEXT else None
    if not match:
        return None
    parts = match.groupdict(default="")
    if parts["unit"] not in _KUBERNETES_UNITS:
        return None
    return Fraction(parts["number"] + parts["exponent"]) * _KUBERNETES_UNITS[parts["unit"]]


def from_kubernetes(size_limit: object) -> Size:
    """Read an emptyDir's sizeLimit as Kubernetes does: `m` is milli, and case matters."""
    amount = Fraction(0) if size_limit is None else kubernetes_amount(size_limit)
    fix = "Write it as 512Mi or 2G, or run `elyra-shm set` on the file."
    if amount is None:
        raise InvalidSize(f"Kubernetes refuses the quantity {quote(size_limit)}. {fix}")
    if amount == 0:
        return Size("auto")
    if not SMALLEST <= amount <= LARGEST:
        milli = " (its m means milli)" if str(size_limit).endswith("m") else ""
        raise InvalidSize(
            f"Kubernetes reads {quote(size_limit)} as {float(amount):g} bytes{milli}, "
            f"which is outside 1 MB to 64 TiB. {fix}"
        )
    return Size(f"{math.ceil(amount)}B")


def from_docker(typed: str) -> Size | None:
    """Read --shm-size as Docker does: every unit is binary, and a bare number is bytes."""
    text = _squeeze(typed)
    if text in ("", "auto", "off"):
        return Size.parse(text)
    number, unit = _split(text, typed)
    if number == 0:
        return None
    factor = 1 if unit in ("", "b") else _TYPED_UNITS[f"{unit[0]}i"]
    fix = "As in Docker, a bare number is bytes. Use a size such as 512m or 12gb."
    return Size(f"{_whole_bytes(number * factor, quote(typed), fix)}B")


def _largest_exact_suffix(count: int) -> str:
    """Return the largest suffix in which the amount is a whole number, or "" for bytes."""
    return next((suffix for suffix, factor in _SUFFIXES.items() if count % factor == 0), "")


def _is_binary(count: int) -> bool:
    return _largest_exact_suffix(count).endswith("i")


def _squeeze(text: str) -> str:
    """Return the text in lower case, with no white space."""
    return _SPACE.sub("", text).lower()


def _unwrap(stored: object) -> tuple[object, object]:
    """Return a stored value's size and units."""
    # An object with other keys and no `size` is a typo, and must not pass for "unset".
    if isinstance(stored, dict) and ("size" in stored or stored.keys() <= {"units"}):
        return stored.get("size"), stored.get("units") or _DEFAULT_UNIT
    return stored, _DEFAULT_UNIT


def _read_typed(value: object, units: object) -> int | str | None:
    """Return bytes, "auto", "off", or None for a value that sets nothing."""
    if value is None or value == {}:
        return None
    unit = ""
    if isinstance(value, str):
        text = _squeeze(value)
        if text in ("", "auto", "off"):
            return text or None
        number, unit = _split(text, value)
    elif type(value) is int:  # and not a bool
        number = Fraction(value)
    elif isinstance(value, float) and math.isfinite(value):
        # repr gives the decimal that was stored, not the float's binary neighbour.
        number = Fraction(repr(value))
    else:
        raise _not_a_size(value)
    if number == 0:
        return None
    factor = _TYPED_UNITS.get(unit or _squeeze(str(units)))
    if factor is None:
        raise InvalidSize(f"{quote(value)} has the unknown units {quote(units)}. {_VALID_FORMS}")
    quoted = quote(value)
    if not unit and factor == GB:
        quoted += " (a bare number means GB)"
    return _whole_bytes(number * factor, quoted, _VALID_FORMS)


def _split(text: str, typed: str) -> tuple[Fraction, str]:
    """Return the number and the unit of squeezed text. `typed` is quoted in errors."""
    match = _TYPED.fullmatch(text) if len(text) <= _LONGEST_TEXT else None
    if not match or match["unit"] not in ("", *_TYPED_UNITS):
        raise _not_a_size(typed)
    digits = match["number"]
    if _THOUSANDS.fullmatch(digits):
        as_decimal = digits.replace(",", ".").rstrip("0").rstrip(".")
        as_thousands = digits.replace(",", "")
        raise InvalidSize(
            f"{quote(typed)} is ambiguous: it could be {as_decimal} or {as_thousands}. "
            f"Write it without the comma. {_VALID_FORMS}"
        )
    return Fraction(digits.replace(",", ".")), match["unit"]


def _whole_bytes(amount: Fraction, quoted: str, fix: str) -> int:
    if not SMALLEST <= amount <= LARGEST:
        raise InvalidSize(f"{quoted} is outside 1 MB to 64 TiB. {fix}")
    # 0.1Gi is not a whole number of bytes, and 103Mi reads better than 107374183.
    return int(amount) if amount.denominator == 1 else round_up_to_mib(amount)


def _not_a_size(value: object) -> InvalidSize:
    return InvalidSize(f"{quote(value)} is not a size. {_VALID_FORMS}")
