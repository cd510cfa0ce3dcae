"""YAML scalars on which readers disagree, and files that make `set` write them anew."""

from tests.support.compiled import KFP

_WORDS = """
    1e-4 1E4 1.e3 .5 +.5 -.inf .NaN 1.50 08 010 0o17 0x1F 0X1f 0b11 1_000 -_1 +1 -0 1:30
    y Y n N yes No on OFF true True tRue null Null ~ 2024-01-01 2024-1-1T10:00:00Z
    2024-01-01t10:00:00.5-05:00 1Gi 512m 3.11.7 -c . größe 99999999999999999999
"""
TRICKY = [*_WORDS.split(), "2024-01-01 10:00:00"]
STYLES = ("{}", '"{}"', "'{}'", "!!str {}")
_WORKFLOW = (
    "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {name: w}\nspec:\n  templates:\n"
)


def behind_an_alias(scalars):
    """An Argo workflow in which `set --node a` has to write every value anew."""
    return (
        f"{_WORKFLOW}  - name: a\n    container: &same\n"
        f"      image: i\n      args:\n{_items(scalars, 6)}"
        "  - name: b\n    container: *same\n"
    )


def on_one_line(scalars):
    """An Argo workflow in which `set --node a` writes just that container anew."""
    container = f"{{image: i, args: [{', '.join(scalars)}]}}"
    return f"{_WORKFLOW}  - name: a\n    container: {container}\n  - name: b\n"


def in_a_shared_executor(scalars):
    """A KFP v2 pipeline in which `set --node inner` copies the executor with these values."""
    return KFP.replace(" ['2024-01-01', 'on', '010']\n", f"\n{_items(scalars, 8)}")


def _items(scalars, indent):
    return "".join(f"{' ' * indent}- {scalar}\n" for scalar in scalars)
