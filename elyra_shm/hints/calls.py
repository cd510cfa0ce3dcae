"""What a call sets, runs or reads, for the functions whose meaning we know."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterator

from elyra_shm.hints.expressions import name_of, text_of, value_of
from elyra_shm.hints.facts import (
    Binding,
    Config,
    Fact,
    Folder,
    Option,
    Run,
    Scope,
    Strength,
    Variable,
    key_of,
)
from elyra_shm.hints.shell import script_facts

_STARTS_A_COMMAND = re.compile(
    r"subprocess\.(?:run|call|check_\w+|Popen|get\w*output)|os\.(?:system|popen)"
    r"|get_ipython\.(?:system|getoutput)"
)
_DECLARES_AN_OPTION = ("add_argument", "add_option", "option", "DEFINE_integer")
_HOLDS_SETTINGS = re.compile(r"(?i)(?:dict|namespace|config|cfg|args|settings|defaults|update)$")


def keywords_of(call: ast.Call) -> dict[str, ast.expr]:
    return {word.arg: word.value for word in call.keywords if word.arg}


def bindings_of(name: str, call: ast.Call, scope: Scope, conditional: bool) -> Iterator[Binding]:
    """Yield the settings that a call of the function with this name gives a value."""
    function, keywords = name.rpartition(".")[2], keywords_of(call)
    if function in _DECLARES_AN_OPTION:
        default = keywords.get("default")
        if function == "DEFINE_integer" and len(call.args) > 1:
            default = call.args[1]
        names = filter(None, [*call.args[:3], keywords.get("dest")])
        keys = tuple(key_of(text_of(each, {})) for each in names)
        option = Option(keys, value_of(default, scope) if default else None)
        yield from (Binding(key, option, "default") for key in keys)
    elif function == "save_hyperparameters":  # Lightning then has them as self.hparams.NAME
        for variable in scope.variables:
            yield Binding(key_of(variable), Variable(scope, variable), "possible")
    elif _HOLDS_SETTINGS.search(function):
        strength: Strength = "possible" if conditional or function == "dict" else "stated"
        for keyword, value in keywords.items():
            yield Binding(key_of(keyword), value_of(value, scope), strength)


def effects_of(name: str, call: ast.Call, texts: dict[str, str]) -> Iterator[Fact]:
    """Yield what a call runs, and the paths that it reads. `texts` has the text of variables."""
    keywords = keywords_of(call)
    if "config_path" in keywords:  # Hydra's folder
        yield Config(text_of(keywords["config_path"], texts))
    if not (first := call.args[0] if call.args else keywords.get("args")):
        return
    if _STARTS_A_COMMAND.fullmatch(name):
        if "cwd" in keywords:
            yield Folder(text_of(keywords["cwd"], texts))
        yield from (fact for _, fact in script_facts(text_of(first, texts), ChainMap({}, texts)))
    elif name in ("os.chdir", "sys.path.append", "sys.path.insert") and call.args:
        yield Folder(text_of(call.args[-1], texts))
    elif name in ("runpy.run_path", "papermill.execute_notebook"):
        yield Run("file", text_of(first, texts))
    elif name in ("runpy.run_module", "importlib.import_module"):
        yield Run("module" if name.startswith("runpy") else "import", text_of(first, texts))
    elif name == "exec":
        for inner in ast.walk(first):
            if isinstance(inner, ast.Call) and inner.args and name_of(inner.func) == "open":
                yield Run("file", text_of(inner.args[0], texts))
    elif name.endswith("Config.fromfile"):  # OpenMMLab's are Python files
        yield Config(text_of(first, texts))
