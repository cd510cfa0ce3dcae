"""Two shortcuts that only make export faster. Each yields to the plain way when in doubt."""

import ast
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

from elyra_shm.host.generated import pipeline_function
from elyra_shm.syntax import parse_python

_RUN_BODY, _LOCALS = "_elyra_shm_run_body", "_elyra_shm_locals"

_caught: ContextVar[list[str] | None] = ContextVar("caught", default=None)


def unformatted(generate: Callable[[], str]) -> str:
    """Return the generated source as it was before the formatters, which only readers need."""
    caught: list[str] = []
    token = _caught.set(caught)
    try:
        result = generate()
    finally:
        _caught.reset(token)
    if not caught:  # it has been formatted
        return result
    # The shortcut holds if Elyra did nothing more to the source than format it.
    return caught[0] if len(caught) == 1 and not result.strip() else generate()


def fix_code(stock: Callable[..., str], /, source: str, *args: object, **kwargs: object) -> str:
    """Stand in for Elyra's first formatter: under `unformatted`, keep the source from it."""
    caught = _caught.get()
    if caught is None or _formatting_matters(source):
        return stock(source, *args, **kwargs)
    caught.append(source)
    return ""


def _formatting_matters(source: str) -> bool:
    """Say whether the formatters may repair the source, or change a string that is in it."""
    try:
        parse_python(source)
    except (SyntaxError, ValueError):
        return True
    return "\r\r" in source


def run_in_pieces(source: str, path: Path, namespace: dict[str, object]) -> bool:
    """Run the source one statement at a time; or return False, having run nothing.

    KFP calls inspect.stack() for each setting of each task. Since Python 3.11 that takes longer
    the further a frame is into its code, so one long function makes compiling quadratic.
    """
    module = parse_python(source, path)
    function = pipeline_function(module)
    if function is None or _RUN_BODY in source or _LOCALS in source:
        return False
    body = function.body
    # Anything else, such as a return or a docstring, would mean something else on its own.
    if not all(isinstance(s, (ast.Assign, ast.Expr)) and type(s.value) is ast.Call for s in body):
        return False
    namespace[_RUN_BODY] = lambda parameters: _run_each(body, path, namespace | parameters)
    namespace[_LOCALS] = locals  # a pipeline parameter may be named "locals"
    function.body = parse_python(f"{_RUN_BODY}({_LOCALS}())").body
    _run_each(module.body, path, namespace)
    return True


def _run_each(statements: list[ast.stmt], path: Path, namespace: dict[str, object]) -> None:
    for statement in statements:
        exec(compile(ast.Module([statement], []), path, "exec"), namespace)
