"""Adding mounts to the Python that Elyra generates for KFP."""

import ast

from elyra_shm.host.versions import current_host
from elyra_shm.step import SHM_PATH, Mount
from elyra_shm.syntax import parse_python

PIPELINE_FUNCTION = "generated_pipeline"


def pipeline_function(module: ast.Module) -> ast.FunctionDef | None:
    functions = (each for each in module.body if isinstance(each, ast.FunctionDef))
    return next((each for each in functions if each.name == PIPELINE_FUNCTION), None)


def with_mounts(source: str, mounts: dict[str, Mount]) -> str:
    """Return the source, with each mount after the statement that gives its task that name.

    A task that cannot be found gets none, and the check of the output then refuses it.
    """
    function = pipeline_function(parse_python(source)) if mounts else None
    if function is None:
        return source
    helper = "k8s" if current_host().uses_kfp_v1 else "empty_dir_mount"
    while helper in {parameter.arg for parameter in function.args.args}:
        helper += "_"  # a pipeline parameter would hide it
    lines = source.encode().splitlines(keepends=True)  # as Python does; str also splits at \f
    for statement in function.body:
        match statement:
            case ast.Expr(
                ast.Call(
                    ast.Attribute(ast.Name(task), "set_display_name"), [ast.Constant(str(name))]
                )
            ) if name in mounts and statement.end_lineno:
                lines[statement.end_lineno - 1] += _mounting(task, mounts[name], helper).encode()
    start = min([function.lineno, *(each.lineno for each in function.decorator_list)])
    lines.insert(start - 1, f"{_importing(helper)}\n\n\n".encode())
    return b"".join(lines).decode()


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
