"""Two shortcuts that only make export faster. Each yields to the plain way when in doubt."""

import ast
from collections.abc import Callable
from pathlib import Path

from elyra_shm.host.export import Export, current_export
from elyra_shm.host.generated import pipeline_function
from elyra_shm.syntax import parse_python

_RUN_BODY = "_elyra_shm_run_body"
_LOCALS = "_elyra_shm_locals"


def unformatted(export: Export, generate: Callable[[], str]) -> str:
    """Return the generated source as it was before the formatters, which only readers need."""
    export.unformatted = None
    result = generate()
    if export.unformatted is None:  # it has been formatted
        return result
    if result.strip():  # Elyra did more to the source than format it
        return generate()
    return export.unformatted


def fix_code(stock: Callable[..., str], /, source: str, *args: object, **kwargs: object) -> str:
    """Stand in for Elyra's first formatter, and keep an export's first source from both."""
    export = current_export.get()
    if export and _can_skip_formatters(export, source):
        export.unformatted = source
        return ""
    return stock(source, *args, **kwargs)


def _can_skip_formatters(export: Export, source: str) -> bool:
    is_first_source = not export.unformatted
    return is_first_source and not export.is_python and not _formatting_matters(source)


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
    has_our_names = _RUN_BODY in source or _LOCALS in source
    if function is None or has_our_names:
        return False
    body = function.body
    # Anything else, such as a return or a docstring, would mean something else on its own.
    if not all(map(_is_call, body)):
        return False
    namespace[_RUN_BODY] = lambda parameters: _run_each(body, path, namespace | parameters)
    namespace[_LOCALS] = locals  # a pipeline parameter may be named "locals"
    function.body = parse_python(f"{_RUN_BODY}({_LOCALS}())").body
    _run_each(module.body, path, namespace)
    return True


def _is_call(statement: ast.stmt) -> bool:
    """Say whether a statement is a call, whose result it may assign."""
    return isinstance(statement, (ast.Assign, ast.Expr)) and isinstance(statement.value, ast.Call)


def _run_each(statements: list[ast.stmt], path: Path, namespace: dict[str, object]) -> None:
    for statement in statements:
        exec(compile(ast.Module([statement], []), path, "exec"), namespace)
