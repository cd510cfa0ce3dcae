import copy
import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elyra_shm import InvalidSize, Size
from elyra_shm.size import from_docker, from_kubernetes, kubernetes_amount, spelling
from tests.support.size_table import INVALID, SIZES, UNSET

byte_counts = st.integers(10**6, 64 * 2**40)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["size", "units", "x"]), inner),
    max_leaves=4,
)


@pytest.mark.parametrize(("stored", "limit"), SIZES)
def test_table(stored, limit):
    size = Size.parse(stored)
    assert size.is_auto == (limit == "auto")
    assert size.is_off == (limit is None)
    assert size.quantity == (None if limit == "auto" else limit)


@pytest.mark.parametrize("stored", UNSET)
def test_unset(stored):
    assert Size.parse(stored) is None


@pytest.mark.parametrize("stored", INVALID, ids=lambda stored: repr(stored)[:30])
def test_invalid_shows_valid_forms(stored):
    with pytest.raises(InvalidSize, match=r"'.+'.*512Mi, 2GB") as caught:
        Size.parse(stored)
    assert len(str(caught.value)) < 250


def test_ambiguous_comma_names_both_readings():
    with pytest.raises(InvalidSize, match=r"'1,500 MB'.* 1\.5 or 1500"):
        Size("1,500 MB")


def test_a_huge_bare_number_is_explained():
    with pytest.raises(InvalidSize, match="means GB"):
        Size("134217728")


def test_the_constructor_needs_a_size():
    with pytest.raises(InvalidSize, match="sets no size"):
        Size("")


def test_is_a_value():
    size = Size("1Gi")
    assert {size, Size("1024 mib"), copy.copy(size), pickle.loads(pickle.dumps(size))} == {size}
    assert size != Size("1G")
    with pytest.raises(AttributeError):
        size.bytes = 1


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("512mb", "512 MB (488 MiB)"), ("1536Mi", "1.5 GiB (1.61 GB)"), ("auto", "auto")],
)
def test_shown_in_both_families_of_units(typed, shown):
    assert str(Size(typed)) == shown


@given(byte_counts)
def test_round_trips(count):
    size = Size(f"{count}B")
    assert size.bytes == count == kubernetes_amount(size.quantity)
    assert Size(spelling(size)) == from_kubernetes(size.quantity) == size


@given(st.decimals("0.001", "60000", places=7), st.sampled_from([("Gi", 2**30), ("G", 10**9)]))
def test_rounds_up_by_less_than_a_mebibyte(number, unit):
    excess = Size(f"{number:f}{unit[0]}").bytes - Fraction(number) * unit[1]
    assert 0 <= excess < 2**20


@given(json_values)
def test_any_json_is_a_size_or_our_error(stored):
    try:
        size = Size.parse(stored)
    except InvalidSize as error:
        assert str(error).isprintable()
    else:
        assert size is None or Size(spelling(size)) == size


@pytest.mark.parametrize(
    ("limit", "typed"), [(None, "auto"), (0, "auto"), ("1e9", "1G"), (2**30, "1Gi"), ("2G", "2G")]
)
def test_read_as_kubernetes(limit, typed):
    assert from_kubernetes(limit) == Size(typed)


@pytest.mark.parametrize("limit", ["512mb", "2g", "2GB", "2GiB", "2 Gi", "", "1500K"])
def test_refused_as_by_kubernetes(limit):
    with pytest.raises(InvalidSize, match="Kubernetes refuses"):
        from_kubernetes(limit)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("12gb", "12Gi"), ("512M", "512Mi"), ("1,5 GiB", "1536Mi"), ("134217728", "128Mi")],
)
def test_read_as_docker(typed, meant):
    assert from_docker(typed) == Size(meant)
