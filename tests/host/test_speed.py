"""The shortcuts of export give what the plain way gives."""

import ast
from types import SimpleNamespace

import black
import pytest
from autopep8 import fix_code as stock_fix_code

from elyra_shm.host import speed
from elyra_shm.host.export import exporting

NO_NODES = SimpleNamespace(pipeline_properties={}, operations={})


def unformatted(generate):
    with exporting(NO_NODES) as export:
        return speed.unformatted(export, generate)


def formatted(source):
    return black.format_str(speed.fix_code(stock_fix_code, source), mode=black.FileMode())


def value(source):
    return ast.literal_eval(ast.parse(source).body[0].value)


@pytest.mark.parametrize("text", ["two  \n\n\n\tlines", "a \r\nb", "a\r\r\nb", "é\f"])
def test_a_users_text_is_the_same_without_the_formatters(text):
    source = f'comment = """{text}"""\n'
    assert value(unformatted(lambda: formatted(source))) == value(formatted(source))


def test_the_formatters_are_skipped():
    assert unformatted(lambda: formatted("a=1\n")) == "a=1\n"


def test_source_that_needs_the_formatters_is_generated_once():
    sources = iter(["if a:\n\tb = 1\n        c = 2\n"])  # each time, Elyra would upload
    assert unformatted(lambda: formatted(next(sources))) == "if a:\n    b = 1\n    c = 2\n"
