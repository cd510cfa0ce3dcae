import pytest

from elyra_shm.explain.symptoms import symptom_of
from tests.support.log_lines import CERTAIN, HARMLESS, KILLED, LIKELY, LOOK_ALIKES, MAYBE_KILLED


@pytest.mark.parametrize("program", CERTAIN)
def test_a_certain_shortage(program):
    line, asked = CERTAIN[program]
    symptom = symptom_of(line)
    assert symptom.cause == "out-of-shm"
    assert symptom.certain
    assert symptom.asked_bytes == asked
    assert symptom.fell_back == program.endswith("on disk")


@pytest.mark.parametrize("line", LIKELY)
def test_a_likely_shortage(line):
    assert symptom_of(line).cause == "out-of-shm"
    assert not symptom_of(line).certain


@pytest.mark.parametrize("line", KILLED + MAYBE_KILLED)
def test_a_lack_of_ram(line):
    assert symptom_of(line).cause == "out-of-ram"
    assert symptom_of(line).certain == (line in KILLED)


@pytest.mark.parametrize(("line", "what"), LOOK_ALIKES)
def test_a_look_alike(line, what):
    assert symptom_of(line).cause == "other"
    assert what in symptom_of(line).what


@pytest.mark.parametrize("line", HARMLESS)
def test_a_harmless_line(line):
    assert symptom_of(line) is None


def test_one_allocation_is_not_the_whole_need():
    assert symptom_of(CERTAIN["vllm"][0]).asked_in_all
    assert not symptom_of(CERTAIN["nccl 2.18"][0]).asked_in_all
