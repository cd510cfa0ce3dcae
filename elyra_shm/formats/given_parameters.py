"""Giving a pipeline's parameters the values that a user typed, for one run."""

import copy
import math
from collections.abc import Mapping

from elyra_shm.errors import UserError, quote
from elyra_shm.formats.shapes import Json, text
from elyra_shm.formats.variables import parameters_of

# Elyra writes a value unescaped into Python, and from there into a list in a shell command.
_UNSAFE = "\"'\\;"
_BOOLEANS = {"true": True, "false": False}
_FORMS = {"Integer": "a whole number", "Float": "a number", "Bool": "true or false"}


def with_parameters(document: Json, typed: Mapping[str, str]) -> Json:
    """Return a copy of a document in which parameters have these values, or raise UserError."""
    document = copy.deepcopy(document)
    parameters = {text(each, "name").strip(): each for each in parameters_of(document)}
    for name, value in typed.items():
        if name not in parameters:
            known = ", ".join(map(quote, parameters)) or "none"
            raise UserError(f"The pipeline has no parameter {quote(name)}. It has {known}.")
        kind = text(parameters[name], "default_value", "type")
        parameters[name]["value"] = _read(name, kind, value.strip())
    return document


def _read(name: str, kind: str, typed: str) -> object:
    if kind not in _FORMS:
        return _checked_text(name, typed)
    try:
        if kind == "Bool":
            return _BOOLEANS[typed.lower()]
        number = int(typed) if kind == "Integer" else float(typed)
        if math.isfinite(number):
            return number
    except (KeyError, ValueError, OverflowError):
        pass
    raise UserError(f"The parameter {quote(name)} takes {_FORMS[kind]}, not {quote(typed)}.")


def _checked_text(name: str, typed: str) -> str:
    if not typed:
        raise UserError(
            f"The parameter {quote(name)} has no value, and Elyra would use its default. "
            "Give a value, or leave it out."
        )
    if not typed.isprintable() or set(typed) & set(_UNSAFE):
        raise UserError(
            f"Elyra cannot pass on the value of the parameter {quote(name)}. Write it on one "
            "line, with no quote, backslash or semicolon."
        )
    return typed
