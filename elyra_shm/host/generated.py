"""Adding mounts to the Python that Elyra generates for KFP."""

import ast
from typing import NamedTuple

from elyra_shm.host.versions import current_host
from elyra_shm.step import SHM_PATH, Mount
from elyra_shm.syntax import parse_python

PIPELINE_FUNCTION = "generated_pipeline"


def pipeline_function(module: ast.Module) -> ast.FunctionDef | None:
    """Return the function in which Elyra's generated code makes the tasks."""
    for statement in module.body:
        if isinstance(statement, ast.FunctionDef) and statement.name == PIPELINE_FUNCTION:
            return statement
    return None


def with_mounts(source: str, mounts: dict[str, Mount]) -> str:
    """Return the source, with each mount after the statement that gives its task that name.

    A task that cannot be found gets none, and the check of the output then refuses it.
    """
    if not mounts:
        return source
    function = pipeline_function(parse_python(source))
    if function is None:
        return source
    helper = _helper_name(function)
    lines = source.encode().splitlines(keepends=True)  # as Python does; str also splits at \f
    for statement in function.body:
        naming = _naming(statement)
        if naming and naming.name in mounts and statement.end_lineno:
            mounting = _mounting(naming.variable, mounts[naming.name], helper)
            lines[statement.end_lineno - 1] += mounting.encode()
    first_line = min((each.lineno for each in function.decorator_list), default=function.lineno)
    lines.insert(first_line - 1, f"{_importing(helper)}\n\n\n".encode())
    return b"".join(lines).decode()


class _Naming(NamedTuple):
    """The statement VARIABLE.set_display_name(NAME)."""

    variable: str
    name: str


def _naming(statement: ast.stmt) -> _Naming | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(task, "set_display_name"), [ast.Constant(str(name))])):
            if isinstance(task, ast.Name):
                return _Naming(task.id, name)
    return None


def _helper_name(function: ast.FunctionDef) -> str:
    """Return a name for what we import, which no pipeline parameter hides."""
    name = "k8s" if current_host().uses_kfp_v1 else "empty_dir_mount"
    parameters = {parameter.arg for parameter in function.args.args}
    while name in parameters:
        name += "_"
    return name


def _importing(helper: str) -> str:
    if current_host().uses_kfp_v1:
        return f"from kubernetes import client as {helper}"
    alias = "" if helper == "empty_dir_mount" else f" as {helper}"
    return f"from kfp.kubernetes import empty_dir_mount{alias}"


def _mounting(task: str, mount: Mount, helper: str) -> str:
    """Return the lines that mount it. They hold the parsed quantity, and never typed text."""
    fields = ", ".join(f'{name}="{value}"' for name, value in mount.empty_dir_arguments.items())
    if current_host().uses_kfp_v1:
        source = f"{helper}.V1EmptyDirVolumeSource({fields})"
        volume = f'{helper}.V1Volume(name="{mount.volume_name}", empty_dir={source})'
        return f'    {task}.add_pvolumes({{"{SHM_PATH}": {volume}}})\n'
    return f'    {helper}({task}, "{mount.volume_name}", "{SHM_PATH}", {fields})\n'
