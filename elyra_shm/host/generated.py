"""The Python that Elyra generates for KFP: adding to it, and running it."""

from __future__ import annotations

import ast
import sys
import types
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FUNCTION = "generated_pipeline"
_END_OF_FUNCTION = '\nif __name__ == "__main__":'


def with_statements(source: str, statements: list[str]) -> str:
    """The source, with statements at the end of its pipeline function."""
    if not statements:
        return source
    # The last match is the template's own: users' text all comes before it.
    body, end, rest = source.rpartition(_END_OF_FUNCTION)
    if not end:
        raise RuntimeError("elyra-shm does not know the code that this Elyra writes. Upgrade it.")
    lines = "".join(f"    {line}\n" for line in ["# Shared memory", *statements])
    return f"{body}\n{lines}{end}{rest}"


@contextmanager
def pipeline_function(source: str, folder: Path) -> Iterator[object]:
    """Run the source once, in a module that no other export shares."""
    # KFP calls inspect.stack() for each setting of each task. That is cheap only for frames
    # whose file exists and belongs to a module in sys.modules.
    module = types.ModuleType(f"elyra_shm_pipeline_{uuid.uuid4().hex}")
    path = folder / f"{module.__name__}.py"
    path.write_text(source, encoding="utf-8")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        _run(ast.parse(source, path).body, path, vars(module))
        yield getattr(module, _FUNCTION)
    finally:
        del sys.modules[module.__name__]


def _run(statements: list[ast.stmt], path: Path, namespace: dict[str, object]) -> None:
    """Run each statement as code of its own, those of the pipeline function too.

    Since Python 3.11, inspect.stack() takes time in proportion to how far into its code each
    frame is, so one long function makes compiling quadratic in the number of tasks.
    """
    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and statement.name == _FUNCTION:
            _defer_body(statement, path, namespace)
        # dont_inherit: KFP needs real annotations, not this file's postponed ones.
        exec(compile(ast.Module([statement], []), path, "exec", dont_inherit=True), namespace)


def _defer_body(function: ast.FunctionDef, path: Path, namespace: dict[str, object]) -> None:
    body = function.body
    namespace["_run_body"] = lambda parameters: _run(body, path, namespace | parameters)
    namespace["_locals"] = locals  # a pipeline parameter may be named "locals"
    function.body = ast.parse("_run_body(_locals())").body
