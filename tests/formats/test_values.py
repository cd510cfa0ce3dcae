"""`set` changes no value but the mount, whichever version of YAML reads the file."""

import json
import warnings

import pytest
import yaml
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML, YAMLError

from tests.support import cli
from tests.support.spellings import (
    STYLES,
    TRICKY,
    behind_an_alias,
    in_a_shared_executor,
    on_one_line,
)

WORDS = st.one_of(
    st.sampled_from(TRICKY),
    st.text("0123456789+-._:eExobnNyY", min_size=1, max_size=6),
)
SCALARS = st.one_of(
    st.builds(str.format, st.sampled_from(STYLES), WORDS),
    st.text(st.characters(codec="utf-8", max_codepoint=0xFFFF), max_size=12).map(json.dumps),
    st.text("a #:-\n\t\r", max_size=8).map(json.dumps),
    st.sampled_from(['"<<"', '"="', "", "!!float 1", "{on: 1, 'N': 2, 010: 3}", "[N, '1e3']"]),
)
EVERY_TRICK = [style.format(word) for word in TRICKY for style in STYLES]


def ruamel(version):
    def read(text):
        reader = YAML(typ="safe", pure=True)
        reader.version = version
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of floats that only one version knows
            return list(reader.load_all(text))

    return read


READERS = {
    "PyYAML": lambda text: list(yaml.safe_load_all(text)),
    "libyaml": lambda text: list(yaml.load_all(text, yaml.CSafeLoader)),
    "YAML 1.1": ruamel((1, 1)),
    "YAML 1.2": ruamel((1, 2)),
}


def exactly(value):
    """Tells 1 from 1.0 and True, and takes NaN for itself."""
    return repr(value)


def readings(text):
    try:
        return {name: read(text) for name, read in READERS.items()}
    except (yaml.YAMLError, YAMLError, ValueError, IndexError):
        assume(False)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("values") / "a.yaml"


@pytest.mark.parametrize("workflow", [behind_an_alias, on_one_line])
@settings(max_examples=25)
@given(scalars=st.lists(SCALARS, min_size=1, max_size=6))
@example(scalars=EVERY_TRICK)
def test_in_a_rewritten_container(path, workflow, scalars):
    before = readings(text := workflow(scalars))
    path.write_text(text)
    cli.ok("set", path, "1Gi", "--node", "a")
    for name, read in READERS.items():
        after = read(path.read_text())
        template = after[0]["spec"]["templates"][0]
        del template["volumes"], template["container"]["volumeMounts"]
        assert exactly(after) == exactly(before[name]), name


@settings(max_examples=15)
@given(st.lists(SCALARS, min_size=1, max_size=6))
@example(EVERY_TRICK)
def test_in_a_copied_executor(path, scalars):
    before = readings(text := in_a_shared_executor(scalars))
    path.write_text(text)
    cli.ok("set", path, "1Gi", "--node", "inner")
    for name, read in READERS.items():
        spec, _platform = read(path.read_text())
        executors = spec["deploymentSpec"]["executors"]
        assert exactly(executors.pop("exec-shared-2")) == exactly(executors["exec-shared"]), name
        del spec["components"]["comp-shared-2"]
        inner = spec["components"]["comp-group"]["dag"]["tasks"]["inner"]
        inner["componentRef"]["name"] = "comp-shared"
        assert exactly([spec]) == exactly(before[name]), name
