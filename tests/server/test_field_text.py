import pytest

from elyra_shm.server.field import field_text
from elyra_shm.size import InvalidSize, Size


@pytest.mark.parametrize(
    "stored", [None, {}, {"size": 2}, {"size": "2Gx"}, {"size": None}, {"size": 2, "units": "G"}]
)
def test_what_the_field_shows_rightly_stays(stored):
    assert field_text(stored) is None


def test_a_components_own_input_of_our_name_stays():
    assert field_text({"widget": "string", "value": "1Gi"}) is None


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ("1Gi", "1Gi"),
        (512, "512"),
        (0.5, "0.5"),
        ({"size": 512, "units": "Mi"}, "512Mi"),
        ({"size": 2**27, "units": "B"}, "128Mi"),
        ({"size": "2 gb", "units": "Mi"}, "2 gb"),
        ({"size": "auto", "units": "Mi"}, "auto"),
        ({"units": "Mi"}, ""),
    ],
)
def test_the_text_means_the_same(stored, text):
    assert field_text(stored) == text
    assert Size.parse({"size": text}) == Size.parse(stored)


@pytest.mark.parametrize(
    "stored", ["x", True, [2], {"sise": 2}, {"size": [2]}, {"size": 2, "units": "x"}]
)
def test_an_invalid_value_is_shown_and_stays_invalid(stored):
    with pytest.raises(InvalidSize):
        Size.parse({"size": field_text(stored)})
