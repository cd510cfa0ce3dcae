"""Parsing while other threads parse, which Python 3.11.0 to 3.11.7 get wrong."""

import ast
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from types import SimpleNamespace

import pytest

from elyra_shm import Size
from elyra_shm.hints.files import read_code
from elyra_shm.host import generated, speed
from elyra_shm.host.export import exporting
from elyra_shm.host.versions import current_host
from elyra_shm.step import Mount
from elyra_shm.syntax import parse_python

SOURCE = "def generated_pipeline():\n" + '    task.set_display_name("a")\n' * 500


@pytest.fixture
def rival():
    """Another thread parses during each collection, as it may while a finalizer runs."""
    current_host()  # it imports libraries that parse, and would trip too
    turns, results, ours = SimpleQueue(), SimpleQueue(), threading.get_ident()

    def give_way(phase, info):
        if threading.get_ident() == ours:
            turns.put("1.5")
            results.get()

    def parse():
        while text := turns.get():
            results.put(ast.literal_eval(text))

    threading.Thread(target=parse, daemon=True).start()
    gc.callbacks.append(give_way)
    yield
    gc.callbacks.remove(give_way)
    turns.put(None)


def test_the_formatters_are_skipped(rival):
    with exporting(SimpleNamespace(pipeline_properties={}, operations={})) as export:
        assert speed.unformatted(export, lambda: speed.fix_code(str.upper, SOURCE)) == SOURCE


def test_mounts_are_added(rival):
    source = generated.with_mounts(SOURCE, {"a": Mount("shm", Size("1Gi"))})
    assert source.count('size_limit="1Gi"') == 500


def test_the_source_runs_in_pieces(rival, tmp_path):
    assert speed.run_in_pieces(SOURCE, tmp_path / "pipeline.py", {})


def test_a_users_code_is_read(rival):
    assert read_code({0: SOURCE}).blocks["generated_pipeline"].names == {"task.set_display_name"}


def test_collection_is_left_as_it_was():
    before = gc.get_threshold()
    assert before[0], "an earlier parse left collection off"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(parse_python, [SOURCE] * 40))
    with pytest.raises(SyntaxError):
        parse_python("not Python at all")
    assert gc.get_threshold() == before
