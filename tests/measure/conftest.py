import pytest

from tests.support.parts import needs_namespaces


@pytest.fixture
def script(tmp_path):
    """Writes a script, on a machine where `measure` can give it a private /dev/shm."""
    needs_namespaces()

    def script(code, name="job.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
        return tmp_path / name

    return script
