"""The values that are typed after --param."""

import pytest

from elyra_shm.errors import UserError
from elyra_shm.formats.given_parameters import with_parameters
from elyra_shm.formats.variables import parameters_of
from tests.support.pipelines import pipeline


def value_of(kind, typed, name="p"):
    document = pipeline()
    stored = {"name": "p", "default_value": {"type": kind}}
    document["pipelines"][0]["app_data"]["properties"]["pipeline_parameters"] = [stored]
    [parameter] = parameters_of(with_parameters(document, {name: typed}))
    assert "value" not in stored
    return parameter["value"]


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        ("Integer", " 0", 0),
        ("Float", "1e-3", 0.001),
        ("Bool", "False", False),
        ("String", "7", "7"),
    ],
)
def test_a_value_has_its_parameters_type(kind, typed, value):
    assert repr(value_of(kind, typed)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "typed"),
    [
        *[("Integer", "1.5"), ("Integer", "9" * 400), ("Float", "nan"), ("Bool", "1")],
        *[("String", typed) for typed in ("", 'a"b', "it's", "a\\n", "a;b=1", "a\nb")],
    ],
)
def test_a_value_that_would_not_reach_the_step_as_typed_is_refused(kind, typed):
    with pytest.raises(UserError, match="'p'"):
        value_of(kind, typed)


def test_an_unknown_name_is_refused():
    with pytest.raises(UserError, match="'q'"):
        value_of("String", "1", name="q")
