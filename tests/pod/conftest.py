import sys

import pytest

from tests.support.parts import missing


@pytest.fixture
def linux():
    if sys.platform != "linux":
        missing("not Linux, which is where pods run")
